"""The span of time in which evidence counts."""

from datetime import UTC, datetime

from gatebot.errors import Blocked

RENEW = "Run the gate again: old evidence is never renewed."


def require_in_time(created_at: datetime, valid_until: datetime, at: datetime) -> None:
    if at < created_at:
        raise Blocked(
            "not-yet-valid",
            f"The evidence was made at {instant(created_at)}, which is after {instant(at)}.",
            "Check the clocks of both machines, and any --at.",
        )
    if at > valid_until:
        raise Blocked("evidence-expired", f"The evidence expired at {instant(valid_until)}.", RENEW)


def instant(time: datetime) -> str:
    return time.astimezone(UTC).isoformat(timespec="seconds").replace("+00:00", "Z")
