"""Apply the paired rule to one metric: when to look, and what a look decides.

The test is group sequential. It may pass only at a few rounds, the looks, which are fixed in advance. Each look spends
a share of alpha, and the shares add up to one, so that by the union bound all the looks together spend at most alpha.
Giving up early can only prevent a pass, so it spends none.

Differences are oriented so that higher is better. A difference within `tolerance` of zero is rounding error.
"""

import bisect
import math
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

from gatebot.judge.interval import Scores, Spread, fails_sign_test
from gatebot.model.metrics import Claim, Goal
from gatebot.model.values import MAX_ROUNDS
from gatebot.model.verdict import Outcome

FIRST_ROUNDS = 3  # the fewest that say anything about noise
# Each look's place among the rounds, and its share of alpha. Both are in tenths, which add up exactly.
LOOK_SCHEDULE = ((3, 1), (6, 2), (10, 7))
GIVE_UP_SLOPE = 1.5  # in standard errors: where the bar for going on would stand at the last look
MAX_SUGGESTED_CASES = 10**9


def schedule_looks(rounds: int) -> dict[int, float]:
    """Return the rounds at which to look, each with its share of alpha. Looks at one round pool their shares."""
    tenths: dict[int, int] = {}
    for progress, share in LOOK_SCHEDULE:
        due = max(FIRST_ROUNDS, math.ceil(rounds * progress / 10))
        look = min(rounds, due)
        tenths[look] = tenths.get(look, 0) + share
    return {look: share / 10 for look, share in tenths.items()}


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

    @cached_property
    def first_look(self) -> int:
        return min(self.looks)

    @cached_property
    def last_look(self) -> int:
        return max(self.looks)


@dataclass(frozen=True)
class Reading:
    """The answer to a question after some rounds."""

    question: Question
    spread: Spread
    alpha: float  # the one-sided level of this interval
    half_width: float
    tolerance: float
    outcome: Outcome
    passed: bool | None  # None while more rounds could change it
    too_few_wins: bool  # the interval shows a gain, and the sign test does not


def apply_rule(question: Question, differences: Scores, tolerance: float) -> Reading:
    """Return what the rounds so far show, and whether that settles the question."""
    spread = Spread.of(differences)
    at_look = spread.rounds in question.looks
    noiseless = spread.run_noise <= tolerance

    # A run that has repeated itself exactly for long enough is taken to be deterministic.
    # Later looks would see the same data, so this one is the last and spends all of alpha.
    deterministic = at_look and noiseless and 4.0**-spread.rounds <= question.alpha
    at_last_look = deterministic or spread.rounds == question.last_look
    alpha = question.alpha if deterministic else _find_alpha_of_look(question, spread.rounds)

    half_width = spread.half_width(alpha, question.claim) if question.band is None else question.band
    low = spread.mean - half_width
    high = spread.mean + half_width
    above_zero = low > tolerance
    below_zero = high < -tolerance
    above_margin = low >= -question.margin - tolerance
    below_margin = high < -question.margin - tolerance

    too_few_wins = False
    if above_zero and noiseless and question.claim == "general":
        too_few_wins = fails_sign_test(differences, question.alpha, tolerance)

    outcome: Outcome
    if above_zero and not too_few_wins:
        outcome = "improved"
    elif above_margin:
        outcome = "held"
    elif below_zero:
        outcome = "regressed"
    else:
        outcome = "inconclusive"

    passed = None
    if question.goal == "improve":
        if at_look and outcome == "improved":
            passed = True
        elif at_last_look or (at_look and below_zero) or _is_futile(question, spread, tolerance):
            passed = False
    elif question.goal == "hold" and at_look:
        if outcome in ("improved", "held"):
            passed = True
        elif at_last_look or below_margin:
            passed = question.lenient and outcome == "inconclusive"
    return Reading(question, spread, alpha, half_width, tolerance, outcome, passed, too_few_wins)


def _find_alpha_of_look(question: Question, rounds: int) -> float:
    """Return the alpha that the latest look spends. Before any look, that of the first."""
    reached = [look for look in question.looks if look <= rounds]
    latest = max(reached, default=question.first_look)
    return question.alpha * question.looks[latest]


def _is_futile(question: Question, spread: Spread, tolerance: float) -> bool:
    """Return whether the gain so far is too small to be worth the remaining rounds.

    The bar is zero at the first look, and rises in a straight line to GIVE_UP_SLOPE standard errors at the last.
    """
    if spread.rounds < question.first_look:
        return False
    progress = (spread.rounds - question.first_look) / (question.last_look - question.first_look)
    bar = GIVE_UP_SLOPE * progress * spread.run_noise / math.sqrt(spread.rounds)
    return spread.mean <= bar + tolerance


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
    threshold = 0.0 if question.goal == "improve" else -question.margin
    distance = abs(spread.mean - threshold)
    if distance <= reading.tolerance or question.band is not None:
        return Shortfall()

    if reading.too_few_wins:
        # k wins and no loss have a p-value of 2^-k. Assume that net wins keep coming at the present rate.
        wins_needed = -math.log2(question.alpha)
        cases_needed = math.ceil(wins_needed / spread.mean)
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
