"""Collect one metric's evidence, round by round, and apply the rule to it."""

import math
from typing import NamedTuple

import numpy as np

from gatebot.judge.interval import Scores
from gatebot.judge.pairing import PairedRound
from gatebot.judge.rule import Question, Reading, apply_rule
from gatebot.judge.terms import Terms
from gatebot.model.metrics import Claim, Goal, Metric

RELATIVE_TOLERANCE = 1e-9  # a smaller difference, relative to the scores, is rounding error


class CaseMeans(NamedTuple):
    """Each case's mean over some rounds."""

    base: Scores
    candidate: Scores
    difference: Scores  # oriented so that higher is better


class MetricTrial:
    """The sequential test of one metric.

    Each of several targets is asked two questions: whether it improved, and whether it held. Each question is settled
    by itself, and later rounds never change a settled answer. `targets` counts the gate's metrics that may improve.
    """

    def __init__(self, terms: Terms, name: str, targets: int) -> None:
        self.terms = terms
        self.name = name
        self.label = f"{terms.suite}/{name}"
        self.settings = terms.metrics[name]
        self.ids: list[str] = []  # the cases that it applies to
        self.self_reported = terms.grading == "self-reported"
        self.rounds: list[PairedRound] = []
        self._alphas = _allocate_alpha(terms, self.settings.goal, targets)
        self._settled: dict[Goal, Reading] = {}

    def add(self, paired: PairedRound) -> None:
        """Take the next round, and settle each question that it answers."""
        self.rounds.append(paired)
        if len(self.rounds) < min(self.terms.looks):
            return
        for goal in self._alphas:
            if goal == "watch" or goal in self._settled:
                continue
            reading = self.read(goal)
            if reading.passed is not None:
                self._settled[goal] = reading

    def passed(self, goal: Goal) -> bool | None:
        """Return whether the metric met `goal`, or None while that is not settled."""
        return self._settled[goal].passed if goal in self._settled else None

    def read(self, goal: Goal) -> Reading:
        """Return the reading that settled `goal`, or else that of the rounds so far."""
        if goal in self._settled:
            return self._settled[goal]
        return apply_rule(self._build_question(goal), self._stack_differences(), self.compute_tolerance())

    def compute_tolerance(self) -> float:
        """Return the largest difference that counts as zero."""
        if self.settings.scale == "log":
            return RELATIVE_TOLERANCE  # differences of logarithms are relative already
        return RELATIVE_TOLERANCE * float(np.mean([paired.size for paired in self.rounds]))

    def average_by_case(self, rounds: int) -> CaseMeans:
        """Return each case's means over the first `rounds` rounds."""
        scores = [(paired.base, paired.candidate, paired.difference) for paired in self.rounds[:rounds]]
        return CaseMeans(*np.mean(scores, axis=0))

    def average_candidate(self) -> float:
        """Return the candidate's mean over all cases and rounds."""
        return float(np.mean([paired.candidate for paired in self.rounds]))

    def is_binary(self) -> bool:
        """Return whether every case was a plain win, loss or tie, and the same one in every round."""
        differences = self._stack_differences()
        is_plain = np.isin(differences, (-1, 0, 1)).all()
        is_repeated = (differences == differences[0]).all()
        return bool(is_plain and is_repeated)

    def is_within_bounds(self) -> bool:
        """Return whether the candidate's mean respects `min` and `max`."""
        low = self.settings.min
        high = self.settings.max
        if low is None and high is None:
            return True
        mean = self.average_candidate()
        slack = RELATIVE_TOLERANCE * abs(mean)
        meets_minimum = low is None or mean >= low - slack
        meets_maximum = high is None or mean <= high + slack
        return meets_minimum and meets_maximum

    def choose_claim(self, goal: Goal, cases: int) -> Claim:
        """Return what the interval speaks of: these cases ("panel"), or cases like them ("general")."""
        if self.terms.bands:
            return "panel"  # a band was calibrated on these cases alone
        if goal == "watch" and cases == 1:
            return "panel"  # a general claim would be refused, and what is only shown must not stop a run
        if self.settings.claim:
            return self.settings.claim
        return "panel" if goal == "hold" else "general"

    def _stack_differences(self) -> Scores:
        return np.array([paired.difference for paired in self.rounds])

    def _build_question(self, goal: Goal) -> Question:
        return Question(
            goal=goal,
            claim=self.choose_claim(goal, cases=len(self.rounds[0].base)),
            margin=_convert_margin(self.settings),
            alpha=self._alphas[goal],
            looks=self.terms.looks,
            lenient=self.settings.inconclusive == "pass",
            band=self.terms.bands.widths[self.name] if self.terms.bands else None,
        )


def _allocate_alpha(terms: Terms, goal: Goal, targets: int) -> dict[Goal, float]:
    """Return the questions that a metric with this goal is asked, each with its alpha.

    A gain in any target, on any attempt, is enough to merge, so they divide alpha among them (Bonferroni).
    Every metric that must hold has to pass, so each gets the whole of alpha (an intersection-union test).
    """
    if goal != "improve":
        return {goal: terms.alpha}
    alphas: dict[Goal, float] = {"improve": terms.alpha / terms.attempts / max(1, targets)}
    if targets > 1:
        alphas["hold"] = terms.alpha
    return alphas


def _convert_margin(metric: Metric) -> float:
    """Return the margin in the unit of the differences. On the log scale, the user gives it as a fraction."""
    margin = metric.margin or 0.0
    if metric.scale == "linear":
        return margin
    if metric.better == "higher":
        return -math.log1p(-margin)  # the score may fall to 1 - margin times the base's
    return math.log1p(margin)  # it may rise to 1 + margin times the base's
