"""Apply the paired rule to one metric's mean: what the rounds so far show, and whether that settles it.

The test is group sequential: it may first pass only at a few rounds, the looks, which are fixed in advance.
Differences are oriented so that higher is better. A difference within `tolerance` of zero is rounding error.
"""

import bisect
import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from gatebot.judge.interval import Labels, Scores, Spread
from gatebot.judge.schedule import FIRST_GIVE_UP, SCREENING_LINE, GiveUpLine, compute_rule_1_bar
from gatebot.judge.signs import compute_plain_sign_p, compute_sign_flip_p, rank_differences
from gatebot.model.metrics import Claim, Goal
from gatebot.model.rule_version import CURRENT_RULE, RuleVersion
from gatebot.model.values import MAX_ROUNDS
from gatebot.model.verdict import Outcome

HARM_SDS = 2  # how far past the margin, in SDs of one round, a loss is worth showing at the first look
CLEAR_LOSS_ALPHA = 0.01
MAX_SUGGESTED_CASES = 10**9


@dataclass(frozen=True)
class Question:
    """What is asked of a metric's differences. All of it is fixed before the first round."""

    goal: Goal
    claim: Claim
    margin: float  # the loss that is tolerated
    alpha: float  # one-sided, for all the looks together
    looks: dict[int, float]  # each look's round, and its share of alpha
    lenient: bool = False  # an inconclusive guard passes
    band: float | None = None  # a calibrated half-width, in place of the measured one
    min_gain: float = 0.0  # what a gain must exceed
    clusters: Labels | None = None
    give_up: GiveUpLine | None = SCREENING_LINE
    rule: RuleVersion = CURRENT_RULE
    stop_from: int | None = None  # for a loop's step: the first round at which a clear loss settles it

    @cached_property
    def first_look(self) -> int:
        return min(self.looks)

    @cached_property
    def last_look(self) -> int:
        return max(self.looks)


class SliceReading(NamedTuple):
    """The interval around the mean difference of some of a metric's cases."""

    value: str
    positions: list[int]  # among the metric's cases
    mean: float
    half_width: float


@dataclass(frozen=True)
class Reading:
    """The answer to a question after some rounds."""

    question: Question
    spread: Spread
    alpha: float  # the one-sided level of this interval
    half_width: float
    tolerance: float
    outcome: Outcome  # of the mean
    passed: bool | None  # None while more rounds could change it
    may_pass: bool  # this round is a look, or follows one that passed
    is_last: bool  # no further round could change it
    sign_p: float = 0.0  # the sign test's p-value, where the interval shows a general gain
    ranks_show_harm: bool = False  # the interval is inconclusive, and the ranks are not
    lost: Sequence[SliceReading] = ()  # the slices that are shown to have lost more than the margin
    gained: Sequence[SliceReading] = ()  # those that earned the pass in place of the mean
    wrong: Sequence[str] = ()  # under `same`: the cases whose answer differs, where none may

    @property
    def too_few_wins(self) -> bool:
        """Whether the interval shows a gain, and the sign test does not."""
        return self.sign_p > self.question.alpha


def apply_rule(
    question: Question, differences: Scores, tolerance: float, has_passed: bool = False
) -> Reading:
    """Return what the rounds so far show, and whether that settles the question.

    `has_passed` says that they met it before the latest one. The pass then stands for as long as they still do.
    """
    spread = Spread.of(differences, question.clusters)
    at_look = spread.rounds in question.looks
    may_pass = at_look or has_passed
    noiseless = spread.run_noise <= tolerance

    # A run that has repeated itself exactly for long enough is taken to be deterministic.
    # Later looks would see the same data, so this one is the last and spends all of alpha.
    deterministic = may_pass and noiseless and not could_repeat_by_luck(spread.rounds, question.alpha)
    is_last = deterministic or spread.rounds == question.last_look
    alpha = question.alpha if deterministic else _find_alpha_of_look(question, spread.rounds)

    half_width = spread.half_width(alpha, question.claim) if question.band is None else question.band
    low = spread.mean - half_width
    high = spread.mean + half_width
    shows_gain = low > question.min_gain + tolerance
    below_zero = high < -tolerance
    above_margin = low >= -question.margin - tolerance
    below_margin = high < -question.margin - tolerance

    sign_p = 0.0
    if shows_gain and question.claim == "general":
        if question.rule > 1:
            sign_p = compute_sign_flip_p(differences, question.clusters, tolerance)
        elif noiseless:
            sign_p = compute_plain_sign_p(differences, tolerance)

    ranks_show_harm = False
    outcome: Outcome
    if shows_gain and sign_p <= question.alpha:
        outcome = "improved"
    elif above_margin:
        outcome = "held"
    elif below_zero:
        outcome = "regressed"
    else:
        ranks_show_harm = is_last and _do_ranks_show_harm(question, differences, alpha, tolerance)
        outcome = "regressed" if ranks_show_harm else "inconclusive"

    passed = None
    if not is_last and _is_clearly_worse(question, spread, tolerance):
        passed = False
    elif question.goal == "improve":
        if may_pass and outcome == "improved":
            passed = True
        elif is_last or (at_look and below_zero) or is_futile(question, spread, tolerance):
            passed = False
    elif question.goal == "hold":
        if may_pass and outcome in ("improved", "held"):
            passed = True
        elif is_last or (at_look and below_margin):
            passed = question.lenient and outcome == "inconclusive"
    return Reading(
        question,
        spread,
        alpha,
        half_width,
        tolerance,
        outcome,
        passed,
        may_pass,
        is_last,
        sign_p,
        ranks_show_harm,
    )


def _is_clearly_worse(question: Question, spread: Spread, tolerance: float) -> bool:
    """Return whether a loop's step has lost so clearly that no further round is worth running."""
    if question.stop_from is None or spread.rounds < question.stop_from or question.goal == "watch":
        return False
    floor = 0.0 if question.goal == "improve" else -question.margin
    # The spread between cases takes in their run noise, so even one round gives an interval.
    return spread.mean + spread.half_width(CLEAR_LOSS_ALPHA, "general") < floor - tolerance


def could_repeat_by_luck(repeats: int, alpha: float) -> bool:
    """Return whether a flaky case might win or lose this many times running. Each has a chance of 1/4 at most."""
    return 4.0**-repeats > alpha


def _do_ranks_show_harm(question: Question, differences: Scores, alpha: float, tolerance: float) -> bool:
    """Return whether a lenient guard lost more than its margin, and its ranks show that the loss is not chance."""
    if question.rule == 1 or question.goal != "hold" or not question.lenient or question.band is not None:
        return False
    # An outlier in the base's favour spares the mean, and one against it leaves the median as it was.
    if min(differences.mean(), np.median(differences)) >= -question.margin - tolerance:
        return False
    ranks = Spread.of(rank_differences(differences, tolerance), question.clusters)
    return ranks.mean + ranks.half_width(alpha, question.claim) < 0


def _find_alpha_of_look(question: Question, rounds: int) -> float:
    """Return the alpha that the latest look spends. Before any look, that of the first."""
    reached = [look for look in question.looks if look <= rounds]
    latest = max(reached, default=question.first_look)
    return question.alpha * question.looks[latest]


def is_futile(question: Question, spread: Spread, tolerance: float) -> bool:
    """Return whether the gain so far is too small to be worth the remaining rounds."""
    if question.rule == 1:
        if spread.rounds < question.first_look:
            return False
        return spread.mean <= compute_rule_1_bar(spread, question.first_look, question.last_look) + tolerance
    if question.give_up is None or spread.rounds < FIRST_GIVE_UP:
        return False
    if question.stop_from is not None:
        return spread.mean <= tolerance
    if spread.rounds < question.first_look and leans_to_harm(question, spread, tolerance):
        return False
    bar = question.give_up.compute_bar(spread, question.last_look)
    return spread.mean - question.min_gain <= bar + tolerance


def leans_to_harm(question: Question, spread: Spread, tolerance: float) -> bool:
    """Return whether the loss so far is so large that the first look may well show it."""
    return spread.mean + HARM_SDS * spread.run_noise < -question.margin - tolerance


class Shortfall(NamedTuple):
    """How much more evidence would settle a question. At most one of the two is given."""

    rounds: int | None = None
    cases: int | None = None


def estimate_shortfall(reading: Reading) -> Shortfall:
    """Estimate how many more rounds, or else cases, would settle a reading if its mean and noise stayed the same.

    This is advice for the report. No decision depends on it.
    """
    question = reading.question
    spread = reading.spread
    threshold = question.min_gain if question.goal == "improve" else -question.margin
    distance = abs(spread.mean - threshold)
    if distance <= reading.tolerance or question.band is not None:
        return Shortfall()

    if reading.too_few_wins:
        # k wins and no loss have a p-value of 2^-k. Assume that wins keep coming at the present rate.
        cases_needed = math.ceil(spread.cases * math.log(question.alpha) / math.log(min(reading.sign_p, 0.5)))
        return Shortfall(cases=max(1, cases_needed - spread.cases))

    alpha = _find_alpha_of_look(question, question.last_look)

    def settles(projected: Spread) -> bool:
        return projected.half_width(alpha, question.claim) < distance

    if spread.run_noise > reading.tolerance:
        round_counts = range(spread.rounds + 1, MAX_ROUNDS + 1)
        more_rounds = _count_steps_until(round_counts, lambda t: settles(spread.with_rounds(t)))
        if more_rounds is not None:
            return Shortfall(rounds=more_rounds)
    case_counts = range(spread.cases + 1, MAX_SUGGESTED_CASES)
    return Shortfall(cases=_count_steps_until(case_counts, lambda n: settles(spread.with_cases(n))))


def _count_steps_until(sizes: range, is_enough: Callable[[int], bool]) -> int | None:
    """Return the position, from 1, of the first size that is enough, or None. Larger sizes must be enough too."""
    index = bisect.bisect_left(sizes, True, key=is_enough)
    return index + 1 if index < len(sizes) else None
