"""What `calibrate` learns from other seeds and from the history."""

import json

import pytest

from tests.support.project import commit_base, system

SEEDED = 'random.Random(os.environ["GATEBOT_SEED"]).gauss(0.5, 0.02)'
UNEVEN = "0.529 + (0.2 if i % 2 else -0.2)"
SPLIT = {"evals/split.json": json.dumps({f"q{i}": "holdout" if i >= 20 else "visible" for i in range(40)})}


@pytest.fixture
def calibrate(repo, gatebot):
    def run(*flags):
        ran = gatebot("calibrate", "--passes", 3, *flags, cwd=repo.path)
        assert ran.code == 0, ran
        return ran

    return run


def test_min_gain_comes_from_the_spread_over_seeds(repo, calibrate):
    commit_base(repo, system(SEEDED), rounds=3)
    (suite,) = calibrate("--json").json["suites"]
    advice = suite["advice"]["accuracy"]
    assert suite["uses_seed"]
    assert advice["seed_sd"] == pytest.approx(suite["calibration"]["metrics"]["accuracy"]["sd"])
    assert advice["min_gain"] > 2.3 * advice["seed_sd"]
    assert "Set `min_gain = " in calibrate().stdout


@pytest.mark.parametrize("score", ["0.5", '0.1 * int(os.environ["GATEBOT_ROUND"])'])
def test_it_says_when_a_suite_ignores_the_seed(repo, calibrate, score):
    commit_base(repo, system(score))
    printed = calibrate().stdout
    assert "ignore GATEBOT_SEED" in printed and "min_gain" not in printed
    assert "8 clean cases bound a rare collapse only at about 3/n" in printed


def test_a_holdout_is_judged_by_a_real_change_and_never_called_enough_without_one(repo, calibrate):
    first = commit_base(repo, files=SPLIT, cases=40, split="evals/split.json")
    printed = calibrate().stdout
    assert "big enough" not in printed and "any amount" not in printed and "--against" in printed

    repo.commit("main", {"system.py": system(UNEVEN)})
    repo.commit("main", {"README.md": "changes no score"})
    repo.commit("main", {"evals/notes.txt": "is part of the exam"})
    printed = calibrate().stdout
    assert f"against {first[:12]}: 0.029 in the mean, with an SD of 0.20 between cases" in printed
    assert "Holdout of 20 cases: too small for a gain the size of that change" in printed


def test_a_watched_metric_is_advised_and_any_commit_can_be_the_real_change(repo, calibrate):
    commit_base(repo, metrics={"accuracy": {"goal": "watch"}})
    other = repo.commit("other", {"system.py": system(UNEVEN)})
    (suite,) = calibrate("--ref", "main", "--against", "other", "--json").json["suites"]
    assert suite["against"] == other
    assert suite["advice"]["accuracy"]["screening"]["gain"] > 0.1


def test_an_earlier_commit_that_fails_costs_only_a_note(repo, calibrate):
    commit_base(repo, "raise SystemExit(3)")
    repo.commit("main", {"system.py": system()})
    (suite,) = calibrate("--json").json["suites"]
    assert suite["calibration"]["acceptance_ready"] and "could not be run" in suite["notes"][0]
