"""The versions of the paired rule. A run is judged for ever by the one that it was planned under."""

from typing import Final, Literal

RuleVersion = Literal[1, 2]
CURRENT_RULE: Final = 2

# The default `rounds` under each version, of a suite and of [confirm].
SCREENING_ROUNDS: dict[RuleVersion, int] = {1: 10, 2: 15}
CONFIRMATION_ROUNDS: dict[RuleVersion, int] = {1: 20, 2: 40}
