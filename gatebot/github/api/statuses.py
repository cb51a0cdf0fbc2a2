"""Words gatebot's two commit statuses: the gate status, which can stop a merge, and the evidence status.

The evidence status records the last verdict, so that the gate status can be worked out again from it.
`Client` reads and posts them.
"""

import re
from collections.abc import Iterable
from datetime import UTC, datetime
from typing import NamedTuple, Self

from gatebot.model.base import Status
from gatebot.policy.trust import REQUIRED_CHECK
from gatebot.text import shorten

# The statuses' contexts.
GATE = REQUIRED_CHECK
EVIDENCE = "gatebot/evidence"

STATES: dict[Status, str] = {"pass": "success", "blocked": "failure", "error": "error"}
# GitHub refuses a description that is longer, or has a character of four bytes.
MAX_DESCRIPTION = 140
FOUR_BYTE_CHARACTER = re.compile("[\U00010000-\U0010ffff]")
DESCRIPTIONS = {
    "success": "Passed.",
    "failure": "Blocked. The comment says why.",
    "error": "Could not decide. The comment says why.",
    "pending": "An approval or a waiver has changed. Waiting for a new run of the gate.",
}
STALE_PREFIX = "Stale:"
UNPROVEN_PREFIX = "Unproven:"
NO_EVIDENCE = "No passing evidence."
LEFT_TO_RUN = "No passing evidence. This run will give the verdict."
CAVEATS_FORMAT = re.compile(r"Caution: .*")
RECORD_FORMAT = re.compile(r"base ([0-9a-f]{40,64}) at (\d{4}-\d\d-\d\dT\d\d:\d\d:\d\dZ) digest ([0-9a-f]+)")


class CommitStatus(NamedTuple):
    """A status on a commit."""

    context: str
    state: str
    description: str
    url: str  # of the workflow run that gave the verdict

    @property
    def run_id(self) -> int | None:
        """Return the id of the workflow run that it links to."""
        last_part = self.url.rpartition("/")[2]
        return int(last_part) if last_part.isdecimal() else None


class EvidenceRecord(NamedTuple):
    """The evidence behind a pass, as the description of the evidence status stores it."""

    base: str
    created_at: datetime
    fingerprint: str

    @classmethod
    def parse(cls, status: CommitStatus) -> Self | None:
        """Return the record in an evidence status, or None if it has none."""
        match = RECORD_FORMAT.fullmatch(status.description)
        if match is None:
            return None
        return cls(match[1], datetime.fromisoformat(match[2]), match[3])

    def __str__(self) -> str:
        time = f"{self.created_at.astimezone(UTC):%Y-%m-%dT%H:%M:%SZ}"
        return f"base {self.base} at {time} digest {self.fingerprint}"


def make_evidence_status(status: Status, record: EvidenceRecord | None, url: str) -> CommitStatus:
    """Return a verdict's evidence status. A block has one too, to replace the record of an earlier pass."""
    return CommitStatus(EVIDENCE, STATES[status], str(record or NO_EVIDENCE), url)


def make_pending_evidence_status(url: str) -> CommitStatus:
    """Return the evidence status that withdraws the last verdict."""
    return CommitStatus(EVIDENCE, "pending", NO_EVIDENCE, url)


def make_left_to_run_status(url: str) -> CommitStatus:
    """Return the evidence status that leaves the verdict to one run, so that older ones need not give theirs."""
    return CommitStatus(EVIDENCE, "pending", LEFT_TO_RUN, url)


def make_gate_status(evidence: CommitStatus) -> CommitStatus:
    """Return the gate status that agrees with an evidence status."""
    return CommitStatus(GATE, evidence.state, DESCRIPTIONS.get(evidence.state, ""), evidence.url)


def add_caveats(status: CommitStatus, caveats: str) -> CommitStatus:
    """Return a gate status that says what weakens the pass, if it is a success or a sweep may make it one."""
    may_pass = status.state == "success" or status.description.startswith(UNPROVEN_PREFIX)
    if not (may_pass and caveats):
        return status
    # They may name the candidate's packages.
    description = FOUR_BYTE_CHARACTER.sub("?", f"{status.description} {caveats}")
    return status._replace(description=shorten(description, MAX_DESCRIPTION - len("…")))


def find_caveats(statuses: Iterable[CommitStatus]) -> str:
    """Return the caveats that were posted since the newest evidence, or nothing. `statuses` are newest first."""
    for status in statuses:
        if status.context == EVIDENCE:
            break
        match = CAVEATS_FORMAT.search(status.description)
        if status.context == GATE and match:
            return match[0]
    return ""


def make_stale_status(evidence: CommitStatus) -> CommitStatus:
    """Return the gate status for stale evidence. It quotes the record, so it cannot be taken for a later one's."""
    short_record = re.sub(r"([0-9a-f]{12})[0-9a-f]+", r"\1", evidence.description)
    description = f"{STALE_PREFIX} re-run all jobs. Evidence: {short_record}"
    return CommitStatus(GATE, "failure", description, evidence.url)


def make_unproven_status(evidence: CommitStatus) -> CommitStatus:
    """Return the gate status for evidence whose freshness could not be checked."""
    description = f"{UNPROVEN_PREFIX} the evidence could not be checked. The next sweep tries again."
    return CommitStatus(GATE, "error", description, evidence.url)


def make_no_verdict_status(url: str) -> CommitStatus:
    """Return the gate status for a pull request that is in scope and has no verdict on record."""
    description = "No verdict is on record. If the gate is not running, re-run all jobs."
    return CommitStatus(GATE, "pending", description, url)


def make_untrusted_status(url: str) -> CommitStatus:
    """Return the gate status for a pass against a base that is not trusted."""
    description = "Passed against a branch that does not require this check, so it counts for no other."
    return CommitStatus(GATE, "pending", description, url)


def is_freshness_status(status: CommitStatus) -> bool:
    """Return whether a gate status says that the evidence is stale or unproven."""
    return status.description.startswith((STALE_PREFIX, UNPROVEN_PREFIX))


def find_newest(statuses: Iterable[CommitStatus], context: str) -> CommitStatus | None:
    """Return the newest status with this context. `statuses` are in GitHub's order, which is newest first."""
    return next((status for status in statuses if status.context == context), None)
