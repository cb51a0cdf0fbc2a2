"""Predicts what the gate's rule can detect, given the noise in some passes of the base."""

import bisect
import math
from dataclasses import dataclass

import numpy as np
from scipy.special import ndtri

from gatebot.judge.interval import Scores, Spread
from gatebot.judge.pairing import RELATIVE_TOLERANCE, find_typical_size
from gatebot.judge.rule import Question, apply_rule
from gatebot.judge.schedule import schedule_looks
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
    gain: float  # found with POWER, if every case shared it equally
    wins: int | None  # the fewest cases that must get better, with none worse; None if no number will do
    attainable: bool


class NoiseForecast:
    """What the rule would see of a change that does nothing, on other numbers of cases and rounds.

    `scores` are indexed [pass, case]. Where a method takes a `band`, that is the band rule's threshold, and None
    means the paired rule.
    """

    def __init__(self, metric: Metric, scores: Scores) -> None:
        self._metric = metric
        if metric.scale == "log":
            self._scores = np.log(scores)
            self._tolerance = RELATIVE_TOLERANCE
        else:
            self._scores = scores
            self._tolerance = RELATIVE_TOLERANCE * find_typical_size(scores)
        deviations = self._scores - self._scores.mean(axis=0)
        # The difference of two passes has twice the variance of one.
        self._spread = Spread.of(math.sqrt(2) * deviations)
        self._binary = metric.scale == "linear" and bool(np.isin(scores, (0, 1)).all())
        best_binary_score = 1 if metric.better == "higher" else 0
        self._improvable = scores != best_binary_score
        self.noisy = self._spread.run_noise > self._tolerance

    def list_varying_cases(self) -> list[int]:
        """Return the positions of the cases whose score moves between passes, the most variable first."""
        sd = self._scores.std(axis=0, ddof=1)
        return [int(case) for case in np.argsort(-sd, kind="stable") if sd[case] > self._tolerance]

    def compute_margin(self, cases: int, rounds: int, alpha: float, band: float | None = None) -> float:
        """Return the smallest margin at which a change that does nothing holds, with the chance SAFETY."""
        if not self.noisy:
            return 0.0
        least = LEAST_MARGIN * self._spread.with_cases(cases).run_noise
        needed = self._compute_distance(cases, rounds, alpha, self._metric.claim or "panel", band, SAFETY)
        return self._convert_to_setting(-max(least, needed))

    def compute_smallest_gain(
        self, cases: int, rounds: int, alpha: float, claim: Claim | None, band: float | None = None
    ) -> SmallestGain:
        """Return the smallest gain that the rule finds with the chance POWER, and whether there is room for it."""
        if band is None:
            claim = claim or "general"
            power = PAIRED_POWER
        else:
            claim = "panel"
            power = POWER
        gain = self._compute_distance(cases, rounds, alpha, claim, band, power)
        wins = self._count_fewest_wins(cases, alpha, claim)
        attainable = wins is not None
        if wins and self._binary:
            if not self.noisy:
                gain = max(gain, wins / cases)
            attainable = self._has_room(cases, wins, gain)
        return SmallestGain(cases, rounds, self._convert_to_setting(gain), wins, attainable)

    def _has_room(self, cases: int, wins: int, gain: float) -> bool:
        """Return whether binary scores can improve by that much. A case that always passes has nothing to gain."""
        improvable_cases = math.ceil(self._improvable.any(axis=0).mean() * cases - ROUNDING)
        largest_gain = float(self._improvable.mean())
        return wins <= improvable_cases and gain <= largest_gain + ROUNDING

    def _compute_distance(
        self, cases: int, rounds: int, alpha: float, claim: Claim, band: float | None, chance: float
    ) -> float:
        """Return how far above a bound the truth must be for the last look to show that, with this chance."""
        if not self.noisy:
            return 0.0
        spread = self._spread.with_cases(cases).with_rounds(rounds)
        half_width = (
            spread.half_width(alpha * schedule_looks(rounds)[rounds], claim) if band is None else band
        )
        return half_width + float(ndtri(chance)) * spread.run_noise / math.sqrt(rounds)

    def _count_fewest_wins(self, cases: int, alpha: float, claim: Claim) -> int | None:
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

    def _convert_to_setting(self, gain: float) -> float:
        """Return the size of a gain, or of a loss if negative, as the metric's settings state it."""
        if self._metric.scale == "linear":
            return abs(gain)
        log_ratio = gain if self._metric.better == "higher" else -gain
        return abs(math.expm1(log_ratio))
