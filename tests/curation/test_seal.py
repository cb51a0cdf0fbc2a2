"""`gatebot split seal`: what it moves, what it refuses, and what it says."""

import codecs
import functools
import os
import subprocess
import sys
import tomllib

import pytest
from hypothesis import given
from hypothesis import strategies as st

from gatebot.curation import sealing
from gatebot.curation.seal_choice import choose_cases
from gatebot.exam import sealed_file
from gatebot.model.case import Case
from gatebot.model.sealed import SealedContent
from scripts.store import HOLDOUT_KEY
from tests.support.needs import ROOT
from tests.support.project import lines
from tests.support.sealing import (
    CASES,
    HOLDOUT,
    SEALED,
    WITH_KEY,
    SealedProject,
    ids,
    make_keys_cheap,
    questions,
)

QRELS = "evals/qrels.txt"
RANKED = {"grader": "ranking", "qrels": QRELS, "metrics": {"mrr": {"goal": "improve", "margin": 0.01}}}


@pytest.fixture
def start(repo, gatebot, monkeypatch):
    make_keys_cheap(monkeypatch)
    return functools.partial(SealedProject, repo, gatebot)


def judge(numbers):
    return "".join(f"q{n} 0 doc-{n} 2\nq{n} 0 other 0\n" for n in numbers)


def list_judged(project):
    return {line.split()[0] for line in (project.path / QRELS).read_text("utf-8-sig").splitlines()}


def test_a_share_moves_and_the_printed_line_names_it(start):
    project = start(holdout=None)
    ran = project.seal("--json")
    assert (ran.code, ran.json["sealed"], ran.json["visible"], ran.json["in_history"]) == (0, 12, 18, 0)
    assert tomllib.loads(ran.json["line"]) == {"holdout": HOLDOUT}
    assert sorted(project.visible() + project.held_out(), key=str) == sorted(questions(30), key=str)
    assert "question" not in ran.text + (project.path / SEALED).read_text()
    assert project("validate", SEALED).code == 0

    before = project.read_exam()
    assert "no fresh case" in project.seal().text
    assert project.read_exam() == before


def test_the_first_format_opens_as_it_is_described():
    data = (ROOT / "tests/data/sealed/holdout.sealed").read_bytes()
    sealed = sealed_file.parse_sealed_file(data, "stored")
    content = sealed_file.decrypt(sealed, HOLDOUT_KEY, "stored", "the test")
    assert content.lines == ['{"id": "q2", "input": "café 2"}', '{"id": "q3", "input": "café 3"}']

    command = [sys.executable, ROOT / "examples/unseal.py", ROOT / "tests/data/sealed/holdout.sealed"]
    printed = subprocess.check_output(command, env={"GATEBOT_HOLDOUT_KEY": HOLDOUT_KEY}, text=True)
    assert printed.splitlines() == content.lines


def test_fresh_cases_are_added_and_visible_ones_are_never_drawn(start):
    project = start()
    project.seal()
    project.commit()
    first, visible = ids(project.held_out()), ids(project.visible())
    renamed = [case | {"id": f"renamed-{case['id']}"} for case in project.visible()]
    project.add(questions(40, 30) + renamed)
    ran = project.seal("--json")
    assert (ran.json["sealed"], ran.json["in_history"]) == (4, 0)
    assert first < ids(project.held_out()) <= first | ids(questions(40, 30))
    assert visible | ids(renamed) < ids(project.visible())


def test_clusters_stay_whole_and_a_new_case_follows_its_cluster(start):
    project = start(questions(30, topic=lambda n: n // 3), cluster="topic")
    project.seal()
    project.add(questions(40, 30, topic=lambda n: n - 30))
    project.seal()
    sealed, visible = ({case["topic"] for case in side} for side in (project.held_out(), project.visible()))
    assert (len(sealed), len(visible), len(project.held_out())) == (4, 6, 16)


@given(
    st.lists(st.tuples(st.integers(0, 12), st.sets(st.sampled_from("abcdefgh"), max_size=2)), min_size=1),
    st.floats(0.01, 1),
)
def test_no_draw_parts_a_cluster_or_an_input(rows, share):
    cases = [Case(str(n), {"input": text, "tags": sorted(tags)}, "") for n, (text, tags) in enumerate(rows)]
    drawn = choose_cases(cases, [], [], SealedContent(), ["tags"], share, unjudged=()).drawn
    sides = {True: set(), False: set()}
    for case in cases:
        sides[case.id in drawn] |= {case.fields["input"], *case.fields["tags"]}
    assert drawn
    assert sides[True].isdisjoint(sides[False])


def test_qrels_move_with_their_queries_and_files_keep_their_form(start):
    project = start(**RANKED)
    saved = {CASES: lines(questions(30)), QRELS: judge(range(25))}
    project.write(
        {name: codecs.BOM_UTF8 + text.replace("\n", "\r\n").encode() for name, text in saved.items()}
    )
    assert "Moved 20 judgments" in project.seal().text
    sealed = ids(project.held_out())
    assert project.open().qrels == {query: {f"doc-{query[1:]}": 2, "other": 0} for query in sealed}
    assert list_judged(project) == ids(questions(25)) - sealed
    for name in saved:
        data = (project.path / name).read_bytes()
        assert data.startswith(codecs.BOM_UTF8)
        assert data.count(b"\n") == data.count(b"\r\n")


def test_a_query_without_qrels_follows_its_cluster(start):
    project = start(questions(30, topic=lambda n: n // 2), cluster="topic", **RANKED)
    project.write({QRELS: judge(range(0, 30, 2))})
    project.seal()
    assert {case["topic"] for case in project.held_out()}.isdisjoint(c["topic"] for c in project.visible())
    assert project("cases", "validate", env=WITH_KEY).stdout == "15 of 15 cases valid.\n"


@pytest.mark.parametrize("writes", [0, 1, 2])
@pytest.mark.parametrize("error", [KeyboardInterrupt, OSError(28, "No space left on device")])
def test_an_interruption_loses_nothing_and_the_next_run_finishes(start, monkeypatch, writes, error):
    project = start(**RANKED)
    project.write({QRELS: judge(range(30))})
    replace, done = os.replace, []

    def replace_or_stop(source, target):
        if len(done) == writes:
            raise error
        done.append(target)
        replace(source, target)

    with monkeypatch.context() as patch:
        patch.setattr(os, "replace", replace_or_stop)
        assert project.seal().code == 2
    assert project.visible() == questions(30)
    first_draw = project.held_out() if writes else None
    project.write({"evals/.cases.jsonl.0123abcd.tmp": "left by a process that was killed"})

    assert project.seal("--json").json["recovered"] == bool(writes)
    assert first_draw in (None, project.held_out())
    assert (len(project.held_out()), len(project.visible())) == (12, 18)
    assert ids(project.held_out() + project.visible()) == ids(questions(30))
    assert (set(project.open().qrels), list_judged(project)) == (
        ids(project.held_out()),
        ids(project.visible()),
    )
    assert set(project.read_exam()) == {"cases.jsonl", "holdout.sealed", "qrels.txt"}


def test_it_takes_the_lock_of_the_commands_that_edit_cases(start, monkeypatch):
    project = start()
    lock, locked = sealing.lock_folder, []
    monkeypatch.setattr(sealing, "lock_folder", lambda folder: locked.append(folder) or lock(folder))
    project.seal()
    assert (project.path / "evals").resolve() in locked


def test_a_file_of_new_cases_can_be_sealed_whole(start):
    project = start(questions(30, topic=str), holdout=None, cluster="topic")
    project.commit()
    new = questions(45, 30, topic=str) + questions(46, 45, topic=lambda _: "3")
    project.write({"new.jsonl": lines(new)})
    ran = project.seal("--share", 1, cases="new.jsonl")
    assert (ran.code, project.held_out()) == (0, new[:-1])
    for words in ("under [suites.main]", "No suite reads the 1 case left", f"Commit {SEALED}."):
        assert words in ran.text
    assert "history" not in ran.text


def test_it_says_what_the_configuration_has_already(start):
    project = start(holdout=HOLDOUT | {"key_env": "OWN_KEY"})
    text = project.seal().text
    assert 'key_env = "OWN_KEY"' in text
    assert "OWN_KEY must have the same key" in text
    assert "in place of the `holdout`" in project.seal(out="evals/next.sealed").text


@pytest.mark.parametrize("name", [CASES, "old/renamed.jsonl"])
def test_it_says_when_history_holds_the_cases(start, name):
    project = start()
    project.repo.commit("forgotten", {name: lines(questions(30))})
    project.repo.commit("forgotten", {name: None})
    text = project.seal().text
    assert "history still holds 12 of the sealed cases" in text
    assert '"procedural"' in text


def test_it_names_the_copies_that_would_be_committed(start):
    project = start()
    project.write(dict.fromkeys(["all.jsonl", f"{CASES}.bak", "ignored.jsonl"], lines(questions(30))))
    project.write(
        {".gitignore": "ignored.jsonl", "other.jsonl": b"\xff[\n" + lines(questions(40, 30)).encode()}
    )
    assert project.seal("--json").json["copies"] == ["all.jsonl", f"{CASES}.bak"]


@pytest.mark.parametrize(
    ("suite", "files", "flags", "words"),
    [
        ({}, {}, ["--share", "0"], "above 0"),
        ({}, {}, ["--share", "nan"], "above 0"),
        ({}, {}, ["--share", "1"], "no visible case"),
        ({}, {"gatebot.toml": ""}, ["--share", "1"], "first name --out"),
        ({}, {}, ["--out", "../outside.sealed"], "not in a repository"),
        ({}, {}, ["--out", CASES], "not a sealed holdout"),
        ({}, {}, ["--cases", "missing.jsonl"], "missing.jsonl"),
        ({}, {CASES: ""}, [], "no cases"),
        ({}, {CASES: lines(questions(5)) + "{"}, [], "line 6"),
        (
            {},
            {"new.jsonl": '{"id": "q1", "input": 1}'},
            ["--cases", "new.jsonl"],
            "different case that is visible",
        ),
        ({"holdout": None, "split": "evals/split.json"}, {}, [], "only one holdout"),
        ({"cluster": "topic"}, {CASES: lines(questions(5, topic=lambda _: "one"))}, [], "no visible case"),
        (RANKED | {"qrels": None}, {CASES: lines(questions(5, expected=lambda _: True))}, [], "q0"),
        (RANKED, {QRELS: judge([99])}, [], "no case to seal"),
    ],
)
def test_bad_input_is_refused_and_changes_nothing(start, suite, files, flags, words):
    project = start(**suite)
    project.write(files)
    before = project.read_exam()
    ran = project.seal(*flags)
    assert (ran.code, project.read_exam()) == (2, before)
    assert words in ran.text


def test_nothing_is_added_without_the_right_key_or_under_a_sealed_id(start):
    project = start()
    project.seal()
    project.add(questions(40, 30))
    before = project.read_exam()
    assert project.seal("--json", env={}).codes == ["unset-variable"]
    assert project.seal("--json", env={"GATEBOT_HOLDOUT_KEY": "another"}).codes == ["holdout-mismatch"]
    assert project.read_exam() == before
    project.add([project.held_out()[0] | {"input": "another question"}])
    assert "different case that is sealed" in project.seal().text
    assert project.read_exam()["holdout.sealed"] == before["holdout.sealed"]


def test_a_later_format_asks_for_an_upgrade(start):
    project = start()
    project.seal()
    project.write({SEALED: (project.path / SEALED).read_text().replace("sealed/1", "sealed/2")})
    assert "upgrade" in project.seal().text


def test_validating_reads_the_holdout_only_with_the_key(start):
    project = start(questions(30, topic=lambda _: "one"))
    project.seal()
    validate = functools.partial(project, "cases", "validate")
    assert validate().stdout == "18 of 18 cases valid. The sealed holdout was not read.\n"
    assert validate(env=WITH_KEY).stdout == "30 of 30 cases valid.\n"
    assert validate("--json", env={"GATEBOT_HOLDOUT_KEY": "another"}).codes == ["holdout-mismatch"]
    project.configure(cluster="topic")
    assert (validate().code, validate(env=WITH_KEY).code) == (0, 1)


def test_validating_names_a_sealed_case_only_if_asked(start):
    project = start(questions(30, expected=lambda _: True))
    project.seal()
    project.write({CASES: lines(case | {"expected": {"doc": 1}} for case in project.visible())})
    project.configure(**RANKED | {"qrels": None})
    ran = project("cases", "validate", "--json", env=WITH_KEY)
    assert (ran.code, ran.message) == (1, "The holdout has 12 invalid cases.")
    assert project.held_out()[0]["id"] in project("cases", "validate", "--holdout-ids", env=WITH_KEY).text
