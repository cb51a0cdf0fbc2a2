"""Adding reviewed records to a cases file. The result depends on the records, and not on their order."""

import codecs
import contextlib
import json
from collections import Counter
from collections.abc import Collection, Iterator, Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

from gatebot.curation.checkout import PROVENANCE, Checkout
from gatebot.curation.provenance import by_case, read_provenance
from gatebot.curation.records import Judged, line_of, opaque_id
from gatebot.errors import GateError
from gatebot.exam.cases import parse_cases
from gatebot.exam.rotation import locked, read_state, write_split
from gatebot.exam.split import Side, Split
from gatebot.files import read_bytes, write_atomically
from gatebot.model.case import Case
from gatebot.model.curation import Provenance
from gatebot.text import printable


class Intake(NamedTuple):
    new_records: int
    added: int
    updated: int
    withdrawn: int
    unmatched: int  # new rejections of an input that was never accepted
    written: list[str]


class Line(NamedTuple):
    number: int
    text: bytes
    case: Case | None  # a blank line has none


def cases_file(checkout: Checkout) -> Path:
    suite = checkout.suite
    if not isinstance(suite.cases, str) or suite.grader == "checks" or suite.qrels:
        raise GateError(
            "usage",
            f"The suite {checkout.name} does not keep its cases and their labels in one JSON Lines file.",
            "Add to its tasks, store or qrels directly.",
        )
    return checkout.root / suite.cases


def add_records(checkout: Checkout, records: Sequence[Judged], side: Side) -> Intake:
    file, log = cases_file(checkout), checkout.beside_cases(PROVENANCE)
    split_file = checkout.root / checkout.suite.split if checkout.suite.split else None
    if side == "holdout" and not split_file:
        raise GateError("usage", f"The suite {checkout.name} has no `split`.", "Give it one, or drop --side.")
    checkout.require_hidden(log)
    files = [path for path in (split_file, file, log) if path]
    with _changing(files) as before:
        stored = read_provenance(checkout)
        new = _new(stored, records)
        reviews = by_case([*stored, *(record.provenance for record in new)])
        lines = _lines(before[file] or b"", checkout.shown(file))
        ours = {line.case.id: line for line in lines if line.case and _is_reviewed(line.case, reviews)}
        by_hand = [line for line in lines if not line.case or line.case.id not in ours]
        # Repeated ones too: they bring back a case that was lost, as when only its file was reverted.
        deciding = [record for record in records if reviews[record.provenance.case][-1] == record.provenance]
        if checkout.suite.holdout:
            deciding = list(_unsealed(deciding, stored, {line.case.id for line in lines if line.case}))
        changes = _changes(deciding, {record.provenance for record in new}, by_hand, checkout.shown(file))

        rows, tally = {case: line.text for case, line in ours.items()}, Counter[str]()
        for case_id, case in changes.items():
            if not case:
                tally["withdrawn"] += bool(rows.pop(case_id, None))
            elif case_id not in ours or ours[case_id].case != case:
                tally["updated" if case_id in ours else "added"] += 1
                rows[case_id] = line_of(case)

        if split_file:
            _place(split_file, changes, rows, side)
        if tally.total():
            texts = [*(line.text for line in by_hand), *(rows[case] for case in sorted(rows))]
            write_atomically(file.resolve(), _joined(before[file] or b"", texts))
        if new:  # last, so that repeating a command that was killed finishes it
            entries = (entry.model_dump(mode="json") for each in reviews.values() for entry in each)
            write_atomically(log.resolve(), "".join(json.dumps(e, sort_keys=True) + "\n" for e in entries))
        written = [checkout.shown(path) for path in files if _content(path) != before[path]]
    unmatched = sum(not any(each.digest for each in reviews[record.provenance.case]) for record in new)
    return Intake(len(new), tally["added"], tally["updated"], tally["withdrawn"], unmatched, written)


def _new(stored: Sequence[Provenance], records: Sequence[Judged]) -> list[Judged]:
    by_key = {(entry.source, entry.key): entry for entry in stored}
    by_moment = {(entry.case, entry.judged_at): entry for entry in stored}
    new = []
    for record in records:
        entry = record.provenance
        if (twin := by_key.setdefault((entry.source, entry.key), entry)) is entry:
            new.append(record)
        elif twin != entry:
            raise GateError(
                "record-conflict",
                f"{record.where}: {_named(twin)} already names a record with other content.",
                "Nothing was added. A new judgment needs a new key, and a repeated one the same aliases.",
            )
        if (rival := by_moment.setdefault((entry.case, entry.judged_at), entry)).digest != entry.digest:
            raise GateError(
                "record-conflict",
                f"{record.where}: {_named(rival)} judges the same input otherwise, at the same time.",
                "Nothing was added. Give the one that should count a later `judged_at`.",
            )
    return new


def _named(entry: Provenance) -> str:
    return f"the key {printable(entry.key, 80)} of {printable(entry.source, 80)}"


def _unsealed(
    records: Sequence[Judged], stored: Sequence[Provenance], shown: Collection[str]
) -> Iterator[Judged]:
    """An accepted case that has left the file may be in the sealed holdout, and must not be brought back."""
    latest = {case: reviews[-1] for case, reviews in by_case(stored).items()}
    for record in records:
        last = latest.get(record.provenance.case)
        if not (last and last.digest) or last.case in shown:
            yield record
        elif last != record.provenance:
            raise GateError(
                "record-conflict",
                f"{record.where}: its case has left the cases file, and may be in the sealed holdout.",
                "Nothing was added. Drop the record, and change the case where it is.",
            )


def _is_reviewed(case: Case, reviews: Mapping[str, list[Provenance]]) -> bool:
    return any(review.digest == case.digest for review in reviews.get(case.id, []))


def _changes(
    deciding: Sequence[Judged], new: Collection[Provenance], by_hand: Sequence[Line], name: str
) -> dict[str, Case | None]:
    """What becomes of each case. One that a person wrote or edited is neither changed nor doubled."""
    theirs = {
        key: (line.number, line.case.fields)
        for line in by_hand
        if line.case
        for key in (line.case.id, opaque_id(line.case.fields.get("input")))
    }
    changes = {}
    for where, provenance, case in deciding:
        if provenance.case not in theirs:
            changes[provenance.case] = case
            continue
        number, fields = theirs[provenance.case]
        agrees = case and all(fields.get(key) == value for key, value in case.fields.items() if key != "id")
        if provenance in new and not agrees:
            raise GateError(
                "record-conflict",
                f"{where}: it disagrees with the hand-written case on line {number} of {name}.",
                "Nothing was added. Correct or remove that line, or drop the record.",
            )
    return changes


def _place(file: Path, changed: Collection[str], kept: Collection[str], side: Side) -> None:
    """A case that has a side keeps it."""
    split: Split = {}
    if file.exists():
        if (state := read_state(file)).unfinished():
            raise GateError(
                "invalid-history", f"The last rotation of {file} was interrupted.", "Repeat it, to finish it."
            )
        split = state.split
    placed = {case: side for case in changed if case in kept} | {
        case: where for case, where in split.items() if case in kept or case not in changed
    }
    if placed != split:
        write_split(file, placed)


def _lines(data: bytes, name: str) -> list[Line]:
    texts = data.removeprefix(codecs.BOM_UTF8).splitlines(keepends=True)
    cases = iter(parse_cases(data, name) if any(map(bytes.strip, texts)) else [])
    return [Line(number, text, next(cases) if text.strip() else None) for number, text in enumerate(texts, 1)]


def _joined(old: bytes, texts: Sequence[bytes]) -> bytes:
    """Saved in the way that the old file was."""
    mark = codecs.BOM_UTF8 if old.startswith(codecs.BOM_UTF8) else b""
    ending = b"\r\n" if b"\r\n" in old else b"\n"
    return mark + b"".join(text.rstrip(b"\r\n") + ending for text in texts)


def _content(path: Path) -> bytes | None:
    return read_bytes(path) if path.exists() else None


@contextlib.contextmanager
def _changing(files: Sequence[Path]) -> Iterator[dict[Path, bytes | None]]:
    """The files' contents, under the lock that a rotation takes too. If the block fails, they are put back."""
    with contextlib.ExitStack() as locks:
        for folder in sorted({path.parent.resolve() for path in files}):
            folder.mkdir(parents=True, exist_ok=True)
            locks.enter_context(locked(folder))
        before = {path: _content(path) for path in files}
        try:
            yield before
        except BaseException:
            for path, data in before.items():
                if data is None:
                    path.resolve().unlink(missing_ok=True)
                elif _content(path) != data:
                    write_atomically(path.resolve(), data)
            raise
