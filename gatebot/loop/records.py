"""The record of each try, kept with the repository: one file a step, in its git folder, where no arm can see it."""

import secrets
from collections.abc import Mapping
from datetime import UTC, datetime
from pathlib import Path
from typing import NamedTuple

from gatebot.errors import GateError
from gatebot.files import MIB, read_bytes, write_atomically
from gatebot.git import Repository
from gatebot.git.first_parents import BranchCommit
from gatebot.judge.summary import TrialSummary
from gatebot.model.base import digest_json
from gatebot.model.history import StepRecord
from gatebot.model.parse import parse_document
from gatebot.model.plan import Population
from gatebot.text import Announce, printable

MAX_RECORD_BYTES = 16 * MIB
MAX_SUBJECT_LENGTH = 200


class RecordKey(NamedTuple):
    """What two measurements must share for one to stand in for the other."""

    exam: str
    conditions: str


def compute_record_key(
    exam: str, populations: Mapping[str, Population], snapshots: Mapping[str, str], mounts: str | None
) -> RecordKey:
    cases = {suite: digest_json(population) for suite, population in populations.items() if population}
    return RecordKey(exam, digest_json([cases, dict(snapshots), mounts]))


def make_record(
    key: RecordKey, commit: BranchCommit, against: BranchCommit, summary: TrialSummary, seconds: float
) -> StepRecord:
    """Return the record of one commit that was measured against another."""
    failed = next((suite.failed for suite in summary.suites if suite.failed), None)
    has_every_suite = bool(summary.suites) and all(suite.rounds for suite in summary.suites)
    return StepRecord(
        at=datetime.now(UTC),
        exam=key.exam,
        conditions=key.conditions,
        commit=commit.oid,
        subject=commit.subject[:MAX_SUBJECT_LENGTH],
        tree=commit.tree,
        against_tree=against.tree,
        decision=None,
        is_complete=failed == "candidate" or (has_every_suite and not failed),
        failed=failed,
        reasons=summary.reasons,
        metrics=summary.metrics,
        seconds=seconds,
    )


def write_record(repository: Repository, record: StepRecord) -> None:
    """Add a record. Each has a file of its own, so that loops in several work trees need no lock."""
    name = f"{record.at:%Y%m%dT%H%M%S.%f}-{secrets.token_hex(4)}.json"
    write_atomically(_locate_folder(repository) / name, record.model_dump_json() + "\n")


def read_records(repository: Repository, announce: Announce) -> list[StepRecord]:
    """Return every record, oldest first. One that does not load is named, and left where it is."""
    records = []
    for path in sorted(_locate_folder(repository).glob("[!.]*.json")):
        try:
            records.append(
                parse_document(StepRecord, read_bytes(path, MAX_RECORD_BYTES), printable(str(path)))
            )
        except GateError as error:
            announce(f"leaving out a record that does not load. {error.message}")
    return records


def _locate_folder(repository: Repository) -> Path:
    return repository.common_dir / "gatebot" / "steps"
