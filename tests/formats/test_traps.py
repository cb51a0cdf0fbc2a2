"""Where a tool's file would mislead a plain reading."""

import json

import pytest

from gatebot.errors import GateError
from gatebot.formats.qrels import parse_qrels
from tests.support.project import lines


@pytest.fixture
def document(sample):
    return lambda format, pattern="*.json": json.loads(sample(format, pattern).read_text())


def trials(*rewards):
    return [{"task_id": 0, "trial": n, "reward": reward, "info": {}} for n, reward in enumerate(rewards)]


def test_repeats_are_averaged(read):
    assert read("tau-bench", trials(1, 0, 0, 0))["0"].scores == {"reward": 0.25}


@pytest.mark.parametrize("message", ["timed out", ""])
def test_an_errored_repeat_errors_its_case(read, message):
    results = trials(1, 0)
    results[1]["info"]["error"] = message
    assert read("tau-bench", results)["0"].error


def test_leaving_out_or_doubling_a_repeat_does_not_pay(read, refusal):
    other = {"task_id": 1, "trial": 0, "reward": 1, "info": {}}
    assert read("tau-bench", [*trials(1, 0), other])["1"].error == "it has only 1 of 2 repeats"
    assert refusal("tau-bench", trials(1, 0) + trials(1)) == "repeated-case: out, case 0, is listed twice."


def test_gatebots_own_formats_have_no_repeats(refusal):
    assert refusal("jsonl", lines({"id": 1, "round": n} for n in (1, 2))).startswith("repeated-case")
    assert refusal("csv", "id,round,f1\n1,1,0\n1,2,1\n").startswith("repeated-case")


def test_promptfoo_tells_a_failed_assertion_from_an_error(document, read):
    rows = read("promptfoo", document("promptfoo"))
    assert rows["case-b (prompt 0, demo)"].scores == {"hit": 1, "extra": 0, "score": 0.5, "success": 0}
    assert [row.error for row in rows.values()] == [None, None, None, "backend unavailable"]


def test_promptfoo_keeps_prompts_providers_and_namesakes_apart(document, read):
    output = document("promptfoo")
    first = output["results"]["results"][0]
    output["results"]["results"] = [
        first,
        first | {"promptIdx": 1},
        first | {"provider": {"id": "other"}},
        first | {"testCase": first["testCase"] | {"vars": {"w": "z"}}},
    ]
    assert [row.error for row in read("promptfoo", output).values()] == [None] * 4


def test_promptfoo_refuses_cached_responses(document, refusal):
    output = document("promptfoo")
    output["results"]["results"][1]["response"]["cached"] = True
    assert refusal("promptfoo", output).startswith("cached-results: out has 1 response")


@pytest.mark.parametrize(
    ("value", "scores"),
    [
        *(
            (v, {"match": n})
            for v, n in [("P", 0.5), ("N", 0), (0.25, 0.25), ("0.5", 0.5), (True, 1), ("No", 0)]
        ),
        ({"a": "C", "b": 2}, {"match.a": 1, "match.b": 2}),
        (float("nan"), {"match": None}),
        ("maybe", {"match": "maybe"}),
    ],
)
def test_inspect_values(document, read, value, scores):
    log = document("inspect")
    for sample in log["samples"]:
        sample["scores"] = {"match": {"value": value}}
    assert read("inspect", log)["a"].scores == scores


def test_inspect_knows_what_a_log_leaves_out(document, read, refusal):
    log = document("inspect")
    samples = log["samples"]
    assert (
        "not in the log"
        in read("inspect", log | {"samples": [s for s in samples if s["id"] != "c"]})["c"].error
    )
    assert "1 epoch of 2" in refusal("inspect", log | {"samples": [s for s in samples if s["epoch"] == 1]})
    assert "status error: no key" in refusal(
        "inspect", log | {"status": "error", "error": {"message": "no key"}}
    )


def document_line(**changes):
    return {"doc_id": 0, "doc_hash": "aa", "filter": "none", "metrics": ["em"], "em": 1} | changes


def test_lm_eval_filters_are_metrics_and_tasks_are_cases(read, refusal):
    filters = [document_line(filter="strict", em=0), document_line(filter="loose")]
    other_task = document_line(doc_hash="bb", metrics=["em", "bleu"], bleu=["a", "b"])
    assert [row.scores for row in read("lm-eval", lines([*filters, other_task])).values()] == [
        {"em,strict": 0, "em,loose": 1},
        {"em": 1},
    ]
    assert "line 2, gives document 0 a second em" in refusal("lm-eval", lines([document_line()] * 2))


def test_deepeval_pairs_unnamed_cases_by_content(document, read):
    run = document("deepeval", "generated_test*")
    unnamed = run["testCases"][2]
    (moved,) = read("deepeval", {"testCases": [unnamed | {"name": "test_case_0"}]})
    (replaced,) = read("deepeval", {"testCases": [unnamed | {"input": "an easier one"}]})
    assert (moved in read("deepeval", run), replaced in read("deepeval", run)) == (True, False)


def test_deepeval_reads_conversations_and_refuses_two_metrics_of_one_name(read, refusal):
    chat = {"name": "chat", "metricsData": [{"name": "m", "score": 1}]}
    assert read("deepeval", {"testCases": [], "conversationalTestCases": [chat]})["chat"].scores == {"m": 1}
    chat["metricsData"] *= 2
    assert "two metrics of one name" in refusal("deepeval", {"testCases": [chat]})


@pytest.mark.parametrize(
    ("listings", "outcome"),
    [
        (["/>"], [1]),
        (["><skipped/></testcase>"], []),
        (['status="notrun"/>'], []),
        (["><error/></testcase>"], [0]),
        (['><error message="failed on setup with x"/></testcase>'], ["error"]),
        (["><flakyFailure/></testcase>"], [1]),
        (["><failure/></testcase>", "/>"], [1]),
        (["><skipped/></testcase>", "/>"], [1]),
        (["><failure/></testcase>", "><error/></testcase>"], [0]),
        (["/>", "><failure/></testcase>"], [1, 0]),
    ],
)
def test_junit_gives_a_test_its_last_try(read, listings, outcome):
    tests = "".join(f'<testcase name="t" {rest}' for rest in listings)
    rows = read("junit", f"<testsuite><testsuite>{tests}</testsuite></testsuite>").values()
    assert ["error" if row.error else row.scores["passed"] for row in rows] == outcome


def timed(*commands, codes=(0,)):
    return {"results": [{"command": command, "mean": 1, "exit_codes": codes} for command in commands]}


@pytest.mark.parametrize("code", [1, None])
def test_hyperfine_does_not_time_a_failure(read, code):
    assert read("hyperfine", timed("x", codes=[0, code]))["x"].error == "the command failed in 1 of 2 runs"


def test_hyperfine_pairs_commands_across_checkouts(read):
    old, new = (read("hyperfine", timed(f"/{arm}/bin/x --in=/{arm}/a src/b")) for arm in ("old", "new"))
    assert list(old) == list(new) == ["…/x --in=…/a src/b"]
    assert list(read("hyperfine", timed("/a/x", "/b/x"))) == ["/a/x", "/b/x"]


def test_swe_bench_errors_win_over_resolved(read):
    report = {
        "submitted_ids": [*"abcd"],
        "resolved_ids": [*"abz"],
        "error_ids": ["b"],
        "empty_patch_ids": ["c"],
    }
    rows = read("swe-bench", report).values()
    assert ["error" if row.error else row.scores["resolved"] for row in rows] == [1, "error", "error", 0]


def test_trec_orders_by_score_then_by_descending_id(read):
    run = "1 Q0 low 1 9 t\n1 Q0 a 2 10 t\n2 Q0 a 1 1 t\n1 Q0 b 3 1e1 t\n"
    assert read("trec", run)["1"].fields == {"output": ["b", "a", "low"]}


@pytest.mark.parametrize(
    ("line", "words"),
    [
        ("1 Q0 a 2 0 t", "ranks a again"),
        ("1 Q0 b 2 nan t", "has the score nan"),
        ("1 Q0 b 2", "has 4 columns"),
    ],
)
def test_a_bad_trec_line_is_named(refusal, line, words):
    assert f"out, line 2, {words}" in refusal("trec", f"1 Q0 a 1 1 t\n{line}\n")


def test_qrels_keep_grades_and_refuse_contradictions():
    assert parse_qrels(b"\xef\xbb\xbf1 0 a 2\r\n\r\n1\t0\tb\t-1\r\n1 0 a 2", "q") == {"1": {"a": 2, "b": -1}}
    for data, words in [(b"1 0 a 2\n1 0 a 0", "line 2, gives a a second"), (b"\n", "no judgements")]:
        with pytest.raises(GateError, match=words):
            parse_qrels(data, "q")
