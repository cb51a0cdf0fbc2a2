"""Predicts what the gate's rule can detect, given the noise in some passes of the base, and a real change."""

import bisect
import math
from dataclasses import dataclass, replace

import numpy as np
from scipy.special import ndtri

from gatebot.calibration.seeds import SeedEffect, measure_seed_effect
from gatebot.judge.interval import Labels, Scores, Spread
from gatebot.judge.metric_trial import convert_to_gain
from gatebot.judge.pairing import RELATIVE_TOLERANCE, find_typical_size
from gatebot.judge.rule import Question, apply_rule
from gatebot.judge.schedule import schedule_looks
from gatebot.judge.slices import MEAN_SHARE
from gatebot.model.metrics import Claim, Metric

POWER = 0.8  # the chance of finding the smallest gain
PAIRED_POWER = 0.9  # at the last look alone. Giving up and estimating the noise bring it down to POWER
SAFETY = 0.99  # the chance that a change which does nothing holds
LEAST_MARGIN = 1.5  # times the run noise
ROUNDING = 1e-9  # more than the floating-point error in a mean of zeros and ones


@dataclass(frozen=True)
class SmallestGain:
    """What it takes to be called improved, on this many cases and rounds."""

    cases: int
    rounds: int
    gain: float  # found with POWER
    # The fewest cases, or clusters, that must get better with none worse. None if no number will do.
    wins: int | None
    attainable: bool
    clusters: int | None  # how many there are, if the suite has them
    is_lower_bound: bool  # no real change showed how unevenly a gain falls on the cases


@dataclass(frozen=True)
class Measurements:
    """All that a calibration measured of one metric. Scores are indexed [pass, case]."""

    ids: list[str]
    scores: Scores  # of passes that each had their own seed
    clusters: Labels | None = None
    fixed_seed: Scores | None = None  # of passes that shared one
    change: Scores | None = None  # the differences that a real change made


class NoiseForecast:
    """What the rule would see on other numbers of cases and rounds.

    Where a method takes a `band`, that is the band rule's threshold, and None means the paired rule.
    """

    def __init__(self, metric: Metric, measured: Measurements) -> None:
        self._metric = metric
        self._measured = measured
        scores = measured.scores
        self._scores = self._rescale(scores)
        self._tolerance = RELATIVE_TOLERANCE
        if metric.scale == "linear":
            self._tolerance *= find_typical_size(scores)
        deviations = self._scores - self._scores.mean(axis=0)
        # The difference of two passes has twice the variance of one.
        self._spread = Spread.of(math.sqrt(2) * deviations, measured.clusters)
        self._binary = metric.scale == "linear" and bool(np.isin(scores, (0, 1)).all())
        best_binary_score = 1 if metric.better == "higher" else 0
        self._improvable = scores != best_binary_score
        self.noisy = self._spread.run_noise > self._tolerance

    def measure_seed_effect(self, alpha: float) -> SeedEffect | None:
        """Return what the seed alone does, as the metric's settings state it. None if it shows no effect."""
        if not self.noisy or self._measured.fixed_seed is None:
            return None
        effect = measure_seed_effect(
            self._scores, self._rescale(self._measured.fixed_seed), alpha, self._tolerance
        )
        if not effect or effect.sd <= self._tolerance:
            return None
        return SeedEffect(self.convert_to_setting(effect.sd), self.convert_to_setting(effect.luck))

    def list_varying_cases(self) -> list[int]:
        """Return the positions of the cases whose score moves between passes, the most variable first."""
        sd = self._scores.std(axis=0, ddof=1)
        return [int(case) for case in np.argsort(-sd, kind="stable") if sd[case] > self._tolerance]

    def compute_margin(self, cases: int, rounds: int, alpha: float, band: float | None = None) -> float:
        """Return the smallest margin at which a change that does nothing holds, with the chance SAFETY."""
        if not self.noisy:
            return 0.0
        least = LEAST_MARGIN * self._spread.with_cases(cases).run_noise
        spread = self._spread.with_cases(cases).with_rounds(rounds)
        needed = self._compute_half_width(spread, alpha, self._metric.claim or "panel", band)
        needed += float(ndtri(SAFETY)) * spread.run_noise / math.sqrt(rounds)
        return self.convert_to_setting(-max(least, needed))

    def compute_smallest_gain(
        self, cases: int, rounds: int, alpha: float, claim: Claim | None, band: float | None = None
    ) -> SmallestGain:
        """Return the smallest gain that the rule finds with the chance POWER, and whether there is room for it."""
        claim = (claim or "general") if band is None else "panel"
        if self._metric.each:
            alpha *= MEAN_SHARE
        case_error = self._estimate_case_error(cases) if claim == "general" else 0.0
        spread = self._spread.with_cases(cases).with_rounds(rounds)
        spread = replace(spread, between_cases=math.hypot(spread.between_cases, case_error))
        run_power = PAIRED_POWER if band is None else POWER
        bad_luck = math.hypot(
            ndtri(run_power) * spread.run_noise / math.sqrt(rounds), ndtri(POWER) * case_error
        )
        gain = convert_to_gain(self._metric.min_gain or 0.0, self._metric)
        if self.noisy or case_error > self._tolerance:
            gain += self._compute_half_width(spread, alpha, claim, band) + bad_luck

        clusters = self._count_clusters(cases)
        wins = _count_fewest_wins(clusters or cases, alpha, claim)
        attainable = wins is not None
        if wins and self._binary:
            if not self.noisy:
                gain = max(gain, wins / cases)
            attainable = self._has_room(cases, wins, gain)
        is_lower_bound = claim == "general" and self._measured.change is None
        return SmallestGain(
            cases, rounds, self.convert_to_setting(gain), wins, attainable, clusters, is_lower_bound
        )

    def convert_to_setting(self, gain: float) -> float:
        """Return the size of a gain, or of a loss if negative, as the metric's settings state it."""
        if self._metric.scale == "linear":
            return abs(gain)
        log_ratio = gain if self._metric.better == "higher" else -gain
        return abs(math.expm1(log_ratio))

    def _rescale(self, scores: Scores) -> Scores:
        return np.log(scores) if self._metric.scale == "log" else scores

    def _count_clusters(self, cases: int) -> int | None:
        """Return how many clusters that many cases like these would make, or None if there are no clusters."""
        labels = self._measured.clusters
        if labels is None:
            return None
        return max(1, round(cases * (int(labels.max()) + 1) / len(labels)))

    def _estimate_case_error(self, cases: int) -> float:
        """Return the standard error that the choice of that many cases would give the real change, noise aside."""
        if self._measured.change is None:
            return 0.0
        spread = Spread.of(self._measured.change, self._measured.clusters)
        variance = max(0.0, spread.between_cases**2 - spread.within_cases**2 / spread.rounds)
        return math.sqrt(variance * spread.cases / cases)

    def _has_room(self, cases: int, wins: int, gain: float) -> bool:
        """Return whether binary scores can improve by that much. A case that always passes has nothing to gain."""
        improvable_cases = math.ceil(self._improvable.any(axis=0).mean() * cases - ROUNDING)
        largest_gain = float(self._improvable.mean())
        return wins <= improvable_cases and gain <= largest_gain + ROUNDING

    def _compute_half_width(self, spread: Spread, alpha: float, claim: Claim, band: float | None) -> float:
        """Return the half-width at the last look. A run without noise has only one, which spends all of alpha."""
        if band is not None:
            return band
        share = schedule_looks(spread.rounds)[spread.rounds] if self.noisy else 1.0
        return spread.half_width(alpha * share, claim)


def _count_fewest_wins(cases: int, alpha: float, claim: Claim) -> int | None:
    """Return the fewest cases that must get better for the rule to say "improved", if any number will do."""
    if claim == "general" and cases < 2:
        return None
    question = Question("improve", claim, 0, alpha, schedule_looks(1))

    def is_enough(wins: int) -> bool:
        differences = np.zeros((1, cases))
        differences[0, :wins] = 1
        return apply_rule(question, differences, RELATIVE_TOLERANCE).outcome == "improved"

    wins = bisect.bisect_left(range(cases + 1), True, key=is_enough)
    return wins if wins <= cases else None
