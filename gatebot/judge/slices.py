"""Apply the rule to the slices of a metric as well as to its mean, which can hide one slice's loss or gain."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from gatebot.judge.interval import Labels, Scores, Spread
from gatebot.judge.rule import Question, Reading, SliceReading, apply_rule, could_repeat_by_luck, is_futile
from gatebot.judge.signs import compute_sign_flip_p
from gatebot.model.groups import FieldValues
from gatebot.model.metrics import Claim

NO_VALUE = "(none)"  # the slice of the cases that lack the field
MEAN_SHARE = 0.5  # of a target's alpha. Its slices divide the rest


class Slices(NamedTuple):
    """A metric's cases, grouped by the values of one field."""

    positions: dict[str, list[int]]  # by value: where its cases are among the metric's
    are_cases: bool  # each is one case, of which no general claim can be made


def build_slices(ids: Sequence[str], values: FieldValues | None) -> Slices:
    """Return the slices that the values make or, without any, one for each case."""
    positions = defaultdict(list)
    for position, case in enumerate(ids):
        for value in [case] if values is None else values.get(case, [NO_VALUE]):
            positions[value].append(position)
    return Slices(dict(positions), are_cases=values is None)


@dataclass(frozen=True)
class SlicedRounds:
    """A metric's differences so far, to be read slice by slice."""

    slices: Slices
    differences: Scores
    tolerance: float

    def apply_rule(self, question: Question, guard: Question, has_passed: bool) -> Reading:
        """Return what the mean and the slices show together. `guard` asks the same metric only to hold."""
        held = apply_rule(guard, self.differences, self.tolerance, has_passed)
        if question.goal == "improve":
            reading = self._read_target(question, held, has_passed)
        else:
            reading = apply_rule(question, self.differences, self.tolerance, has_passed)
        if not reading.may_pass and reading.passed is None:
            return reading

        reading = replace(reading, lost=self.find_losses(held))
        if question.goal == "watch":
            return reading
        if reading.lost:
            return replace(reading, passed=False)
        # A few rounds cannot show the loss of one slice among many, so a pass waits while any looks that bad.
        if reading.passed and not reading.is_last and any(self._measure_below(guard, -guard.margin)):
            return replace(reading, passed=None)
        return reading

    def find_losses(self, held: Reading) -> list[SliceReading]:
        """Return the slices that are shown to have lost more than the margin, by Holm's method. The worst is first."""
        guard = held.question
        suspects = dict(self._measure_below(guard, -guard.margin))
        lost: list[SliceReading] = []
        while suspects:
            alpha = held.alpha / (len(self.slices.positions) - len(lost))
            readings = [self.read_loss(value, spread, alpha, held) for value, spread in suspects.items()]
            shown = [reading for reading in readings if reading]
            if not shown:
                break
            lost += shown
            for reading in shown:
                del suspects[reading.value]
        return sorted(lost, key=lambda reading: reading.mean)

    def read_loss(self, value: str, spread: Spread, alpha: float, held: Reading) -> SliceReading | None:
        """Return a slice's interval if it lies below the margin."""
        claim = held.question.claim if spread.clusters > 1 else "panel"
        reading = self._read(value, spread, alpha, claim, held)
        if reading and reading.mean + reading.half_width < -held.question.margin - self.tolerance:
            return reading
        return None

    def measure(self, value: str, question: Question) -> Spread:
        """Return the spread of one slice's differences."""
        return Spread.of(*self._select(value, question))

    def _read_target(self, question: Question, held: Reading, has_passed: bool) -> Reading:
        """Return whether the mean gained, or else whether a slice did while the mean held and did not fall."""
        mean_question = replace(question, alpha=question.alpha * MEAN_SHARE)
        reading = apply_rule(mean_question, self.differences, self.tolerance, has_passed)
        if reading.passed:
            return reading
        mean_holds = held.outcome in ("improved", "held") and held.spread.mean >= -self.tolerance
        if reading.may_pass and mean_holds:
            gained = self._find_gains(reading)
            if gained:
                # The interval for a gain is wider than the guard's, and may reach past the margin.
                return replace(reading, outcome="held", passed=True, gained=gained)
        has_given_up = reading.passed is False and not reading.is_last and reading.outcome != "regressed"
        if has_given_up and self._has_promising_slice(question):
            return replace(reading, passed=None)
        return reading

    def _find_gains(self, mean: Reading) -> list[SliceReading]:
        """Return the slices that are shown to have gained, the best first."""
        question = mean.question
        share = (1 - MEAN_SHARE) / MEAN_SHARE / len(self.slices.positions)  # of the mean's alpha
        claim = "panel" if self.slices.are_cases else question.claim
        gained = []
        for value, spread in self._measure_above(question, question.min_gain):
            reading = self._read(value, spread, mean.alpha * share, claim, mean)
            if not reading or reading.mean - reading.half_width <= question.min_gain + self.tolerance:
                continue
            if claim == "general":
                sign_p = compute_sign_flip_p(*self._select(value, question), self.tolerance)
                if sign_p > question.alpha * share:
                    continue
            gained.append(reading)
        return sorted(gained, key=lambda reading: -reading.mean)

    def _has_promising_slice(self, question: Question) -> bool:
        spreads = (spread for _, spread in self._measure_above(question, question.min_gain))
        return any(not is_futile(question, spread, self.tolerance) for spread in spreads)

    def _read(
        self, value: str, spread: Spread, alpha: float, claim: Claim, whole: Reading
    ) -> SliceReading | None:
        """Return a slice's interval, or None if its lack of noise may be luck: a flaky case can repeat itself."""
        positions = self.slices.positions[value]
        if spread.run_noise <= self.tolerance < whole.spread.run_noise:
            moved = int((np.abs(self.differences[0, positions]) > self.tolerance).sum())
            if could_repeat_by_luck(spread.rounds * moved, alpha):
                return None
        return SliceReading(value, positions, spread.mean, spread.half_width(alpha, claim))

    def _measure_below(self, question: Question, bar: float) -> Iterator[tuple[str, Spread]]:
        for value, mean in self._average_slices():
            if mean < bar - self.tolerance:
                yield value, self.measure(value, question)

    def _measure_above(self, question: Question, bar: float) -> Iterator[tuple[str, Spread]]:
        for value, mean in self._average_slices():
            if mean > bar + self.tolerance:
                yield value, self.measure(value, question)

    def _average_slices(self) -> Iterator[tuple[str, float]]:
        case_means = self.differences.mean(axis=0).tolist()
        for value, positions in self.slices.positions.items():
            yield value, sum(case_means[position] for position in positions) / len(positions)

    def _select(self, value: str, question: Question) -> tuple[Scores, Labels | None]:
        """Return a slice's differences, and its clusters numbered afresh."""
        positions = self.slices.positions[value]
        if question.clusters is None:
            return self.differences[:, positions], None
        _, clusters = np.unique(question.clusters[positions], return_inverse=True)
        return self.differences[:, positions], clusters
