"""The `same` grader: the candidate must answer as the base does."""

import re

import pytest

from gatebot.errors import Outage
from gatebot.graders.same import are_equal
from gatebot.model.base import digest_bytes
from gatebot.run import round_passes
from tests.support.project import answering, commit_base, lines

SEEDED = "random.Random(os.environ['GATEBOT_SEED'] + str(i)).random()"
HOLD = {"same": {"goal": "hold"}}


def giving(output):
    return answering(f'{{"output": {output}}}')


@pytest.fixture
def run(repo, gatebot, tmp_path):
    def run(base, candidate, command="gate", metrics=HOLD, **suite):
        commit_base(repo, giving(base), metrics=metrics, grader="same", **suite)
        repo.commit("head", {"system.py": giving(candidate) + "# changed\n"})
        return gatebot(command, "main", "head", "--json", "--out", tmp_path / "run", cwd=repo.path).json

    return run


@pytest.mark.parametrize(
    ("first", "second", "tolerance", "equal"),
    [
        ({"a": 1, "b": [2.0]}, {"b": [2], "a": 1}, 0, True),
        (True, 1, 0, False),
        ([1], [1, 1], 0, False),
        ({"a": None}, {}, 0, False),
        (0.1 + 0.2, 0.3, 0, False),
        ([0.1 + 0.2], [0.3], 1e-9, True),
        (1e-17, 0.0, 1e-9, True),
        (1e-7, 2e-7, 1e-6, False),
        (10**12, 10**12 + 1, 1e-6, False),
        (10**400, 1.0, 1e-6, False),
        (float("nan"), float("nan"), 0, True),
        ("1", 1, 0.5, False),
    ],
)
def test_which_outputs_are_equal(first, second, tolerance, equal):
    assert are_equal(first, second, tolerance) is equal
    assert are_equal(second, first, tolerance) is equal


def test_the_same_answers_to_new_inputs_hold_in_every_shard(run):
    verdict = run(SEEDED, f"{SEEDED} * (1 + 1e-12)", rounds=3, shards=2, tolerance=1e-9)
    assert verdict["status"] == "pass"
    assert (verdict["metrics"][0]["candidate"], verdict["coverage"]["grading"]) == (1, "base")


@pytest.mark.parametrize("command", ["gate", "try"])
def test_one_wrong_answer_in_one_round_blocks_though_the_metric_is_not_listed(run, command):
    wrong = "-1 if (i, os.environ['GATEBOT_ROUND']) == (5, '2') else i"
    verdict = run("i", wrong, command, {"wall_seconds": {"goal": "watch"}}, rounds=3)
    assert verdict["status"] == "blocked"
    assert "main/same" in verdict["reasons"][0]["message"]


def test_a_rare_wrong_answer_ends_the_run_and_is_named(run):
    verdict = run("i", "-1 if (i, os.environ['GATEBOT_ROUND']) == (5, '2') else i", rounds=15)
    assert verdict["reasons"][0]["code"] == "regression"
    assert "differs from the base's for 1 case in round 2: q5." in verdict["reasons"][0]["message"]
    assert verdict["suites"][0]["rounds"] <= 3


def test_a_base_that_does_not_repeat_itself_is_an_error(run):
    verdict = run("random.random()", "random.random()")
    assert (verdict["status"], verdict["reasons"][0]["code"]) == ("error", "not-repeatable")
    assert "does not repeat itself" in verdict["reasons"][0]["message"]


def test_a_calibration_finds_that_the_base_does_not_repeat_itself(repo, gatebot):
    commit_base(repo, giving("random.random()"), metrics=HOLD, grader="same")
    result = gatebot("calibrate", "--json", cwd=repo.path)
    assert result.json["reasons"][0]["code"] == "not-repeatable"


def test_a_resumed_round_grades_against_the_answers_that_it_kept(repo, gatebot, tmp_path, monkeypatch):
    commit_base(repo, giving(SEEDED), metrics=HOLD, grader="same")
    repo.commit("head", {"system.py": giving(f"{SEEDED} if i else -1")})
    collect_answers = round_passes.collect_answers
    started = []

    def lose_the_second_pass(arm_pass, cases):
        started.append(arm_pass.arm.name)
        if len(started) == 2:
            raise Outage("system-error", "The disk is full.")
        return collect_answers(arm_pass, cases)

    monkeypatch.setattr(round_passes, "collect_answers", lose_the_second_pass)
    folder = tmp_path / "run"
    assert gatebot("gate", "main", "head", "--out", folder, cwd=repo.path).code == 2
    assert gatebot("run", folder, cwd=repo.path).code == 0
    assert gatebot("judge", folder, "--json", cwd=repo.path).json["metrics"][0]["candidate"] == 7 / 8
    assert started[2:] == [
        started[1],
        "base",
        "base",
    ]  # the lost pass, and the check that the base repeats itself


def test_an_anchor_that_answered_otherwise_is_not_held_against_the_candidate(repo, gatebot):
    metrics = HOLD | {"peak_mb": {"goal": "hold", "margin": 100, "ratchet": True}}
    commit_base(repo, giving("-i"), metrics=metrics, grader="same")
    repo.commit("main", {"system.py": giving("i")})
    repo.commit("head", {"system.py": giving("+i")})
    verdict = gatebot("gate", "main", "head", "--json", cwd=repo.path).json
    assert verdict["status"] == "pass"
    assert verdict["metrics"][1]["anchors"]


def test_a_wrong_answer_on_the_holdout_blocks_and_leaves_no_trace(repo, gatebot, tmp_path):
    holdout = tmp_path / "holdout.jsonl"
    holdout.write_text(lines({"id": f"secret{i}", "input": f"secret{i}", "expected": 0} for i in range(12)))
    sealed = {"source": str(holdout), "digest": digest_bytes(holdout.read_bytes())}
    commit_base(repo, giving("i"), top="[confirm]", metrics=HOLD, grader="same", holdout=sealed)
    repo.commit("head", {"system.py": giving("i if isinstance(i, int) else i + '!'")})
    env = {"GATEBOT_LEDGER_KEY": "k" * 64}
    result = gatebot("gate", "main", "head", "--json", "--out", tmp_path / "run", cwd=repo.path, env=env)
    assert result.codes == ["not-confirmed"]
    stored = [path.read_text() for path in (tmp_path / "run").rglob("*") if path.is_file()]
    assert not any(re.search(r"secret\d", text) for text in [result.text, *stored])
