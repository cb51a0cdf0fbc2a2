"""Say when the rule looks at the rounds so far, and when it gives up on a gain.

Each look spends a share of alpha, and the shares add up to one, so that by the union bound all the looks together spend
at most alpha. Giving up early can only prevent a pass, so it spends none.
"""

import math
from typing import NamedTuple

from gatebot.judge.interval import Spread
from gatebot.model.rule_version import CURRENT_RULE, RuleVersion

FIRST_ROUNDS = 3  # the fewest that say enough about noise for a pass
FIRST_GIVE_UP = 2
# Each look's place among the rounds, and its share of alpha. Both are in tenths, which add up exactly.
LOOK_SCHEDULES = {1: ((3, 1), (6, 2), (10, 7)), 2: ((0, 1), (5, 3), (10, 6))}
RULE_1_GIVE_UP_SLOPE = 1.5  # in standard errors: where the bar for going on would stand at the last look


def schedule_looks(rounds: int, rule: RuleVersion = CURRENT_RULE) -> dict[int, float]:
    """Return the rounds at which to look, each with its share of alpha. Looks at one round pool their shares."""
    tenths: dict[int, int] = {}
    for progress, share in LOOK_SCHEDULES[rule]:
        due = max(FIRST_ROUNDS, math.ceil(rounds * progress / 10))
        look = min(rounds, due)
        tenths[look] = tenths.get(look, 0) + share
    return {look: share / 10 for look, share in tenths.items()}


class GiveUpLine(NamedTuple):
    """The lower boundary of Wald's sequential test, in SDs of one round: `level - allowance / t`."""

    level: float  # half the gain that the test is meant to find
    allowance: float  # the bad luck, summed over the rounds, that such a gain is forgiven
    rounds: int  # the limit that these figures suit

    def compute_bar(self, spread: Spread, last_look: int) -> float:
        """Return the mean gain at or below which more rounds are not worth running."""
        # The gain that a run can find shrinks with the root of its rounds.
        scale = math.sqrt(self.rounds / last_look)
        return spread.run_noise * (self.level * scale - self.allowance / scale / spread.rounds)


SCREENING_LINE = GiveUpLine(level=0.5, allowance=1.5, rounds=15)
CONFIRMATION_LINE = GiveUpLine(level=0.4, allowance=3.75, rounds=40)


def compute_rule_1_bar(spread: Spread, first_look: int, last_look: int) -> float:
    """Return rule 1's bar for going on, which is zero at the first look and rises in a straight line."""
    progress = (spread.rounds - first_look) / (last_look - first_look)
    return RULE_1_GIVE_UP_SLOPE * progress * spread.run_noise / math.sqrt(spread.rounds)
