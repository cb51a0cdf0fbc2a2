"""Edits a JSON Lines file of cases, and keeps the lines that a person wrote as they are."""

import codecs
from collections.abc import Collection, Mapping
from typing import NamedTuple

from gatebot.curation.provenance import ReviewsByCase
from gatebot.curation.records import compute_opaque_id, format_case_line
from gatebot.exam.cases import parse_cases
from gatebot.model.case import Case

CaseChanges = Mapping[str, Case | None]
"""The new content of each case, by id. None withdraws the case."""


class ChangeCounts(NamedTuple):
    """How many cases an edit changed, in each way."""

    added: int
    updated: int
    withdrawn: int


class CasesFile:
    """The lines of a cases file. A case that no review matches counts as hand-written, and no review changes it."""

    def __init__(self, data: bytes, name: str, reviews: ReviewsByCase) -> None:
        self.name = name
        self.hand_written: dict[int, Case] = {}  # by line number
        self.reviewed: dict[str, Case] = {}  # by id
        self.changed = False
        self._kept_lines: dict[int, bytes] = {}  # hand-written or blank, by line number
        self._reviewed_lines: dict[str, bytes] = {}
        self._byte_order_mark = codecs.BOM_UTF8 if data.startswith(codecs.BOM_UTF8) else b""
        self._line_ending = b"\r\n" if b"\r\n" in data else b"\n"

        lines = data.removeprefix(codecs.BOM_UTF8).splitlines()
        has_cases = any(line.strip() for line in lines)
        cases = iter(parse_cases(data, name) if has_cases else [])
        for number, line in enumerate(lines, 1):
            if not line.strip():
                self._kept_lines[number] = line
                continue
            case = next(cases)
            if any(review.digest == case.digest for review in reviews.get(case.id, [])):
                self.reviewed[case.id] = case
                self._reviewed_lines[case.id] = line
            else:
                self.hand_written[number] = case
                self._kept_lines[number] = line

    def list_record_ids(self) -> set[str]:
        """Return every id by which a record may refer to one of the cases."""
        return self.reviewed.keys() | self.find_hand_written_lines().keys()

    def find_hand_written_lines(self) -> dict[str, int]:
        """Return the line of each hand-written case, by its own id and by the id that a record of it would have."""
        lines = {}
        for number, case in self.hand_written.items():
            lines[case.id] = number
            lines[compute_opaque_id(case.fields.get("input"))] = number
        return lines

    def list_contradicted(self, digests: Mapping[str, str | None]) -> set[str]:
        """Return the ids of the reviewed cases for which `digests` gives another digest, or None."""
        return {
            case.id for case in self.reviewed.values() if digests.get(case.id, case.digest) != case.digest
        }

    def remove(self, ids: Collection[str]) -> None:
        """Remove cases, hand-written ones too."""
        self.apply(dict.fromkeys(ids))
        for number, case in list(self.hand_written.items()):
            if case.id in ids:
                del self.hand_written[number]
                del self._kept_lines[number]
                self.changed = True

    def apply(self, changes: CaseChanges) -> ChangeCounts:
        """Add, update and withdraw reviewed cases, and count those that really changed."""
        added = updated = withdrawn = 0
        for case_id, case in changes.items():
            old = self.reviewed.get(case_id)
            if case == old:
                continue
            self.changed = True
            if case is None:
                withdrawn += 1
                del self.reviewed[case_id]
                del self._reviewed_lines[case_id]
                continue
            if old is None:
                added += 1
            else:
                updated += 1
            self.reviewed[case_id] = case
            self._reviewed_lines[case_id] = format_case_line(case).removesuffix(b"\n")
        return ChangeCounts(added, updated, withdrawn)

    def to_bytes(self) -> bytes:
        """Return the hand-written lines, and then the reviewed ones by id, saved in the way the file was."""
        reviewed = [line for _, line in sorted(self._reviewed_lines.items())]
        lines = [*self._kept_lines.values(), *reviewed]
        return self._byte_order_mark + b"".join(line + self._line_ending for line in lines)
