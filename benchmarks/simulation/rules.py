"""Apply gatebot's own judge, and the rules that teams use in its place."""

import math
from typing import NamedTuple

import numpy as np
from scipy.special import stdtrit

from benchmarks.simulation.scenarios import Experiment, NextRound
from gatebot.judge.metric_trial import MetricTrial
from gatebot.judge.pairing import pair_scores
from gatebot.judge.schedule import schedule_looks
from gatebot.judge.terms import Terms
from gatebot.model.metrics import Metric

ALPHA = 0.05
CALIBRATION_PASSES = 3
GATEBOT = "gatebot"
TWO_SD = "2 SD"
SCORE = Metric(goal="improve", margin=0)


class Decision(NamedTuple):
    accepted: bool
    rounds: int


def run_judge(next_round: NextRound, rounds: int = 10, attempts: int = 1) -> Decision:
    """Run rounds until the judge decides.

    With one metric and no errored case this is all that `Trial` does, in a quarter of its time.
    """
    terms = Terms("main", {"score": SCORE}, None, schedule_looks(rounds), ALPHA, 0, "base", attempts=attempts)
    trial = MetricTrial(terms, "score", targets=1)
    while (passed := trial.passed("improve")) is None:
        base, candidate = next_round()
        trial.add(pair_scores(base, candidate, SCORE))
    return Decision(passed, len(trial.rounds))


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
    t_test_bar = stdtrit(cases - 1, 1 - ALPHA) * differences.std(ddof=1) / math.sqrt(cases)
    return {
        TWO_SD: gain > band,
        "Candidate ≥ base": gain >= 0,
        "5% threshold": gain > 0.05 * base.mean(),
        "t-test over cases": gain > t_test_bar,
    }
