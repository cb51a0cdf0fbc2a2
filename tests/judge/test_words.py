"""What a verdict says, compared with what was measured."""

import re

import numpy as np
import pytest

from gatebot.judge.advice import is_promising
from gatebot.report import terminal
from gatebot.report.wording import describe_moves
from tests.report.verdicts import gated
from tests.support.project import commit_base, system
from tests.support.trials import judge_metrics, judge_one_metric, list_codes

IMPROVE = {"goal": "improve", "margin": 0.01}
HOLD = {"goal": "hold", "margin": 0.01}
TIMING = {"goal": "hold", "margin": 100, "better": "lower"}


def steady(*scores):
    return [list(scores)] * 3


def test_the_log_scale_shows_the_means_that_its_percentage_compares():
    settings = {"goal": "watch", "scale": "log", "better": "lower", "max": 100}
    (row,) = judge_one_metric(settings, steady(1, 1, 1, 1), steady(0.5, 0.5, 0.5, 4)).metrics
    assert row.candidate / row.base - 1 == pytest.approx(row.delta)
    assert row.delta < 0 and row.geometric
    assert row.bounded_mean == 1.375


def test_a_bound_says_which_mean_broke_it_and_by_how_little():
    settings = {"goal": "watch", "scale": "log", "better": "lower", "max": 1.2}
    (reason,) = judge_one_metric(settings, steady(1, 1, 1, 1), steady(0.5, 0.5, 0.5, 4)).reasons
    assert "an arithmetic mean of 1.375" in reason.message
    (reason,) = judge_one_metric({"goal": "watch", "min": 0.5}, steady(0.5), steady(0.49999996)).reasons
    assert "0.49999996" in reason.message


NOISES = {
    "normal": lambda random, shape: random.normal(0.5, 0.1, shape),
    "coin flips": lambda random, shape: random.integers(0, 2, shape),
    "whole passes": lambda random, shape: (
        random.normal(0, 0.02, shape) + random.normal(0, 0.1, (shape[0], 1))
    ),
}


@pytest.mark.parametrize("noise", NOISES.values(), ids=NOISES)
def test_a_change_that_does_nothing_rarely_moves_a_case(noise):
    random = np.random.default_rng(1)
    runs_with_a_move = 0
    for _ in range(100):
        found = judge_one_metric({"goal": "watch"}, noise(random, (3, 40)), noise(random, (3, 40)))
        (suite,) = found.suites
        runs_with_a_move += bool(suite.improved or suite.regressed)
    assert runs_with_a_move <= 20


def test_a_real_loss_stands_out_from_noise_and_comes_before_larger_gains():
    base, candidate = np.random.default_rng(2).normal(0.5, 0.01, (2, 3, 40))
    candidate[:, :20] += 0.4
    candidate[:, 30] -= 0.2
    found = judge_one_metric(HOLD, base, candidate)
    (row,) = found.metrics
    assert (row.cases_better, row.cases_worse, row.moved[0].id) == (20, 1, "q30")
    assert found.suites[0].classes["regressed"] == ["q30"]


def test_timings_are_ranked_by_relative_size():
    found = judge_metrics({"seconds": (TIMING, steady(100, 0.01, 5), steady(110, 0.03, 1))})
    assert [move.id for move in found.metrics[0].moved] == ["q1", "q0", "q2"]


def test_one_round_of_timings_moves_only_the_case_that_stands_out():
    random = np.random.default_rng(3)
    base, candidate = random.lognormal(0, 2, 50) * random.normal(1, 0.02, (2, 1, 50))
    candidate[0, 7] *= 3
    (row,) = judge_metrics({"seconds": (TIMING, base, candidate)}).metrics
    assert [move.id for move in row.moved] == ["q7"]


@pytest.mark.parametrize("scale", ["linear", "log"])
def test_one_round_of_a_few_timings_moves_a_case_by_a_tenth_or_more(scale):
    settings = {"goal": "watch", "better": "lower", "scale": scale}
    (row,) = judge_metrics({"seconds": (settings, [[1718, 3066, 50]], [[1423, 3070, 54]])}).metrics
    assert (row.cases_better, row.cases_worse, row.moved[0].id) == (1, 0, "q0")


def test_max_regressed_still_counts_a_loss_that_noise_could_explain(repo, gate):
    commit_base(repo, system("1"), rounds=3, max_regressed=0, metrics={"accuracy": HOLD | {"margin": 0.9}})
    ran = gate(system('0 if i == 0 and os.environ["GATEBOT_ROUND"] != "1" else 1'))
    (suite,) = ran.json["suites"]
    assert (ran.codes, suite["regressed"], suite["scored_worse"]) == (["too-many-regressed"], 0, 1)
    assert "Noise could explain 1 of them" in ran.message


def test_a_wide_interval_is_too_noisy_to_tell_and_never_a_reason_to_close():
    base, candidate = np.exp(np.random.default_rng(4).normal(0, 1, (2, 15, 1)))
    settings = IMPROVE | {"scale": "log", "claim": "panel", "better": "lower"}
    (reason,) = judge_one_metric(settings, base, candidate).reasons
    assert "too noisy to tell" in reason.message
    assert "rounds" in reason.advice and "close" not in reason.advice


def test_following_the_advice_on_cases_settles_the_gain():
    gains = [0.3, -0.2, 0.25, -0.15, 0.2, -0.1, 0.1, 0]
    (reason,) = judge_one_metric(IMPROVE, [[0.5] * 8], [[0.5 + gain for gain in gains]]).reasons
    cases = int(re.search(r"about (\d+) cases", reason.advice)[1])
    assert not judge_one_metric(IMPROVE, [[0.5] * cases], [0.5 + np.resize(gains, cases)]).reasons


def test_no_advice_asks_for_more_than_anyone_would_add():
    found = judge_one_metric(IMPROVE, [[0.5] * 20], [[0.8, 0.2001] * 10])
    assert found.metrics[0].more_cases is None
    assert "about 80 cases" in found.reasons[0].advice


LEANING = (IMPROVE, steady(0.5, 0.5, 0.5, 0.5), steady(0.51, 0.5, 0.5, 0.5))
FLAT = (IMPROVE, steady(0.5, 0.5, 0.5, 0.5), steady(0.5, 0.5, 0.5, 0.5))
HARMED = (HOLD, steady(0.5, 0.5, 0.5, 0.5), steady(0.4, 0.4, 0.4, 0.4))


@pytest.mark.parametrize(
    ("metrics", "promising"),
    [
        ({"a": LEANING}, True),
        ({"a": FLAT, "b": LEANING}, True),
        ({"a": FLAT}, False),
        ({"a": LEANING, "b": HARMED}, False),
        ({"a": (IMPROVE | {"better": "lower"}, *LEANING[1:])}, False),
        ({"a": (IMPROVE | {"min": 0.9}, *LEANING[1:])}, False),
    ],
)
def test_a_promising_block_says_to_keep_building_and_never_to_close(metrics, promising):
    found = judge_metrics(metrics)
    advice = " ".join(reason.advice for reason in found.reasons)
    assert "no-improvement" in list_codes(found)
    assert is_promising(found.metrics, found.reasons) == promising == ("Keep building" in advice)
    assert not (promising and "close" in advice)


def test_the_gate_says_promising_in_every_view(repo, gate):
    commit_base(repo)
    ran = gate(system("0.51 if i == 0 else 0.5"))
    assert (ran.code, ran.json["promising"]) == (1, True)
    for view in ("comment.md", "report.html"):
        assert "Keep building on this branch" in (ran.folder / view).read_text()


def test_a_weak_pass_says_so_beside_its_headline(repo, gate):
    commit_base(repo, system("0.500004"))
    ran = gate(system("0.500005"))
    assert ran.json["promising"] is False
    for view in ("comment.md", "report.html"):
        text = (ran.folder / view).read_text()
        assert re.search(r"from 0\.500004 to 0\.500005\. .*Caution: .*self-reported, no holdout\.", text)


def test_a_narrow_interval_is_not_rounded_onto_its_difference():
    (reason,) = judge_one_metric(HOLD, steady(3, 3), [[1.98] * 2, [2] * 2, [2.02] * 2]).reasons
    assert "-1 (-1.03 to -0.966)" in reason.message


def test_one_wild_case_does_not_hide_that_the_others_got_worse():
    base, candidate = np.random.default_rng(3).normal(1, 0.01, (2, 3, 20))
    candidate -= 0.5
    candidate[1, 0] = -600
    (row,) = judge_one_metric({"goal": "watch"}, base, candidate).metrics
    assert (row.cases_better, row.cases_worse) == (0, 19)


def test_a_gain_that_only_the_mean_shows_is_not_put_beside_zero_better():
    base, candidate = np.random.default_rng(4).normal(0.5, 0.1, (2, 3, 400))
    (row,) = judge_one_metric(IMPROVE, base, candidate + 0.04).metrics
    assert row.outcome == "improved"
    assert describe_moves(row) == "the mean moved, though no single case did beyond noise"


@pytest.mark.parametrize(("gain", "is_explained"), [(0.04, True), (0, False), (1, False)])
def test_the_suites_line_says_when_only_the_mean_moved(gain, is_explained):
    base, candidate = np.random.default_rng(4).normal(0.5, 0.1, (2, 3, 400))
    found = judge_one_metric(IMPROVE, base, candidate + gain)
    shown = terminal.render(gated(suites=found.suites, metrics=found.metrics))
    (line,) = [line for line in shown.splitlines() if "Suite" in line]
    assert ("moved, though no single case did beyond noise" in line) == is_explained
    assert (" better, " in line) != is_explained
