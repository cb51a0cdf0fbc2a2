"""Suites whose truth is known. Each draws one experiment: a base, and a candidate with a given gain."""

import csv
import math
from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cache
from typing import NamedTuple

import numpy as np
from numpy.random import Generator

from gatebot.judge.interval import Scores
from gatebot.model.metrics import Metric
from gatebot.model.rule_version import CURRENT_RULE, RuleVersion
from tests.support.needs import shared

NextRound = Callable[[], tuple[Scores, Scores]]  # one fresh pass of the base, and one of the candidate

SCORE = Metric(goal="improve", margin=0)
GROUP = "group"  # the field that `cluster` or `each` names
SEED_SD = 0.01


class Settings(NamedTuple):
    """How a suite is configured."""

    metric: Metric = SCORE
    rounds: int | None = None  # by default, the rule's own
    cluster: str | None = None
    groups: Sequence[int] = ()  # each case's value of GROUP
    rule: RuleVersion = CURRENT_RULE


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
    return Experiment(lambda: (_toss(rng, rates), _toss(rng, better)), lambda: _toss(rng, rates))


def _toss(rng: Generator, odds: Scores) -> Scores:
    return (rng.random(len(odds)) < odds).astype(float)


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


def build_clustered_suite(groups: Sequence[int], correlation: float) -> Draw:
    """Return a deterministic suite in which a change moves the cases of a cluster alike, by a draw of SD 0.1."""

    def draw(rng: Generator, gain: float) -> Experiment:
        shared_part = rng.normal(0, math.sqrt(correlation), max(groups) + 1)[groups]
        own_part = rng.normal(0, math.sqrt(1 - correlation), len(groups))
        base = np.full(len(groups), 0.5)
        return _build_deterministic_experiment(base, base + 0.1 * (shared_part + own_part) + gain)

    return draw


def build_sparse_suite(tosses: int, flicker: float) -> Draw:
    """Return 100 cases scored 0 or 100. A change wins or loses a few by a coin toss, and `gain` more for real."""

    def draw(rng: Generator, gain: float) -> Experiment:
        base = np.repeat([0.0, 100.0], 50)
        base[:tosses] = rng.choice([0, 100], tosses)
        candidate = base.copy()
        candidate[:tosses] = 100 - base[:tosses]
        candidate[tosses : tosses + int(gain)] = 100

        def run(scores: Scores) -> Scores:
            return np.where(rng.random(len(scores)) < flicker, 100 - scores, scores)

        return Experiment(lambda: (run(base), run(candidate)), lambda: run(base))

    return draw


def draw_gain_in_one_slice(rng: Generator, gain: float) -> Experiment:
    """Draw steady runs of five slices, of which only the first gains."""
    return Continuous(0.05, cases=len(SLICES))(rng, np.where(np.equal(SLICES, 0), gain, 0))


def draw_hidden_loss(rng: Generator, gain: float) -> Experiment:
    """Draw flaky cases that pass more often in four slices. Without `gain`, the fifth falls from 0.9 to 0.1."""
    is_first = np.equal(SLICES, 0)
    base = np.where(is_first, 0.9, 0.5)
    candidate = np.where(is_first, 0.9 if gain else 0.1, 0.85)
    return Experiment(lambda: (_toss(rng, base), _toss(rng, candidate)), lambda: _toss(rng, base))


def draw_other_seed(rng: Generator, gain: float) -> Experiment:
    """Draw one score of two training runs. Each arm's own seed moves it for good, and by more than run noise does."""
    base, candidate = rng.normal(0.5, SEED_SD, 2)

    def run(score: float) -> Scores:
        return rng.normal(score, SEED_SD / 5, 1)

    return Experiment(lambda: (run(base), run(candidate + gain)), lambda: run(base))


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
    power: float | None = None  # in percent, as an independent simulation of rule 1 found it, if one did
    settings: Settings = Settings()


def _build_clustered_scenario(name: str, sizes: list[int], correlation: float, gain: float) -> Scenario:
    groups = np.repeat(np.arange(len(sizes)), sizes).tolist()
    settings = Settings(rounds=1, cluster=GROUP, groups=groups)
    return Scenario(name, build_clustered_suite(groups, correlation), gain, settings=settings)


DEFAULTS = Settings()
ONE_ROUND = Settings(rounds=1)
SLICES = np.repeat(np.arange(5), 10).tolist()
SLICED = Settings(SCORE.replace(each=GROUP, margin=0.05), groups=SLICES)
SEEDED = Settings(SCORE.replace(claim="panel", min_gain=2 * math.sqrt(2) * SEED_SD))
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
    Scenario("TREC, swapped", draw_trec_swapped, 0.04, settings=ONE_ROUND),
    Scenario("TREC, centred", draw_trec_centred, 0.04, settings=ONE_ROUND),
    _build_clustered_scenario("40 clusters of 5", [5] * 40, 0.5, 0.035),
    _build_clustered_scenario("10 clusters of 20", [20] * 10, 0.8, 0.08),
    _build_clustered_scenario("Uneven clusters", [60, 30, 20, 10, 10] + [5] * 10 + [2] * 10, 0.5, 0.08),
    Scenario("Sparse", build_sparse_suite(tosses=3, flicker=0), 8, settings=ONE_ROUND),
    Scenario("Sparse and flaky", build_sparse_suite(tosses=4, flicker=0.002), 10),
    Scenario("Gain in one slice", draw_gain_in_one_slice, 0.04, settings=SLICED),
    Scenario("Loss in one slice", draw_hidden_loss, 0.35, settings=SLICED),
    Scenario("Only the seed", draw_other_seed, 0.045, settings=SEEDED),
)
