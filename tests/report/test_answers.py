"""The page and the comment show both arms' answers to the visible cases that moved."""

import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from gatebot.model.outputs import MAX_TEXT, CaseOutput
from gatebot.model.results import Pass
from gatebot.report.differences import mark_differences
from gatebot.run.kept_outputs import MAX_ROUND_CHARACTERS, keep_differing_outputs
from tests.support.pages import section, words
from tests.support.project import PYTHON, answering, commit_base, lines
from tests.support.steps import Loop

GRADER = """\
import json, os
outputs = {row["id"]: row["output"] for row in map(json.loads, open(os.environ["GATEBOT_OUTPUTS"]))}
with open(os.environ["GATEBOT_OUT"], "w") as out:
    for case in map(json.loads, open(os.environ["GATEBOT_CASES"])):
        right = "right" in str(outputs[case["id"]])
        why = "It agrees." if right else "It names another port."
        print(json.dumps({"id": case["id"], "scores": {"accuracy": right}, "explanation": why}), file=out)
"""
CASES = [{"id": f"q{i}", "input": f"question-{i}", "expected": f"port-{i}"} for i in range(8)]


def saying(output):
    return answering(f'{{"output": {output}, "explanation": "the arm says so"}}')


RIGHT = saying('"the right port"')
ONE_WRONG = saying('"the wrong port" if i == "question-3" else "the right port"')


@pytest.fixture
def project(repo):
    def commit(base=RIGHT, files=None, **suite):
        files = {"evals/grade.py": GRADER, "evals/cases.jsonl": lines(CASES)} | (files or {})
        commit_base(repo, base, files, grader={"run": f"{PYTHON} -S evals/grade.py"}, **suite)

    return commit


def read_answers(folder):
    return section((folder / "report.html").read_text(), "answers")


def read_all(folder):
    return "".join(path.read_text(errors="replace") for path in folder.rglob("*") if path.is_file())


def test_a_case_that_moved_is_shown_from_its_shard(project, gate):
    project(shards=2)
    folder = gate(ONE_WRONG).folder
    shown = read_answers(folder)
    assert "the <del>right</del> port" in shown and "the <ins>wrong</ins> port" in shown
    comment = (folder / "comment.md").read_text().partition("<summary>Answers")[2]
    for text in ("question-3", "port-3", "It agrees.", "It names another port."):
        assert text in shown and text in comment
    assert "| Output | `the right port` | `the wrong port` |" in comment
    assert "question-2" not in read_all(folder) and "the arm says so" not in read_all(folder)


def test_a_step_shows_the_answers_of_a_remembered_parent(project, repo, gatebot, tmp_path):
    project(saying('"none"'))
    loop = Loop(repo, gatebot)
    loop.step(RIGHT)
    ran = loop.step(ONE_WRONG, "--out", tmp_path / "step")
    assert ran.json["coverage"]["remembered"] and "<del>right</del>" in read_answers(tmp_path / "step")


def test_a_ranking_shows_what_came_and_went_within_the_metrics_depth(repo, gate):
    metrics = {"recall@2": {"goal": "improve", "margin": 0.01}}
    commit_base(repo, answering('{"output": ["a", f"answer-{i}", "b"]}'), grader="ranking", metrics=metrics)
    folder = gate(answering('{"output": ["a", "b", f"answer-{i}"]}')).folder
    assert "a answer-0 went" in words(read_answers(folder)) and "a b came" in words(read_answers(folder))
    assert "| Went, came | `answer-0` | `b` |" in (folder / "comment.md").read_text()


def test_an_output_stays_text_and_keeps_no_secret(project, gate):
    project(env=["TOKEN"])
    attack = (
        '{"said": "<script>x</script> | @someone \\u202e", "token": os.environ["TOKEN"], "rest": "y" * 10**6}'
    )
    folder = gate(saying(attack), env={"TOKEN": 'hunter"2hunter'}).folder
    shown, comment = read_answers(folder), (folder / "comment.md").read_text()
    assert "<script" not in shown and "\u202e" not in shown + comment and "***" in shown
    assert "</script> \\| @someone" in comment and len(comment) < 10_000
    assert "hunter" not in read_all(folder) and len(read_all(folder)) < 200_000


@pytest.mark.parametrize(
    ("settings", "is_shown"),
    [({"outputs": False}, False), ({"cases": "export"}, False), ({"cases": "export", "outputs": True}, True)],
)
def test_exported_cases_are_shown_only_on_request(project, repo, gate, settings, is_shown):
    project()
    config = repo.git("show", "main:gatebot.toml")
    if "cases" in settings:
        config = config.replace('"evals/cases.jsonl"', '{ run = "cat evals/cases.jsonl" }')
    if "outputs" in settings:
        config = config.replace(
            "[suites.main]", f"[suites.main]\noutputs = {json.dumps(settings['outputs'])}"
        )
    repo.commit("main", {"gatebot.toml": config})
    ran = gate(ONE_WRONG)
    assert (ran.code, "question-3" in read_all(ran.folder)) == (1, is_shown), ran


def test_a_holdout_leaves_no_trace(project, gate, tmp_path_factory):
    holdout = [{"id": f"zebra{i}", "input": f"zebra-in-{i}", "expected": "zebra-out"} for i in range(10)]
    sides = {case["id"]: "visible" for case in CASES} | {case["id"]: "holdout" for case in holdout}
    files = {"evals/cases.jsonl": lines(CASES + holdout), "evals/split.json": json.dumps(sides)}
    project(saying('f"no {i}"'), files, top="[confirm]", split="evals/split.json")
    cache = tmp_path_factory.mktemp("kept")
    ran = gate(saying('f"right {i}"'), env={"GATEBOT_LEDGER_KEY": "a key", "XDG_CACHE_HOME": str(cache)})
    assert (ran.json["confirmation"]["outcome"], "question-7" in read_answers(ran.folder)) == ("pass", True)
    assert "zebra" not in read_all(ran.folder) + read_all(cache)


def test_a_round_keeps_the_largest_moves_that_fit_and_the_place_where_long_outputs_differ():
    ids = [f"q{i}" for i in range(1000)]

    def make_pass(scores, ending):
        outputs = dict.fromkeys(ids, CaseOutput(output="alike " * 2000 + ending))
        return Pass(ids=ids, scores={"accuracy": scores}, outputs=outputs)

    passes = {
        "base": make_pass([0.0] * 1000, "old " * 2000),
        "candidate": make_pass([-0.5, *map(float, range(1, 1000))], "new " * 2000),
    }
    kept = keep_differing_outputs(passes, shards=4)["candidate"].outputs
    assert list(kept)[:3] == ["q0", "q999", "q998"] and "alike new" in kept["q0"].output
    assert 50 < len(kept) <= MAX_ROUND_CHARACTERS / 4 / 2 / MAX_TEXT


@given(st.text("ab \n.語"), st.text("ab \n.語"))
def test_marking_loses_nothing_and_leaves_the_same_text_unmarked(base, candidate):
    old, new = mark_differences(base, candidate)
    assert ["".join(piece.text for piece in pieces) for pieces in (old, new)] == [base, candidate]
    assert len({"".join(text for text, differs in pieces if not differs) for pieces in (old, new)}) == 1
    assert any(piece.differs for piece in old + new) == (base != candidate)
