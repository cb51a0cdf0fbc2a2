"""The advice, compared with what the judge then does."""

import numpy as np
import pytest

from gatebot.calibration.advice import advise
from gatebot.calibration.noise_forecast import Measurements
from gatebot.judge.rule import Question, apply_rule
from gatebot.judge.schedule import schedule_looks
from gatebot.model.parse import parse_config
from tests.support.project import config


def advice_on(scores, holdout=None, clusters=None, change=None, **settings):
    parsed = parse_config(config(**{"rounds": 10} | settings))
    suite, ids = parsed.suites["main"], [f"q{i}" for i in range(scores.shape[1])]
    return advise(
        parsed, suite, suite.metrics["accuracy"], Measurements(ids, scores, clusters, change=change), holdout
    )


def passes(question, differences):
    readings = (apply_rule(question, differences[:t], 0) for t in range(3, len(differences) + 1))
    return next(reading.passed for reading in readings if reading.passed is not None)


@pytest.mark.parametrize("run_sd", [0, 0.04])
def test_the_judge_finds_the_smallest_gain_and_holds_at_the_margin(run_sd):
    random = np.random.default_rng(1)

    def scores(rounds):
        return 0.5 + random.normal(0, 0.05, (rounds, 30)) + random.normal(0, run_sd, (rounds, 1))

    advice = advice_on(scores(500))
    empty = [scores(10) - scores(10) for _ in range(300)]
    improve, hold = (
        Question("improve", "general", 0, 0.05, schedule_looks(10)),
        Question("hold", "panel", advice.margin, 0.05, schedule_looks(10)),
    )
    assert 0.75 < np.mean([passes(improve, each + advice.screening.gain) for each in empty]) < 0.92
    assert np.mean([passes(hold, each) for each in empty]) > 0.96


def test_a_deterministic_binary_suite_needs_the_wins_of_the_sign_test():
    scores = np.tile([0.0, 1.0], (3, 20))
    advice = advice_on(scores, holdout=40, rounds=1)
    assert (advice.noisy, advice.margin, advice.flakiest) == (False, 0, [])
    assert (advice.screening.wins, advice.screening.gain) == (5, 5 / 40)
    assert (advice.confirmation.wins, advice.confirmation.attainable) == (9, True)
    assert not advice_on(scores, holdout=6, rounds=1).confirmation.attainable
    assert not advice_on(np.ones((3, 40)), rounds=1).screening.attainable


def test_the_log_scale_is_advised_in_fractions_whatever_the_unit():
    scores = np.exp(np.random.default_rng(2).normal(0, 0.1, (10, 5)))
    metrics = {"accuracy": {"goal": "improve", "margin": 0.1, "scale": "log", "better": "lower"}}
    seconds, tiny = (advice_on(scores * unit, metrics=metrics) for unit in (1, 1e-7))
    assert 0.05 < seconds.margin < 0.2 and tiny.margin == pytest.approx(seconds.margin)


@pytest.mark.parametrize("cluster_size", [1, 5])
@pytest.mark.parametrize("noise", [0, 0.05])
def test_the_judge_finds_the_smallest_gain_that_varies_as_a_real_change_did(cluster_size, noise):
    random = np.random.default_rng(3)
    clusters = np.arange(200) // cluster_size

    def differences(rounds):
        uneven = random.normal(0, 0.2, 200)[clusters]
        return uneven + random.normal(0, noise * 2**0.5, (rounds, 200))

    change = differences(3)
    change *= np.hypot(0.2, noise * (2 / 3) ** 0.5) / change.mean(axis=0).std()  # a typical draw
    scores = 0.5 + random.normal(0, noise, (10, 200))
    gain = advice_on(scores, clusters=clusters, change=change).screening.gain
    question = Question("improve", "general", 0, 0.05, schedule_looks(10), clusters=clusters)
    assert 0.7 < np.mean([passes(question, differences(10) + gain) for _ in range(150)]) < 0.92


def test_clusters_count_as_the_wins_and_min_gain_adds_to_the_gain():
    scores = np.full((3, 40), 0.5)
    assert not advice_on(scores, clusters=np.arange(40) // 10, rounds=1).screening.attainable
    metrics = {"accuracy": {"goal": "improve", "margin": 0, "min_gain": 0.02}}
    assert advice_on(scores, metrics=metrics, rounds=1).screening.gain == 0.02
