"""gatebot's two commit statuses: `gatebot`, which can stop a merge, and the record of the evidence."""

import re
from collections.abc import Iterable
from datetime import UTC, datetime
from typing import NamedTuple, Self

from gatebot.model.base import Status
from gatebot.model.verdict import Verdict

GATE, RECORD = "gatebot", "gatebot/evidence"
STALE, UNPROVEN = "Stale:", "Unproven:"  # how the descriptions start that speak of freshness
STATES: dict[Status, str] = {"pass": "success", "blocked": "failure", "error": "error"}
# No description quotes a candidate, so each fits GitHub's 140 characters.
DESCRIPTIONS = {
    "success": "Passed.",
    "failure": "Blocked. The comment says why.",
    "error": "Could not decide. The comment says why.",
    "pending": "An approval or a waiver has changed. Waiting for a new run of the gate.",
}
NO_EVIDENCE = "No passing evidence."
RECORDED = re.compile(r"base ([0-9a-f]{40,64}) at (\d{4}-\d\d-\d\dT\d\d:\d\d:\d\dZ) digest ([0-9a-f]+)")


class CommitStatus(NamedTuple):
    context: str
    state: str
    description: str
    url: str  # of the workflow run that gave the verdict


class Record(NamedTuple):
    """The evidence behind a pass."""

    base: str
    created_at: datetime
    fingerprint: str

    @classmethod
    def read(cls, status: CommitStatus) -> Self | None:
        found = RECORDED.fullmatch(status.description)
        return cls(found[1], datetime.fromisoformat(found[2]), found[3]) if found else None

    def __str__(self) -> str:
        time = f"{self.created_at.astimezone(UTC):%Y-%m-%dT%H:%M:%SZ}"
        return f"base {self.base} at {time} digest {self.fingerprint}"


def record_status(verdict: Verdict, record: Record | None, url: str) -> CommitStatus:
    """Posted for every verdict, so that the record of an earlier pass never outlives a block."""
    return CommitStatus(RECORD, STATES[verdict.status], str(record or NO_EVIDENCE), url)


def pending_record(url: str) -> CommitStatus:
    return CommitStatus(RECORD, "pending", NO_EVIDENCE, url)


def verdict_status(recorded: CommitStatus) -> CommitStatus:
    return CommitStatus(GATE, recorded.state, DESCRIPTIONS.get(recorded.state, ""), recorded.url)


def stale_status(recorded: CommitStatus) -> CommitStatus:
    """It quotes the record, so that it cannot be taken for a finding about a later one."""
    evidence = re.sub(r"([0-9a-f]{12})[0-9a-f]+", r"\1", recorded.description)
    return CommitStatus(GATE, "failure", f"{STALE} re-run all jobs. Evidence: {evidence}", recorded.url)


def unproven_status(recorded: CommitStatus) -> CommitStatus:
    description = f"{UNPROVEN} the evidence could not be checked. The next sweep tries again."
    return CommitStatus(GATE, "error", description, recorded.url)


def awaited_status(url: str) -> CommitStatus:
    return CommitStatus(
        GATE, "pending", "No verdict is on record. If the gate is not running, re-run all jobs.", url
    )


def untrusted_status(url: str) -> CommitStatus:
    description = "Passed against a branch that does not require this check, so it counts for no other."
    return CommitStatus(GATE, "pending", description, url)


def newest(statuses: Iterable[CommitStatus], context: str) -> CommitStatus | None:
    """Of statuses in GitHub's order, which is newest first."""
    return next((status for status in statuses if status.context == context), None)
