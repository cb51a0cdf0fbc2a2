"""Counting what a run sends to each provider, and stopping it at the caps.

Each shard has an account, which only the shard's owner writes. A worker that owns one shard may be on a machine
of its own, where it cannot see what the others spend meanwhile, so it keeps to that shard's part of each cap.
"""

import math
import threading
from collections.abc import Callable, Mapping
from fractions import Fraction
from typing import Literal, NamedTuple

from gatebot.errors import Outage
from gatebot.model.gateway import Gateway, Spend

Unit = Literal["calls", "tokens"]
Accounts = Mapping[str, Mapping[str, Spend]]  # by account, then by gateway
NOTHING = Spend()


class Portion(NamedTuple):
    """The one account that a worker may draw on, while other workers draw on the rest."""

    account: str
    weights: Mapping[str, Mapping[str, int]]  # by gateway: how much of its work each account has


class Budget:
    """What one worker may still spend. `save` is called with an account whenever it changes."""

    def __init__(
        self,
        earlier: Accounts | None = None,
        save: Callable[[str, Mapping[str, Spend]], None] = lambda _account, _spend: None,
        portion: Portion | None = None,
    ) -> None:
        self._earlier = earlier or {}
        self._save = save
        self._portion = portion
        self._accounts = {account: dict(spend) for account, spend in self._earlier.items()}
        self._spent_here: dict[str, Spend] = {}
        self._lock = threading.Lock()

    def charge_call(self, account: str, name: str, gateway: Gateway) -> None:
        """Count a call before it is sent. Raise `spend-limit` if a cap has been reached."""
        caps: dict[Unit, int | None] = {"calls": gateway.max_calls, "tokens": gateway.max_tokens}
        with self._lock:
            spent = self._spent_here.get(name, NOTHING)
            for unit, cap in caps.items():
                if cap and getattr(spent, unit) >= self._compute_allowance(name, unit, cap):
                    raise self._describe_limit(name, unit, cap)
            self._add(account, name, Spend(calls=1))

    def charge_tokens(self, account: str, name: str, tokens: int) -> None:
        with self._lock:
            self._add(account, name, Spend(tokens=tokens))

    def _add(self, account: str, name: str, spend: Spend) -> None:
        self._spent_here[name] = self._spent_here.get(name, NOTHING) + spend
        entries = self._accounts.setdefault(account, {})
        entries[name] = entries.get(name, NOTHING) + spend
        self._save(account, entries)

    def _compute_allowance(self, name: str, unit: Unit, cap: int) -> int:
        """Return how much of a cap was left for this worker when it started."""
        spent: dict[str, int] = {
            account: getattr(entries.get(name, NOTHING), unit) for account, entries in self._earlier.items()
        }
        left = cap - sum(spent.values())
        if not self._portion or left <= 0:
            return left
        weights = self._portion.weights[name]
        unspent = {
            account: max(Fraction(0), Fraction(cap * weight, sum(weights.values())) - spent.get(account, 0))
            for account, weight in weights.items()
        }
        # These add up to more than is left if a worker with every shard took one of them past its part.
        return math.floor(left * unspent[self._portion.account] / sum(unspent.values()))

    def _describe_limit(self, name: str, unit: Unit, cap: int) -> Outage:
        who = "This shard has spent its part of" if self._portion else "The run has spent"
        return Outage(
            "spend-limit",
            f"{who} the {cap:,} {unit} that gateways.{name} allows.",
            f"If the change should need that much, raise `max_{unit}` in the base and start a new run. "
            "`gatebot calibrate` says what a verdict is likely to cost.",
        )
