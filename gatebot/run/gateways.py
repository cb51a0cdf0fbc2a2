"""The gateways of a run's suites. httpx is slow to import, so it is loaded only for a suite that has one."""

import threading
from typing import TYPE_CHECKING

from gatebot.gateway.budget import Budget
from gatebot.gateway.sharing import RoundReplies
from gatebot.judge.replay import Slot
from gatebot.model.base import parse_duration
from gatebot.model.config import Config

if TYPE_CHECKING:
    from gatebot.gateway.access import GatewayAccess
    from gatebot.gateway.provider import Provider

MAX_SILENCE_SECONDS = 600  # as long as the official SDKs wait


class SuiteGateways:
    """Keeps one connection pool for each provider, and gives each pass its access."""

    def __init__(self, config: Config) -> None:
        self._config = config
        self._providers: dict[str, Provider] = {}
        self._lock = threading.Lock()

    def prepare(self, suite: str) -> list["Provider"]:
        """Return a suite's providers. Raise if a key is missing."""
        names = self._config.suites[suite].gateways
        if not names:
            return []
        from gatebot.gateway.provider import Provider

        with self._lock:
            for name in names:
                if name not in self._providers:
                    self._providers[name] = Provider(name, self._config.gateways[name])
        return [self._providers[name] for name in names]

    def grant_access(self, slot: Slot, replies: RoundReplies, budget: Budget) -> "GatewayAccess | None":
        """Return the gateways of one pass, or None if its suite has none."""
        providers = self.prepare(slot.suite)
        if not providers:
            return None
        from gatebot.gateway.access import GatewayAccess

        # Half of the pass's time, so that a provider that hangs is found out before the arm is blamed.
        silence = min(MAX_SILENCE_SECONDS, parse_duration(self._config.suites[slot.suite].timeout) / 2)
        return GatewayAccess(providers, replies, budget, slot.shard, silence)

    def close(self) -> None:
        for provider in self._providers.values():
            provider.close()
