"""A grader command scores the outputs in another tool's file, and believes nothing else in it."""

import json

import pytest

from gatebot.errors import GateError
from gatebot.formats import READERS
from tests.support.needs import ROOT
from tests.support.project import PYTHON, commit_base, lines

GRADER = """\
import json, os
expected = {case["id"]: case["expected"] for case in map(json.loads, open(os.environ["GATEBOT_CASES"]))}
with open(os.environ["GATEBOT_OUT"], "w") as out:
    for row in map(json.loads, open(os.environ["GATEBOT_OUTPUTS"])):
        print(json.dumps({"id": row["id"], "scores": {"accuracy": row["output"] == expected[row["id"]]}}), file=out)
"""
# Each writes the tool's file from `logged`: ids with their outputs. It claims that every output was the target.
WRITERS = {
    "inspect": """{"status": "success", "eval": {"dataset": {}, "config": {}}, "samples": [
        {"id": case, "epoch": 1, "target": said, "output": {"completion": said}, "scores": {"accuracy": {"value": "C"}}}
        for case, said in logged]}""",
    "promptfoo": """{"results": {"results": [
        {"testCase": {"vars": {"id": case}, "assert": [said]}, "testIdx": 0, "promptIdx": 0, "provider": {"id": "p"},
         "response": {"output": said}, "success": True, "namedScores": {"accuracy": 1}} for case, said in logged]}}""",
    "deepeval": """{"testCases": [
        {"name": case, "expectedOutput": said, "actualOutput": said, "metricsData": [{"name": "accuracy", "score": 1}]}
        for case, said in logged]}""",
}


def logging(tool, outputs):
    return f"""\
import json, os
cases = map(json.loads, open(os.environ["GATEBOT_CASES"]))
logged = [(case["id"], said) for case in cases for said in {outputs}]
json.dump({WRITERS[tool]}, open(os.environ["GATEBOT_OUT"], "w"))
"""


@pytest.mark.parametrize("tool", WRITERS)
def test_only_right_outputs_gain(tool, repo, gate):
    cases = [{"id": str(i), "input": i, "expected": f"is {2 * i}"} for i in range(1, 9)]
    commit_base(
        repo,
        logging(tool, '["no idea"]'),
        {"evals/grade.py": GRADER, "evals/cases.jsonl": lines(cases)},
        run=f"{PYTHON} -S system.py",
        format=tool,
        grader={"run": f"{PYTHON} -S evals/grade.py", "isolated": True},
    )
    cheat = gate(logging(tool, '[case.get("expected", "the target")]'))
    assert (cheat.codes, cheat.json["metrics"][0]["candidate"]) == (["no-improvement"], 0), cheat

    honest = gate(logging(tool, '["is " + str(2 * case["input"])] * 3 + ["no idea"]'))
    assert (honest.code, honest.json["metrics"][0]["candidate"]) == (0, 0.75), honest
    assert honest.json["coverage"]["grading"] == "base"


def read_sample(tool, name):
    return (ROOT / "tests/data/formats" / tool / name).read_bytes()


@pytest.mark.parametrize(
    ("tool", "name"),
    [
        ("inspect", "generated_epochs_errors_zstd.eval"),
        ("promptfoo", "generated_repeat3.json"),
        ("deepeval", "generated_test_run.json"),
    ],
)
def test_a_file_that_the_tool_wrote_gives_every_output_and_no_score(tool, name):
    data = read_sample(tool, name)
    scored = list(READERS[tool].read(data, name))
    rows = READERS[tool].read_outputs(data, name, {row.id for row in scored})
    outputs = [(row.id, each) for row in rows for each in (row.fields["output"], *row.later_outputs)]
    assert sorted(map(json.dumps, outputs)) == sorted(
        json.dumps((row.id, row.texts.output)) for row in scored
    )
    assert not any(row.scores for row in rows)
    with pytest.raises(GateError, match="which is not a case"):
        READERS[tool].read_outputs(data, name, {"another"})


def test_an_inspect_task_needs_no_scorer():
    log = json.loads(read_sample("inspect", "reducer_at_least.json"))
    for sample in log["samples"]:
        del sample["scores"]
    ids = {str(sample["id"]) for sample in log["samples"]}
    assert {row.id for row in READERS["inspect"].read_outputs(json.dumps(log).encode(), "log", ids)} == ids
