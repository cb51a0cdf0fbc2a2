"""gatebot's own judge, and the rules that teams use in its place."""

import math
from typing import NamedTuple

import numpy as np
from scipy.special import stdtrit

from benchmarks.simulation.scenarios import Experiment, Round
from gatebot.judge.metric import MetricTrial
from gatebot.judge.pairing import pair_scores
from gatebot.judge.rule import looks
from gatebot.judge.terms import Terms
from gatebot.model.metrics import Metric

ALPHA, CALIBRATION_PASSES = 0.05, 3
GATEBOT, TWO_SD = "gatebot", "2 SD"
SCORE = Metric(goal="improve", margin=0)


class Decision(NamedTuple):
    accepted: bool
    rounds: int


def judged(next_round: Round, rounds: int = 10, attempts: int = 1) -> Decision:
    """With one metric and no errored case this is all that `Trial` does, in a quarter of its time."""
    terms = Terms("main", {"score": SCORE}, None, looks(rounds), ALPHA, 0, "base", attempts=attempts)
    trial = MetricTrial(terms, "score", targets=1)
    while (passed := trial.passed("improve")) is None:
        trial.add(pair_scores(*next_round(), SCORE))
    return Decision(passed, len(trial.rounds))


def accept_delta(experiment: Experiment) -> float:
    return 2 * float(np.std([experiment.calibration().mean() for _ in range(CALIBRATION_PASSES)], ddof=1))


def rivals(experiment: Experiment) -> dict[str, bool]:
    """Whether each accepts, given the one round that it is commonly given."""
    band = accept_delta(experiment)
    base, candidate = experiment.round()
    differences, cases = candidate - base, len(base)
    gain = float(differences.mean())
    return {
        TWO_SD: gain > band,
        "Candidate ≥ base": gain >= 0,
        "5% threshold": gain > 0.05 * base.mean(),
        "t-test over cases": gain
        > stdtrit(cases - 1, 1 - ALPHA) * differences.std(ddof=1) / math.sqrt(cases),
    }
