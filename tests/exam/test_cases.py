import pytest

from gatebot.errors import GateError
from gatebot.exam.cases import compute_population, parse_cases
from tests.support.project import commit_base


def test_spelling_does_not_change_a_population_and_content_does():
    clean = compute_population(parse_cases(b'{"id": "1", "input": {"a": 9007199254740993, "b": 2}}\n', "f"))
    saved = b'\xef\xbb\xbf\r\n{ "input":{"b":2,"a":9007199254740993}, "id":1 }\r\n  '
    assert compute_population(parse_cases(saved, "f")) == clean
    assert compute_population(parse_cases(saved.replace(b"93", b"92"), "f")) != clean


@pytest.mark.parametrize(
    ("data", "words"),
    [
        (b"\n\n", "has no cases"),
        (b'{"id": 1}\n{"id": "1"}', "line 2, repeats the id of line 1"),
        (b'{"input": 1}', 'line 1, has no "id"'),
        (b'{"id": true}', "has the id true"),
        (b'{"id": 1, "inputs": 1}', 'Did you mean "input"?'),
        (b'{"id": 1, "input": NaN}', "NaN"),
        (b'[{"id": 1}]', "not a JSON object"),
        (b'{"id": 1, "input": ' + b"[" * 300 + b"]" * 300 + b"}", "recursion limit"),
    ],
)
def test_bad_cases_are_named(data, words):
    with pytest.raises(GateError) as raised:
        parse_cases(data, "cases.jsonl")
    assert words in raised.value.message


@pytest.mark.parametrize("content", ["", None])
def test_no_cases_never_pass(repo, gate, content):
    commit_base(repo, files={"evals/cases.jsonl": content})
    ran = gate({"notes.txt": "x"}, "--hold")
    assert (ran.code, ran.codes) == (2, ["no-cases"])


def test_a_case_that_its_grader_cannot_use_is_found_before_any_run(repo, gate):
    files = {"evals/cases.jsonl": '{"id": "q", "input": 1, "expected": ["a"]}'}
    commit_base(repo, files=files, grader="ranking", metrics={"mrr": {"goal": "watch"}})
    ran = gate({"notes.txt": "x"})
    assert (ran.codes, ran.folder.exists()) == (["invalid-cases"], False)
