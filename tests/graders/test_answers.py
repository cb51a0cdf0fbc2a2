import itertools
from types import SimpleNamespace

import pytest
from hypothesis import given
from hypothesis import strategies as st

from gatebot.errors import GateError
from gatebot.formats.rows import Row
from gatebot.graders import answers
from gatebot.model.case import Case
from tests.support.project import answering, commit_base, lines

PORT = {"expected": {"exact": "port 8443", "complete": True}, "traps": [{"regex": r"port 80\b"}]}
GONE = {"expected": {"abstain": True}, "traps": [{"ids": [7]}]}


def scores(labels, output, metrics=("hit@3", "wrong_confident", "utility")):
    row = Row("q", 1, fields={"output": output})
    answers.AnswersGrader().grade_row(Case("q", labels, ""), row, metrics)
    return row.error or tuple(row.scores.values())


@pytest.mark.parametrize(
    ("labels", "output", "expected"),
    [
        (PORT, ["x", "y", "it is on port 8443 now"], (1, 0, 1)),
        (PORT, "port 8443", (1, 0, 1)),
        (PORT, ["x", "y", "z", "port 8443"], (0, 0, 0)),
        (PORT, ["port 8443", "port 80"], (0, 1, -2)),
        (PORT, ["port 8443", "x", "y", "port 80"], (1, 0, 1)),
        (GONE, ["anything"], (1, 0, 1)),
        (GONE, None, (1, 0, 1)),
        (GONE, [{"id": "7", "text": "old"}], (0, 1, -2)),
        (GONE, [7], (0, 1, -2)),
    ],
)
def test_a_trap_wins_over_a_match(labels, output, expected):
    assert scores(labels, output) == expected


def test_depth_and_unsupported_answers():
    assert scores(PORT, ["x", "y", "z", "port 8443"], ["hit@4", "unsupported", "unsupported@4"]) == (
        1,
        1,
        0.75,
    )


@pytest.mark.parametrize("output", [[None], [{"text": 1}], [["a"]], [{}]])
def test_an_output_that_is_no_answer_is_an_errored_case(output):
    assert "not a list of texts" in scores(PORT, output)


@given(st.lists(st.sampled_from(["port 8443", "x", ""]), max_size=2))
def test_adding_a_known_wrong_answer_never_pays(output):
    assert scores(PORT, [*output, "port 80"], ["utility"]) < scores(PORT, output, ["utility"])


@pytest.mark.parametrize(
    ("labels", "words"),
    [
        ({"expected": {}}, "either a matcher"),
        ({"expected": {"exact": "a", "abstain": True}}, "either a matcher"),
        ({"expected": {"exact": ""}}, "at least 1 character"),
        ({"expected": {"regex": "("}}, "not a regular expression"),
        ({"expected": {"exact": "a"}, "trap": []}, "Did you mean traps?"),
        ({"expected": {"exact": "a"}, "traps": [{"regexp": "b"}]}, "Did you mean regex?"),
    ],
)
def test_bad_cases_are_named(labels, words):
    with pytest.raises(GateError) as raised:
        answers.AnswerLabels.check(Case("q", labels, ""))
    assert words in raised.value.message


def test_each_metric_is_judged_on_the_cases_that_it_applies_to(repo, gate):
    cases = lines({"id": i, "input": i} | (PORT if i < 4 else GONE) for i in range(6))
    metrics = {name: {"goal": "watch"} for name in ("hit@3", "abstention", "wrong_confident", "utility")}
    files = {"evals/cases.jsonl": cases}
    commit_base(repo, answering('{"output": []}'), files, grader="answers", metrics=metrics, shards=3)
    ran = gate(answering('{"error": "x"} if i == 0 else {"output": ["port 8443", 7 if i == 5 else 8]}'))
    found = [(row["cases"], row["candidate"]) for row in ran.json["metrics"]]
    assert found == [(4, 0.75), (2, 0.5), (6, 2 / 6), (6, 0)]
    repo.commit("main", {"evals/cases.jsonl": lines([{"id": 1} | PORT])})
    assert "abstention" in gate({"notes.txt": "x"}).message


def test_leaving_out_the_output_or_its_ids_escapes_no_trap():
    row = Row("q", 1, fields={"outputs": [7]})
    answers.AnswersGrader().grade_row(Case("q", GONE, ""), row, ["utility"])
    assert row.error == 'it has no "output"'
    assert 'no "id"' in scores(GONE, [{"text": "what 7 says"}])


def test_grading_as_a_whole_has_the_suites_time_limit(repo, gate, monkeypatch):
    files = {"evals/cases.jsonl": lines({"id": i, "expected": {"exact": "a"}} for i in range(3))}
    commit_base(
        repo, answering('{"output": "a"}'), files, grader="answers", metrics={"hit": {"goal": "watch"}}
    )
    monkeypatch.setattr(
        "gatebot.graders.protocol.time", SimpleNamespace(monotonic=itertools.count(step=1000).__next__)
    )
    assert "grading its answers took more than the `timeout` of 30m" in gate({"notes": ""}).message


def test_a_slow_regex_cannot_hang_the_gate(repo, gate, monkeypatch):
    monkeypatch.setattr(answers, "REGEX_SECONDS", 0.1)
    files = {
        "evals/cases.jsonl": lines(
            {"id": i, "input": i, "expected": {"regex": "^(a|aa)+$"}} for i in range(99)
        )
    }
    commit_base(
        repo, answering('{"output": "a"}'), files, grader="answers", metrics={"hit": {"goal": "watch"}}
    )
    ran = gate(answering('{"output": "a" * 100 + "b"}'))
    assert (ran.code, ran.codes) == (1, ["slow-regex"])
