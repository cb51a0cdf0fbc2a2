"""Adds reviewed records to a suite's cases. The result depends on the records, and not on their order."""

import itertools
from collections.abc import Collection, Sequence
from pathlib import Path
from typing import NamedTuple

from gatebot.curation.aliases import Aliases
from gatebot.curation.cases_file import CaseChanges, CasesFile
from gatebot.curation.checkout import Checkout
from gatebot.curation.consensus import (
    Consensus,
    Disagreement,
    choose_digest,
    find_disagreements,
    list_absent_judges,
)
from gatebot.curation.provenance import group_reviews
from gatebot.curation.records import ReviewedRecord, read_records
from gatebot.curation.suite_files import SuiteFiles, find_cases_path
from gatebot.errors import ContentError, GateError
from gatebot.exam.split import Side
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
    no_consensus: int  # cases that some judge accepted, and that are left out
    missing: int  # cases with a consensus whose input and labels are neither in the file nor in the records
    disagreements: list[Disagreement]
    absent_judges: list[str]  # who count towards the consensus, and have no record
    written: list[str]  # the files that changed


def list_judges(checkout: Checkout, named: Sequence[str]) -> set[str]:
    """Return the judges who are `named` or, by default, the approvers, in the form that `casefold` gives."""
    judges = {judge.casefold() for judge in named or checkout.config.protect.approvers}
    if not judges:
        raise GateError("usage", "No judge is listed.", "Name each with --judge, or in `protect.approvers`.")
    return judges


def collect_records(
    checkout: Checkout, files: Sequence[Path], judges: Collection[str], aliases: Aliases
) -> RecordsByJudge:
    """Read the records in `files`, and set aside those that are not by `judges`."""
    find_cases_path(checkout)  # a suite that takes no records should be reported before any record is
    records = RecordsByJudge(listed=[], ignored=[])
    for file in files:
        for record in read_records(file, checkout.suite, aliases):
            if record.provenance.judge.casefold() in judges:
                records.listed.append(record)
            else:
                records.ignored.append(record)
    return records


def add_records(
    checkout: Checkout, records: Sequence[ReviewedRecord], side: Side, consensus: Consensus | None = None
) -> IntakeResult:
    """Update the suite's files from `records`. With `consensus`, decide every reviewed case again."""
    files = SuiteFiles(checkout)
    if side == "holdout" and not files.split_path:
        raise GateError("usage", f"The suite {checkout.name} has no `split`.", "Give it one, or drop --side.")
    checkout.require_hidden(files.provenance_path)

    with files.edit():
        stored = list(itertools.chain.from_iterable(files.stored.values()))
        new = _find_new_reviews(stored, records, consensus)
        reviews = group_reviews([*stored, *new])
        cases = files.read_cases(reviews)
        sealed = files.list_possibly_sealed(cases, by_consensus=consensus is not None)

        # Repeated records count too: they bring back a case that was lost, as when only its file was reverted.
        if consensus:
            chosen = {case_id: choose_digest(entries, consensus) for case_id, entries in reviews.items()}
            unsealed = _drop_possibly_sealed(records, new, sealed)
            deciding = [each for each in unsealed if each.case and each.case.digest == chosen[each.case.id]]
        else:
            chosen = {}
            latest = [each for each in records if reviews[each.provenance.case][-1] == each.provenance]
            deciding = _drop_possibly_sealed(latest, new, sealed)
        changes = {**dict.fromkeys(cases.list_contradicted(chosen)), **_plan_changes(deciding, new, cases)}
        counts = cases.apply(changes)

        absent = reviews.keys() - cases.list_record_ids() - sealed
        waiting = {case_id for case_id in absent & chosen.keys() if _was_ever_accepted(reviews[case_id])}
        files.update_split(changes, side)
        written = files.write(cases, reviews, absent & (files.left_out | waiting))

    missing = sum(chosen[case_id] is not None for case_id in waiting)
    return IntakeResult(
        new_records=len(new),
        added=counts.added,
        updated=counts.updated,
        withdrawn=counts.withdrawn,
        unmatched=sum(not _was_ever_accepted(reviews[review.case]) for review in new),
        no_consensus=len(waiting) - missing,
        missing=missing,
        disagreements=find_disagreements(records, reviews, consensus),
        absent_judges=list_absent_judges([*stored, *new], consensus),
        written=written,
    )


def _find_new_reviews(
    stored: Sequence[Provenance], records: Sequence[ReviewedRecord], consensus: Consensus | None
) -> set[Provenance]:
    """Return the reviews that are not stored yet. Raise if a record contradicts another."""
    by_key = {(review.source, review.key): review for review in stored}
    by_moment = {_identify_moment(review, consensus): review for review in stored}
    new = set()
    for record in records:
        review = record.provenance
        key = (review.source, review.key)
        if key not in by_key:
            by_key[key] = review
            new.add(review)
        elif by_key[key] != review:
            raise _conflict_error(
                record,
                f"{_describe_key(review)} already names a record with other content.",
                "A new judgment needs a new key, and a repeated one the same aliases.",
            )
        simultaneous = by_moment.setdefault(_identify_moment(review, consensus), review)
        if simultaneous.digest != review.digest:
            raise _conflict_error(
                record,
                f"{_describe_key(simultaneous)} judges the same input otherwise, at the same time.",
                "Give the one that should count a later `judged_at`.",
            )
    return new


def _identify_moment(review: Provenance, consensus: Consensus | None) -> tuple[object, ...]:
    """Return what reviews share if neither can replace the other. In a consensus, each judge has a say."""
    return review.case, review.judged_at, review.judge.casefold() if consensus else None


def _describe_key(review: Provenance) -> str:
    return f"the key {printable(review.key, 80)} of {printable(review.source, 80)}"


def _was_ever_accepted(reviews: Sequence[Provenance]) -> bool:
    return any(review.digest for review in reviews)


def _drop_possibly_sealed(
    records: Sequence[ReviewedRecord], new: Collection[Provenance], sealed: Collection[str]
) -> list[ReviewedRecord]:
    """Leave out the records of cases that may be sealed, which must not come back. Raise if one of them is new."""
    kept = []
    for record in records:
        if record.provenance.case not in sealed:
            kept.append(record)
        elif record.provenance in new:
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
    hand_written_lines = cases.find_hand_written_lines()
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
