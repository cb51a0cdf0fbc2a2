"""Collect one metric's evidence, round by round, and apply the rule to it."""

import math
from collections.abc import Mapping
from dataclasses import replace
from typing import Literal, NamedTuple

import numpy as np

from gatebot.judge.interval import Labels, Scores
from gatebot.judge.pairing import RELATIVE_TOLERANCE, PairedRound, summarise_pair
from gatebot.judge.rule import Question, Reading, apply_rule, leans_to_harm
from gatebot.judge.slices import SlicedRounds, Slices, build_slices
from gatebot.judge.terms import Terms
from gatebot.model.catalog import SAME
from gatebot.model.groups import ID_FIELD, FieldValues, find_clusters
from gatebot.model.metrics import INSTRUCTIONS, TIMINGS, USAGE, Claim, Goal, Metric, Summary
from gatebot.model.results import Pass

STEP_ALPHA = 0.2  # a loop keeps a step that is better with a confidence of 80%
FEWEST_CASES_FOR_ONE_ROUND = 5
COUNT_TOLERANCE = 0.001  # a count of instructions moves a little with addresses and the clock
MAX_EXPONENT = 700  # exp() overflows a little above this


class CaseMeans(NamedTuple):
    """Each case's mean over some rounds."""

    base: Scores
    candidate: Scores
    difference: Scores  # oriented so that higher is better


class MetricTrial:
    """The sequential test of one metric.

    Each of several targets is asked two questions: whether it improved, and whether it held. A failure is final. A pass
    is read again after each round that runs for another metric, and is open again if all the rounds no longer bear it
    out. `targets` counts the gate's metrics that may improve.
    """

    def __init__(self, terms: Terms, name: str, targets: int) -> None:
        self.terms = terms
        self.name = name
        self.label = f"{terms.suite}/{name}"
        self.settings = terms.metrics[name]
        self.ids: list[str] = []  # the cases that it applies to
        self.clusters: Labels | None = None
        self.slices: Slices | None = None
        self.self_reported = terms.grading == "self-reported"
        # What a pass's one figure is, if it has only one. Every case then has that figure as its score.
        self.summary: Summary | Literal["total"] | None = self.settings.summary
        self.is_timing = name in TIMINGS and name not in USAGE  # a suite's own score may have such a name
        self._relative_tolerance = RELATIVE_TOLERANCE
        self.rounds: list[PairedRound] = []
        self._alphas = _allocate_alpha(terms, self.settings.goal, targets)
        self._settled: dict[Goal, Reading] = {}

    def learn_kind(self, base: Pass) -> None:
        """Take from the base's first pass where the scores come from."""
        if base.self_reported:
            self.self_reported = self.name in base.self_reported
        if self.name in base.totals:
            self.summary = "total"
        if self.summary:
            # A calibration takes the claim to advise on from the settings.
            self.settings = self.settings.replace(claim="panel")
        if self.name not in base.measured:
            return
        self.settings = self.settings.as_measured_cost()
        if self.name == INSTRUCTIONS:
            self._relative_tolerance = COUNT_TOLERANCE
        else:
            self.is_timing = True

    def set_cases(self, ids: list[str], groups: Mapping[str, FieldValues]) -> None:
        """Fix the cases that it applies to, and their clusters and slices. `groups` has each field's values."""
        self.ids = ids
        if self.terms.cluster:
            clusters = find_clusters(ids, groups.get(self.terms.cluster, {}))
            numbers = {case: number for number, cluster in enumerate(clusters) for case in cluster}
            self.clusters = np.array([numbers[case] for case in ids])
        each = self.settings.each
        if each and not self.summary:
            self.slices = build_slices(ids, None if each == ID_FIELD else groups.get(each, {}))

    def add(self, paired: PairedRound) -> None:
        """Take the next round, and settle each question that it answers."""
        if self.settings.summary:
            paired = summarise_pair(paired, self.settings, self.terms.rule)
        self.rounds.append(paired)
        for goal in self._alphas:
            if goal == "watch" or self._is_final(goal):
                continue
            reading = self._apply_rule(goal)
            wrong = self._list_wrong_answers(paired)
            if wrong:  # no later round could bring the mean back to its minimum
                reading = replace(reading, outcome="regressed", passed=False, wrong=wrong)
            if reading.passed is None:
                self._settled.pop(goal, None)
            else:
                self._settled[goal] = reading

    def passed(self, goal: Goal) -> bool | None:
        """Return whether the metric met `goal`, or None while that is not settled."""
        return self._settled[goal].passed if goal in self._settled else None

    def read(self, goal: Goal) -> Reading:
        """Return the reading that settled `goal`, or else that of the rounds so far."""
        if goal in self._settled:
            return self._settled[goal]
        return self._apply_rule(goal)

    def read_as_guard(self) -> Reading:
        """Return what all the rounds show of whether the mean held, whatever the metric's goal."""
        question = self._build_question("hold", self.terms.alpha)
        return apply_rule(question, self.stack_differences(), self.compute_tolerance())

    def leans_to_harm(self) -> bool:
        """Return whether the rounds so far break a bound, or show a loss far past the margin."""
        if not self.is_within_bounds():
            return True
        reading = self.read(self.settings.goal)
        return self.settings.goal != "watch" and leans_to_harm(
            reading.question, reading.spread, reading.tolerance
        )

    def compute_tolerance(self) -> float:
        """Return the largest difference that counts as zero."""
        if self.settings.scale == "log":
            return self._relative_tolerance  # differences of logarithms are relative already
        return self._relative_tolerance * float(np.mean([paired.size for paired in self.rounds]))

    def average_by_case(self, rounds: int) -> CaseMeans:
        """Return each case's means over the first `rounds` rounds."""
        scores = [(paired.base, paired.candidate, paired.difference) for paired in self.rounds[:rounds]]
        return CaseMeans(*np.mean(scores, axis=0))

    def average_candidate(self) -> float:
        """Return the candidate's mean over all cases and rounds."""
        return float(np.mean([paired.candidate for paired in self.rounds]))

    def is_binary(self) -> bool:
        """Return whether every case was a plain win, loss or tie, and the same one in every round."""
        differences = self.stack_differences()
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

    def count_clusters(self) -> int:
        """Return how many independent groups of cases it has. Without `cluster`, each case is one."""
        return len(self.ids) if self.clusters is None else int(self.clusters.max()) + 1

    def choose_claim(self, goal: Goal) -> Claim:
        """Return what the interval speaks of: these cases ("panel"), or cases like them ("general")."""
        if self.terms.bands or self.summary:
            return "panel"  # a band, or a pass's one figure, is of these cases alone
        if goal == "watch" and self.count_clusters() == 1:
            return "panel"  # a general claim would be refused, and what is only shown must not stop a run
        if self.settings.claim:
            return self.settings.claim
        return "panel" if goal == "hold" else "general"

    def stack_differences(self) -> Scores:
        """Return the oriented differences, indexed [round, case]."""
        return np.array([paired.difference for paired in self.rounds])

    def _list_wrong_answers(self, paired: PairedRound) -> list[str]:
        """Return the cases whose answer is not the base's, if this is `same` and it allows none."""
        if not (self.terms.compares_arms and self.name == SAME and self.settings.min == 1):
            return []
        return [self.ids[position] for position in np.flatnonzero(paired.difference < 0)]

    def _is_final(self, goal: Goal) -> bool:
        """Return whether no later round can change the answer. Under rule 1, none changes a pass either."""
        return goal in self._settled and (self.terms.rule == 1 or not self.passed(goal))

    def _apply_rule(self, goal: Goal) -> Reading:
        question = self._build_question(goal, self._alphas[goal])
        has_passed = bool(self.passed(goal))
        if not self.slices:
            return apply_rule(question, self.stack_differences(), self.compute_tolerance(), has_passed)
        sliced = SlicedRounds(self.slices, self.stack_differences(), self.compute_tolerance())
        return sliced.apply_rule(question, self._build_question("hold", self.terms.alpha), has_passed)

    def _choose_first_stop(self) -> int | None:
        """Return the first round at which a loop's step may be given up for a clear loss."""
        if not self.terms.is_step:
            return None
        # One round cannot show noise that slows a whole pass, and a few cases show little of any.
        is_timing = self.is_timing or self.settings.scale == "log"
        return 2 if is_timing or self.count_clusters() < FEWEST_CASES_FOR_ONE_ROUND else 1

    def _build_question(self, goal: Goal, alpha: float) -> Question:
        return Question(
            goal=goal,
            claim=self.choose_claim(goal),
            margin=-convert_to_gain(-(self.settings.margin or 0.0), self.settings),
            min_gain=convert_to_gain(self.settings.min_gain or 0.0, self.settings),
            alpha=alpha,
            looks=self.terms.looks,
            give_up=None if self.terms.whole else self.terms.give_up,
            rule=self.terms.rule,
            stop_from=self._choose_first_stop(),
            clusters=self.clusters,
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
    if terms.is_step:
        alphas["improve"] = STEP_ALPHA
    if targets > 1:
        alphas["hold"] = terms.alpha
    return alphas


def convert_to_gain(setting: float, metric: Metric) -> float:
    """Return a stated gain, or a loss if negative, in the differences' unit. On the log scale it is a fraction."""
    if metric.scale == "linear":
        return setting
    if metric.better == "higher":
        return math.log1p(setting)  # the score is 1 + setting times the base's
    return -math.log1p(-setting)  # it is 1 - setting times the base's


def convert_to_change(gain: float, metric: Metric) -> float:
    """Convert an oriented difference back to candidate minus base, or on the log scale to a relative change."""
    change = gain if metric.better == "higher" else -gain
    if metric.scale == "log":
        change = math.expm1(min(change, MAX_EXPONENT))
    return change + 0.0  # turns -0.0 into 0.0


def convert_interval(gain: float, half_width: float, metric: Metric) -> list[float]:
    """Return the low and the high end of an interval, as changes."""
    return sorted(convert_to_change(end, metric) for end in (gain - half_width, gain + half_width))
