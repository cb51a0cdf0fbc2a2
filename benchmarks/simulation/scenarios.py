"""Suites whose truth is known. Each draws one experiment: a base, and a candidate with a given gain."""

import csv
from collections import defaultdict
from collections.abc import Callable
from dataclasses import dataclass
from functools import cache
from typing import NamedTuple

import numpy as np
from numpy.random import Generator

from gatebot.judge.interval import Scores
from tests.support.needs import shared

NextRound = Callable[[], tuple[Scores, Scores]]  # one fresh pass of the base, and one of the candidate


class Experiment(NamedTuple):
    """A base and a candidate, which can be run again and again."""

    round: NextRound
    calibration: Callable[[], Scores]  # one pass of the base, on the day that it was calibrated


Draw = Callable[[Generator, float], Experiment]


def build_binary_suite(cases: int) -> Draw:
    """Return a suite in which most cases nearly always pass or nearly always fail, and a few are flaky."""
    return lambda rng, gain: _draw_coin_tosses(rng, rng.beta(0.3, 0.3, cases), gain)


def draw_tau_bench(rng: Generator, gain: float) -> Experiment:
    """Draw passes and failures at the rates that a real agent had on each task."""
    return _draw_coin_tosses(rng, _read_recorded_scores("taubench_airline_success.csv")[0], gain)


def _draw_coin_tosses(rng: Generator, rates: Scores, gain: float) -> Experiment:
    """Draw cases that pass at `rates`. The gain is shared out by how much room each has to improve."""
    better = rates + gain * (1 - rates) / (1 - rates).mean()

    def toss(odds: Scores) -> Scores:
        return (rng.random(len(odds)) < odds).astype(float)

    return Experiment(lambda: (toss(rates), toss(better)), lambda: toss(rates))


@dataclass(frozen=True)
class Continuous:
    """Scores around 0.5. Each of these SDs is drawn anew for every pass."""

    case_sd: float
    run_sd: float = 0  # moves all cases at once
    drift_sd: float = 0  # does too, and stays
    calm_calibration: bool = False  # the last two began after the calibration
    cases: int = 30

    def __call__(self, rng: Generator, gain: float | Scores) -> Experiment:
        drift = 0.0

        def run_calm_pass() -> Scores:
            return rng.normal(0.5, self.case_sd, self.cases)

        def run_noisy_pass() -> Scores:
            nonlocal drift
            drift += rng.normal(0, self.drift_sd)
            return run_calm_pass() + (drift + rng.normal(0, self.run_sd))

        def run_round() -> tuple[Scores, Scores]:
            first = run_noisy_pass()
            second = run_noisy_pass()
            if rng.random() < 0.5:  # the base ran first
                return first, second + gain
            return second, first + gain

        return Experiment(run_round, run_calm_pass if self.calm_calibration else run_noisy_pass)


def draw_trec_swapped(rng: Generator, gain: float) -> Experiment:
    """Draw two real systems. On each topic a coin says which plays the base, so neither arm is better."""
    both = rng.permuted(_pick_two_systems(rng), axis=0)
    return _build_deterministic_experiment(both[0], both[1] + gain)


def draw_trec_centred(rng: Generator, gain: float) -> Experiment:
    """Draw two real systems, shifted to the same mean, on topics drawn with replacement. This keeps their skew."""
    base, candidate = _pick_two_systems(rng)
    topics = rng.integers(len(base), size=len(base))
    return _build_deterministic_experiment(base[topics], candidate[topics] - (candidate - base).mean() + gain)


def _pick_two_systems(rng: Generator) -> Scores:
    return rng.choice(_read_recorded_scores("trec_web2010_ndcg20.csv"), 2, replace=False)


def _build_deterministic_experiment(base: Scores, candidate: Scores) -> Experiment:
    return Experiment(lambda: (base, candidate), lambda: base)


@cache
def _read_recorded_scores(name: str) -> Scores:
    """Return the mean over trials, indexed [system, case]."""
    scores: dict[str, dict[str, list[float]]] = defaultdict(lambda: defaultdict(list))
    with shared(f"scores/{name}").open(newline="") as file:
        for row in csv.DictReader(file):
            scores[row["system"]][row["case"]].append(float(row["score"]))
    return np.array([[np.mean(cases[case]) for case in sorted(cases)] for cases in scores.values()])


class Scenario(NamedTuple):
    """A suite, and the gain that a real candidate has in it."""

    name: str
    draw: Draw
    gain: float
    power: float | None  # in percent, as an independent simulation of the rule found it, if one did
    rounds: int = 10


STEADY = Continuous(0.05)
NOISY = Continuous(0.05, run_sd=0.04)
SCENARIOS = (
    Scenario("15 binary cases", build_binary_suite(15), 0.12, 69),
    Scenario("50 binary cases", build_binary_suite(50), 0.06, 73),
    Scenario("500 binary cases", build_binary_suite(500), 0.02, 79),
    Scenario("Steady runs", STEADY, 0.013, 80),
    Scenario("Noisy runs", NOISY, 0.06, 86),
    Scenario("Stale calibration", Continuous(0.005, run_sd=0.036, calm_calibration=True), 0.05, 83),
    Scenario("Drift", Continuous(0.02, drift_sd=0.02, calm_calibration=True), 0.02, 82),
    Scenario("tau-bench airline", draw_tau_bench, 0.07, 79),
    Scenario("TREC, swapped", draw_trec_swapped, 0.04, None, rounds=1),
    Scenario("TREC, centred", draw_trec_centred, 0.04, None, rounds=1),
)
