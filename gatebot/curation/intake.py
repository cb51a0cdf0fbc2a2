"""Adds reviewed records to a suite's cases. The result depends on the records, and not on their order."""

import contextlib
from collections.abc import Collection, Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

from gatebot.curation.aliases import Aliases
from gatebot.curation.cases_file import CaseChanges, CasesFile
from gatebot.curation.checkout import PROVENANCE, Checkout
from gatebot.curation.provenance import ReviewsByCase, group_reviews, read_provenance, write_provenance
from gatebot.curation.records import ReviewedRecord, compute_opaque_id, read_records
from gatebot.errors import ContentError, GateError
from gatebot.exam.rotation import lock_folder, read_split_state, write_split
from gatebot.exam.split import Side, Split
from gatebot.files import read_bytes, write_atomically
from gatebot.model.case import Case
from gatebot.model.curation import Provenance
from gatebot.text import printable


class RecordsByJudge(NamedTuple):
    """The records of the judges who are listed, and those of anyone else."""

    listed: list[ReviewedRecord]
    ignored: list[ReviewedRecord]


class IntakeResult(NamedTuple):
    """What adding records changed. `cases add --json` prints these fields."""

    new_records: int
    added: int
    updated: int
    withdrawn: int
    unmatched: int  # new rejections of an input that was never accepted
    written: list[str]  # the files that changed


def collect_records(
    checkout: Checkout, files: Sequence[Path], judges: Sequence[str], aliases: Aliases
) -> RecordsByJudge:
    """Read the records in `files`, and set aside those that are not by `judges` or, by default, the approvers."""
    _find_cases_path(checkout)  # a suite that takes no records should be reported before any record is
    listed = {judge.casefold() for judge in judges or checkout.config.protect.approvers}
    if not listed:
        raise GateError("usage", "No judge is listed.", "Name each with --judge, or in `protect.approvers`.")
    records = RecordsByJudge(listed=[], ignored=[])
    for file in files:
        for record in read_records(file, checkout.suite, aliases):
            if record.provenance.judge.casefold() in listed:
                records.listed.append(record)
            else:
                records.ignored.append(record)
    return records


def add_records(checkout: Checkout, records: Sequence[ReviewedRecord], side: Side) -> IntakeResult:
    """Update the cases, split and provenance files from `records`: all of them or, on an error, none."""
    cases_path = _find_cases_path(checkout)
    provenance_path = checkout.beside_cases(PROVENANCE)
    split_path = checkout.root / checkout.suite.split if checkout.suite.split else None
    if side == "holdout" and not split_path:
        raise GateError("usage", f"The suite {checkout.name} has no `split`.", "Give it one, or drop --side.")
    checkout.require_hidden(provenance_path)

    paths = [path for path in (split_path, cases_path, provenance_path) if path]
    with _edit_files(paths) as before:
        stored = read_provenance(checkout)
        new = _find_new_reviews(stored, records)
        reviews = group_reviews([*stored, *new])
        cases = CasesFile(before[cases_path] or b"", checkout.format_path(cases_path), reviews)

        # Repeated records count too: they bring back a case that was lost, as when only its file was reverted.
        latest = [record for record in records if reviews[record.provenance.case][-1] == record.provenance]
        if checkout.suite.holdout:
            latest = _drop_possibly_sealed(latest, group_reviews(stored), cases.list_ids())
        changes = _plan_changes(latest, set(new), cases)
        counts = cases.apply(changes)

        if split_path:
            _update_split(split_path, changes, side)
        if any(counts):
            write_atomically(cases_path.resolve(), cases.to_bytes())
        if new:  # last, so that repeating a command that was killed finishes it
            write_provenance(provenance_path, reviews)
        written = [checkout.format_path(path) for path in paths if _read_if_present(path) != before[path]]

    unmatched = sum(not _was_ever_accepted(reviews[review.case]) for review in new)
    return IntakeResult(len(new), counts.added, counts.updated, counts.withdrawn, unmatched, written)


def _find_cases_path(checkout: Checkout) -> Path:
    suite = checkout.suite
    if not isinstance(suite.cases, str) or suite.has_tasks() or suite.qrels:
        raise GateError(
            "usage",
            f"The suite {checkout.name} does not keep its cases and their labels in one JSON Lines file.",
            "Add to its tasks, store or qrels directly.",
        )
    return checkout.root / suite.cases


def _find_new_reviews(stored: Sequence[Provenance], records: Sequence[ReviewedRecord]) -> list[Provenance]:
    """Return the reviews that are not stored yet. Raise if a record contradicts another."""
    by_key = {(review.source, review.key): review for review in stored}
    by_moment = {(review.case, review.judged_at): review for review in stored}
    new = []
    for record in records:
        review = record.provenance
        key = (review.source, review.key)
        if key not in by_key:
            by_key[key] = review
            new.append(review)
        elif by_key[key] != review:
            raise _conflict_error(
                record,
                f"{_describe_key(review)} already names a record with other content.",
                "A new judgment needs a new key, and a repeated one the same aliases.",
            )
        simultaneous = by_moment.setdefault((review.case, review.judged_at), review)
        if simultaneous.digest != review.digest:
            raise _conflict_error(
                record,
                f"{_describe_key(simultaneous)} judges the same input otherwise, at the same time.",
                "Give the one that should count a later `judged_at`.",
            )
    return new


def _describe_key(review: Provenance) -> str:
    return f"the key {printable(review.key, 80)} of {printable(review.source, 80)}"


def _was_ever_accepted(reviews: Sequence[Provenance]) -> bool:
    return any(review.digest for review in reviews)


def _drop_possibly_sealed(
    records: Sequence[ReviewedRecord], stored: ReviewsByCase, ids_in_file: Collection[str]
) -> list[ReviewedRecord]:
    """Leave out the records of accepted cases that have left the file, and raise if one would change its case.

    Such a case may be in the sealed holdout, and must not be brought back.
    """
    kept = []
    for record in records:
        case_id = record.provenance.case
        last = stored[case_id][-1] if case_id in stored else None
        if last is None or last.digest is None or case_id in ids_in_file:
            kept.append(record)
        elif last != record.provenance:
            raise _conflict_error(
                record,
                "its case has left the cases file, and may be in the sealed holdout.",
                "Drop the record, and change the case where it is.",
            )
    return kept


def _plan_changes(
    records: Sequence[ReviewedRecord], new: Collection[Provenance], cases: CasesFile
) -> CaseChanges:
    """Return what becomes of each record's case. One that a person wrote or edited is neither changed nor doubled."""
    hand_written_lines = {}
    for number, case in cases.hand_written.items():
        hand_written_lines[case.id] = number
        hand_written_lines[compute_opaque_id(case.fields.get("input"))] = number

    changes = {}
    for record in records:
        line = hand_written_lines.get(record.provenance.case)
        if line is None:
            changes[record.provenance.case] = record.case
        elif record.provenance in new and not _agrees_with(record, cases.hand_written[line]):
            raise _conflict_error(
                record,
                f"it disagrees with the hand-written case on line {line} of {cases.name}.",
                "Correct or remove that line, or drop the record.",
            )
    return changes


def _agrees_with(record: ReviewedRecord, hand_written: Case) -> bool:
    if record.case is None:
        return False
    fields = record.case.fields
    return all(hand_written.fields.get(key) == fields[key] for key in fields if key != "id")


def _conflict_error(record: ReviewedRecord, detail: str, advice: str) -> ContentError:
    return ContentError("record-conflict", record.where, detail, f"Nothing was added. {advice}")


def _update_split(path: Path, changes: CaseChanges, side: Side) -> None:
    """Put new cases on `side`, and remove withdrawn ones. A case that has a side keeps it."""
    old: Split = {}
    if path.exists():
        state = read_split_state(path)
        if state.find_interrupted():
            raise GateError(
                "invalid-history", f"The last rotation of {path} was interrupted.", "Repeat it, to finish it."
            )
        old = state.split
    split = dict(old)
    for case_id, case in changes.items():
        if case is None:
            split.pop(case_id, None)
        else:
            split.setdefault(case_id, side)
    if split != old:
        write_split(path, split)


@contextlib.contextmanager
def _edit_files(paths: Sequence[Path]) -> Iterator[dict[Path, bytes | None]]:
    """Give the files' contents, under the lock that a rotation takes too. If the block fails, put them back."""
    with contextlib.ExitStack() as locks:
        for folder in sorted({path.parent.resolve() for path in paths}):
            folder.mkdir(parents=True, exist_ok=True)
            locks.enter_context(lock_folder(folder))
        before = {path: _read_if_present(path) for path in paths}
        try:
            yield before
        except BaseException:
            for path, data in before.items():
                if data is None:
                    path.resolve().unlink(missing_ok=True)
                elif _read_if_present(path) != data:
                    write_atomically(path.resolve(), data)
            raise


def _read_if_present(path: Path) -> bytes | None:
    return read_bytes(path) if path.exists() else None
