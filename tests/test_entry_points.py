"""Every way into the pipeline loads, shards, runs and grades a suite as the gate does."""

import json

import pytest

from tests.curation.exam import TASKS, task
from tests.support.project import PYTHON, answering, commit_base, config, lines

APPROVED = "change\n\nEval-Change-Approved: A Maintainer\n"
CASES = [{"id": f"q{i}", "input": i, "expected": {f"answer-{i}": 1}} for i in range(32)]
SPLIT = {case["id"]: "visible" if case["input"] < 16 else "holdout" for case in CASES}
RANKING = {"grader": "ranking", "metrics": {"mrr": {"goal": "improve", "margin": 0.01}}}
# Stands for a `timeout` that is sized for one shard, with no clock in the test.
ONE_SHARD_AT_MOST = "assert len(open(os.environ['GATEBOT_CASES']).readlines()) <= 4"


def ranker(is_good):
    row = f'{{"output": [f"answer-{{i}}"] if {is_good} else ["other", f"answer-{{i}}"]}}'
    return answering(row, ONE_SHARD_AT_MOST)


def test_one_sharded_suite_gives_the_same_scores_through_every_entry_point(
    repo, gatebot, gate, tmp_path, monkeypatch
):
    monkeypatch.setenv("GATEBOT_LEDGER_KEY", "the ledger's key")
    files = {"evals/cases.jsonl": lines(CASES), "evals/split.json": json.dumps(SPLIT)}
    settings = {"split": "evals/split.json", "shards": 4, "calibration": "evals/noise.json", **RANKING}
    commit_base(repo, ranker("'GOOD' in os.environ"), files, top="[confirm]", **settings)
    repo.checkout()

    def run(*arguments):
        ran = gatebot(*arguments, "--json", cwd=repo.path)
        assert ran.code == 0, ran
        return ran.json

    assert run("cases", "validate")["cases"] == 32
    (ablated,) = run("ablate", "main", "--env", "GOOD=1")["conditions"][0]["metrics"]
    assert (ablated["base"], ablated["candidate"], ablated["cases"]) == (0.5, 1.0, 16)

    run("calibrate", "--passes", 3)
    calibration = (repo.path / "evals/noise.json").read_text()
    assert json.loads(calibration)["metrics"]["mrr"]["samples"] == [0.5] * 3
    repo.commit("main", {"evals/noise.json": calibration})
    canary = run("canary", "--out", tmp_path / "canary")
    assert canary["suites"][0]["metrics"][0]["measured"]["samples"] == [0.5] * 3

    ran = gate(ranker("True"))
    assert (ran.code, ran.json["confirmation"]["outcome"]) == (0, "pass")
    (gated,) = ran.json["metrics"]
    assert (gated["base"], gated["candidate"], gated["cases"]) == (0.5, 1.0, 16)


@pytest.mark.parametrize(("module", "solvable"), [("statistics", False), ("averages", True)])
def test_a_task_is_valid_exactly_when_the_gate_would_pass_its_solution(repo, gatebot, gate, module, solvable):
    solution = "def middle(values): return sorted(values)[len(values) // 2]\n"
    files = task(
        prompt="Add the module that we agreed on.",
        check_cmd=f"{PYTHON} -S -m check",
        files={
            "hidden/check.py": f"from {module} import middle\nassert middle([3, 1, 2]) == 2\n",
            f"solution/{module}.py": solution,
        },
    )
    commit_base(repo, answering("{}"), files | {"gatebot.toml": config(**TASKS)})
    repo.checkout()
    validated = gatebot("cases", "validate", "--json", cwd=repo.path)
    solver = answering(f'pathlib.Path(i["workdir"], "{module}.py").write_text({solution!r}) and {{}}')
    assert gate(solver).json["metrics"][0]["candidate"] == float(solvable)
    assert validated.json["invalid"] == (0 if solvable else 1)
    if not solvable:
        assert "The gate removes statistics.py" in validated.message


@pytest.mark.parametrize("side", ["visible", "holdout"])
def test_an_approved_case_that_its_grader_cannot_read_is_blocked(repo, gatebot, gate, side):
    files = {"evals/cases.jsonl": lines(CASES), "evals/split.json": json.dumps(SPLIT)}
    commit_base(repo, files=files, split="evals/split.json", **RANKING)
    grown = {
        "evals/cases.jsonl": lines([*CASES, {"id": "odd-one", "input": 99, "expected": "c"}]),
        "evals/split.json": json.dumps(SPLIT | {"odd-one": side}),
    }
    ran = gate(grown, message=APPROVED)
    assert (ran.code, ran.codes) == (1, ["invalid-exam"])
    assert ("odd-one" in ran.message) == (side == "visible")

    repo.commit("main", grown)
    repo.checkout()
    assert "invalid-cases" in gatebot("doctor", "--json", cwd=repo.path).codes


def test_an_approved_split_that_leaves_nothing_to_confirm_on_is_blocked(repo, gate):
    files = {"evals/cases.jsonl": lines(CASES), "evals/split.json": json.dumps(SPLIT)}
    commit_base(repo, files=files, top="[confirm]", split="evals/split.json", **RANKING)
    ran = gate({"evals/split.json": json.dumps(dict.fromkeys(SPLIT, "visible"))}, message=APPROVED)
    assert ran.codes == ["invalid-exam"] and "holds no case out" in ran.message


def test_checking_an_approved_exam_runs_no_export_command(repo, gate, tmp_path):
    commit_base(repo)
    exporting = config(cases={"run": f"touch {tmp_path}/ran"})
    assert gate({"gatebot.toml": exporting}, message=APPROVED).code == 0
    assert not (tmp_path / "ran").exists()
