"""The span of time in which evidence counts. Freshness and release artifacts share this check."""

from datetime import UTC, datetime

from gatebot.errors import Blocked

RUN_AGAIN_ADVICE = "Run the gate again: old evidence is never renewed."


def require_in_time(created_at: datetime, valid_until: datetime, at: datetime) -> None:
    """Raise Blocked unless `at` lies between `created_at` and `valid_until`, both included."""
    if at < created_at:
        raise Blocked(
            "not-yet-valid",
            f"The evidence was made at {format_iso_time(created_at)}, which is after {format_iso_time(at)}.",
            "Check the clocks of both machines, and any --at.",
        )
    if at > valid_until:
        raise Blocked(
            "evidence-expired", f"The evidence expired at {format_iso_time(valid_until)}.", RUN_AGAIN_ADVICE
        )


def format_iso_time(time: datetime) -> str:
    """Return the time in UTC, to the second: 2030-01-31T12:00:00Z."""
    return time.astimezone(UTC).isoformat(timespec="seconds").replace("+00:00", "Z")
