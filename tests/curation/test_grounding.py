"""Cases that cite the text which their answer rests on."""

import codecs
import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from gatebot.text import find_phrase
from tests.curation.exam import CASES, SPLIT, TASKS, record, task
from tests.support.project import commit_base, lines, system

PORTS = {"docs/ports.md": "# Ports\n\nThe proxy listens on 8443. It speaks TLS.\n"}
MOVED = {"docs/ports.md": PORTS["docs/ports.md"].replace("8443", "84430")}
CITATION = {"path": "docs/ports.md", "quote": "listens on 8443"}
ANSWERS = {"grader": "answers", "metrics": {"utility": {"goal": "watch"}}}
OWN = {"grader": {"run": "true"}, "metrics": {"right": {"goal": "watch"}}}


def case(expected=None, name="port", **citation):
    return {"id": name, "input": 1, "expected": expected or {"ports": 1}, "citation": CITATION | citation}


@pytest.mark.parametrize(
    ("suite", "expected", "supported"),
    [
        ({}, {"ports": 1}, True),
        ({}, {"docs/ports.md#tls": 2, "other": 1}, True),
        ({}, {"no-such-doc": 1, "ports": 0}, False),
        ({}, {"orts": 1}, False),
        ({}, {"proxy": 1}, False),
        (ANSWERS, {"exact": "8443"}, True),
        (ANSWERS, {"exact": "443"}, False),
        (ANSWERS, {"exact": "TLS"}, False),
        (ANSWERS, {"regex": r"\b84\d\d"}, True),
        (ANSWERS, {"ids": ["ports.md"]}, True),
        (ANSWERS, {"ids": ["no-such-doc"]}, False),
        (ANSWERS, {"abstain": True}, True),
        (OWN, 8443, True),
        (OWN, "8080", False),
    ],
)
def test_the_quote_must_support_the_expected_answer(exam, suite, expected, supported):
    exam.configure(**suite)
    exam.write(PORTS | {CASES: lines([case(expected)])})
    ran = exam("validate")
    assert (ran.code, "not supported" in ran.stderr) == (int(not supported), not supported)


@pytest.mark.parametrize(
    ("citation", "said"),
    [
        (CITATION | {"quote": "listens on 844"}, "is not in docs/ports.md"),
        (CITATION | {"path": "docs/prots.md"}, "is not in docs/prots.md"),
        (CITATION | {"path": "docs"}, "is not in docs"),
        (CITATION | {"path": "../ports.md"}, "inside the repository"),
        (CITATION | {"path": CASES}, "part of the cases themselves"),
        (CITATION | {"quote": " "}, "quote"),
        ({"path": "docs/ports.md"}, "quote"),
        ("docs/ports.md", "in its citation"),
    ],
)
def test_a_citation_that_is_malformed_or_not_there_is_invalid(exam, citation, said):
    exam.write(PORTS | {CASES: lines([case() | {"citation": citation}])})
    ran = exam("validate", "--json")
    assert (ran.code, ran.codes) == (1, ["invalid-cases"])
    assert "Case port" in ran.message and said in ran.message


def test_a_file_may_be_wrapped_linked_or_saved_on_windows(exam):
    text = "Le cafe\u0301 listens\r\n  on 8443.\r\n端口是八号端口"
    cases = [case(quote="Le café listens on 8443"), case(name="b", path="./ports.md", quote="是八号")]
    exam.write({"docs/ports.md": codecs.BOM_UTF8 + text.encode(), CASES: lines(cases)})
    (exam.root / "ports.md").symlink_to("docs/ports.md")
    assert exam("validate").code == 0


@given(st.lists(st.text("ab1.(*é", min_size=1), min_size=1), st.sampled_from([" ", "\r\n", " \t "]))
def test_any_words_are_found_however_they_are_spaced(words, space):
    assert find_phrase(space.join(["before", *words, "after"]), " ".join(words))


@pytest.mark.parametrize("in_base", [True, False])
def test_with_a_snapshot_the_path_is_in_the_snapshot(exam, gatebot, in_base):
    corpus = lines([{"id": "d1", "text": "It listens on 8443"}, {"id": "d2", "text": "Other"}])
    cases = [case({name: 1}, name, path="corpus.jsonl") for name in ("d1", "d2")]
    exam.write(PORTS | {"data/corpus.jsonl": corpus, CASES: lines([*cases, case()])})
    digest = gatebot("replica", "id", exam.root / "data").stdout.strip()
    snapshot = "data" if in_base else exam.root / "data"
    exam.configure(top=f'[replicas.db]\nsnapshot = "{snapshot}"\ndigest = "{digest}"\n', replica="db")
    named = [reason["message"].partition(":")[0] for reason in exam("validate", "--json").json["reasons"]]
    assert named == ["Case d2", "Case port"]


def test_show_gives_the_share_that_is_grounded_and_no_held_out_case_is_named(exam):
    exam.configure(split=SPLIT)
    cases = [case(), case(name="hush", quote="secret"), case({"x": 1}, "wrong")]
    sides = {"port": "visible", "hush": "holdout", "wrong": "holdout"}
    exam.write(PORTS | {CASES: lines(cases), SPLIT: json.dumps(sides)})
    exam.add(record())
    assert exam("show", "--json").json["grounded"] == {"cases": 1, "share": 0.25}
    assert "Grounded in a citation: 1 (25%)" in exam("show").stdout
    printed = exam("validate", "--json").stdout
    assert "holdout has 2 invalid cases" in printed and "hush" not in printed and "secret" not in printed


def test_a_task_may_cite_too(exam):
    exam.configure(**TASKS)
    exam.write(MOVED | task(citation=CITATION))
    assert "is not in docs/ports.md" in exam("validate", "--json").message


def commit_grounded_base(repo, **settings):
    cases = [case(name=f"q{number}", quote="It speaks TLS") for number in range(7)] + [case(name="hush")]
    commit_base(repo, files=PORTS | {CASES: lines(cases)}, **settings)


def test_evidence_goes_stale_when_the_cited_text_changes_after_its_run(repo, gatebot):
    def gate(branch):
        repo.commit(branch, {"system.py": system("0.9")})
        assert gatebot("gate", "main", branch, "--out", f"../{branch}", cwd=repo.path).code == 0
        return lambda *flags: gatebot("freshness", f"../{branch}", "--against", "main", *flags, cwd=repo.path)

    commit_grounded_base(repo)
    check = gate("early")
    repo.commit("main", {"docs/ports.md": "Read this.\n" + PORTS["docs/ports.md"]})
    assert (check().code, check("--json").json["outdated"]) == (0, 0)
    repo.commit("main", MOVED)
    stale = check("--json")
    assert (stale.codes, stale.json["outdated"], "hush" in stale.stdout) == (["outdated-cases"], 1, False)
    later = gate("late")()
    assert later.code == 0 and "1 outdated" in later.stdout


def test_the_canary_fails_on_an_outdated_case(repo, gatebot, tmp_path):
    commit_grounded_base(repo, calibration="evals/noise.json")
    assert gatebot("calibrate", "--passes", 3, cwd=repo.path).code == 0
    repo.commit("main", {"evals/noise.json": (repo.path / "evals/noise.json").read_text()})
    canary = ("canary", "--out", tmp_path / "out", "--json")
    assert gatebot(*canary, cwd=repo.path).code == 0
    repo.commit("main", MOVED)
    ran = gatebot(*canary, cwd=repo.path)
    assert (ran.code, ran.codes, ran.json["suites"][0]["outdated"]) == (1, ["outdated-cases"], 1)
    assert "hush" not in ran.stdout
