"""Apply gatebot's own judge, and the rules that teams use in its place."""

import math
from typing import NamedTuple

import numpy as np
from scipy.special import stdtrit

from benchmarks.simulation.scenarios import DEFAULTS, GROUP, Experiment, NextRound, Settings
from gatebot.judge.metric_trial import MetricTrial
from gatebot.judge.pairing import pair_scores
from gatebot.judge.schedule import CONFIRMATION_LINE, SCREENING_LINE, schedule_looks
from gatebot.judge.terms import Terms
from gatebot.model.rule_version import CONFIRMATION_ROUNDS, SCREENING_ROUNDS

ALPHA = 0.05
CALIBRATION_PASSES = 3
GATEBOT = "gatebot"
TWO_SD = "2 SD"


class Decision(NamedTuple):
    accepted: bool
    rounds: int


def run_judge(next_round: NextRound, settings: Settings = DEFAULTS, attempts: int | None = None) -> Decision:
    """Return what `run_trial` decides, and after how many rounds."""
    trial = run_trial(next_round, settings, attempts)
    return Decision(bool(trial.passed("improve")), len(trial.rounds))


def run_trial(
    next_round: NextRound, settings: Settings = DEFAULTS, attempts: int | None = None
) -> MetricTrial:
    """Run rounds until the judge decides. With `attempts`, it is a confirmation under that budget.

    With one metric and no errored case this is all that `Trial` does, in a quarter of its time.
    """
    default_rounds = CONFIRMATION_ROUNDS if attempts else SCREENING_ROUNDS
    terms = Terms(
        suite="main",
        metrics={"score": settings.metric},
        ids=None,
        looks=schedule_looks(settings.rounds or default_rounds[settings.rule], settings.rule),
        alpha=ALPHA,
        max_errors=0,
        grading="base",
        attempts=attempts or 1,
        cluster=settings.cluster,
        give_up=CONFIRMATION_LINE if attempts else SCREENING_LINE,
        rule=settings.rule,
    )
    trial = MetricTrial(terms, "score", targets=1)
    if settings.groups:
        values = {str(case): [str(group)] for case, group in enumerate(settings.groups)}
        trial.set_cases(list(values), {GROUP: values})
    while trial.passed("improve") is None:
        base, candidate = next_round()
        trial.add(pair_scores(base, candidate, settings.metric, settings.rule))
    return trial


def calibrate_band(experiment: Experiment) -> float:
    """Return twice the SD of the means of a few calibration passes."""
    means = [experiment.calibration().mean() for _ in range(CALIBRATION_PASSES)]
    return 2 * float(np.std(means, ddof=1))


def apply_rival_rules(experiment: Experiment) -> dict[str, bool]:
    """Return whether each rival rule accepts, given the one round that it is commonly given."""
    band = calibrate_band(experiment)
    base, candidate = experiment.round()
    differences = candidate - base
    cases = len(base)
    gain = float(differences.mean())
    t_test_bar = math.inf
    if cases > 1:
        t_test_bar = stdtrit(cases - 1, 1 - ALPHA) * differences.std(ddof=1) / math.sqrt(cases)
    return {
        TWO_SD: gain > band,
        "Candidate ≥ base": gain >= 0,
        "5% threshold": gain > 0.05 * base.mean(),
        "t-test over cases": gain > t_test_bar,
    }
