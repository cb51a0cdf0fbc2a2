"""Counting what a run sends to each provider, and stopping it at the caps.

Each shard has an account, which only the shard's owner writes. A worker that owns one shard may be on a machine
of its own, where it cannot see what the others spend meanwhile, so it keeps to that shard's part of each cap.
"""

import math
import threading
from collections.abc import Callable, Mapping
from fractions import Fraction
from typing import Literal

from gatebot.errors import Outage
from gatebot.model.gateway import Gateway, Spend

Unit = Literal["calls", "tokens"]
Accounts = Mapping[str, Mapping[str, Spend]]  # by account, then by gateway
NOTHING = Spend()


def name_shard_account(shard: int) -> str:
    return f"shard-{shard}"


class Budget:
    """What one worker may still spend. By default nothing was spent before, and nothing is stored."""

    def __init__(
        self,
        earlier: Accounts | None = None,
        save: Callable[[str, Mapping[str, Spend]], None] = lambda _account, _spend: None,
        account: str | None = None,
        weights: Mapping[str, Mapping[str, int]] | None = None,
    ) -> None:
        """`save` is called with an account whenever it changes.

        `account` takes all the spend, in place of each shard's own. With `weights`, which say for each gateway how
        much work each account has, the worker keeps to that account's part.
        """
        self._earlier = earlier or {}
        self._save = save
        self._account = account
        self._weights = weights
        self._accounts = {name: dict(spend) for name, spend in self._earlier.items()}
        self._spent_here: dict[str, Spend] = {}
        self._lock = threading.Lock()

    def list_spent(self) -> dict[str, Spend]:
        """Return what this worker has spent, by gateway."""
        with self._lock:
            return dict(self._spent_here)

    def charge_call(self, shard: int, name: str, gateway: Gateway) -> None:
        """Count a call before it is sent. Raise `spend-limit` if a cap has been reached."""
        caps: dict[Unit, int | None] = {"calls": gateway.max_calls, "tokens": gateway.max_tokens}
        with self._lock:
            spent = self._spent_here.get(name, NOTHING)
            for unit, cap in caps.items():
                if cap and getattr(spent, unit) >= self._compute_allowance(name, unit, cap):
                    raise self._describe_limit(name, unit, cap)
            self._add(shard, name, Spend(calls=1))

    def charge_tokens(self, shard: int, name: str, tokens: int) -> None:
        with self._lock:
            self._add(shard, name, Spend(tokens=tokens))

    def _add(self, shard: int, name: str, spend: Spend) -> None:
        self._spent_here[name] = self._spent_here.get(name, NOTHING) + spend
        account = self._account or name_shard_account(shard)
        entries = self._accounts.setdefault(account, {})
        entries[name] = entries.get(name, NOTHING) + spend
        self._save(account, entries)

    def _compute_allowance(self, name: str, unit: Unit, cap: int) -> int:
        """Return how much of a cap was left for this worker when it started."""
        spent: dict[str, int] = {
            account: getattr(entries.get(name, NOTHING), unit) for account, entries in self._earlier.items()
        }
        left = cap - sum(spent.values())
        if not (self._weights and self._account) or left <= 0:
            return left
        weights = self._weights[name]
        unspent = {
            account: max(Fraction(0), Fraction(cap * weight, sum(weights.values())) - spent.get(account, 0))
            for account, weight in weights.items()
        }
        # These add up to more than is left if a worker with every shard took one of them past its part.
        return math.floor(left * unspent[self._account] / sum(unspent.values()))

    def _describe_limit(self, name: str, unit: Unit, cap: int) -> Outage:
        who = "This shard has spent its part of" if self._weights else "The run has spent"
        return Outage(
            "spend-limit",
            f"{who} the {cap:,} {unit} that gateways.{name} allows.",
            f"If the change should need that much, raise `max_{unit}` in the base and start a new run. "
            "`gatebot calibrate` says what a verdict is likely to cost.",
        )
