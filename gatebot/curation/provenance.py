"""Tracks where cases came from. That is kept beside them, so that one more source changes no case's digest."""

import json
from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping, Sequence
from datetime import datetime
from pathlib import Path
from typing import Any, NamedTuple

from pydantic import ValidationError

from gatebot.curation.checkout import PROVENANCE, Checkout
from gatebot.curation.records import build_reviewed_case
from gatebot.errors import GateError
from gatebot.files import read_bytes, write_atomically
from gatebot.jsonl import read_objects
from gatebot.model.case import Case
from gatebot.model.curation import Provenance, StatedOrigin
from gatebot.model.parse import parse_document

ReviewsByCase = dict[str, list[Provenance]]
"""Each case's reviews, oldest first."""


class CaseOrigin(NamedTuple):
    """Where a case came from, and when, if that is known."""

    sources: set[str]
    created_at: datetime | None


def read_provenance(checkout: Checkout) -> list[Provenance]:
    """Return the entries of the suite's provenance file, which need not exist."""
    path = checkout.beside_cases(PROVENANCE)
    if not path.exists():
        return []
    name = checkout.format_path(path)
    rows = read_objects(read_bytes(path), name, "invalid-document")
    try:
        return [
            parse_document(Provenance, json.dumps(row).encode(), f"{name}, line {number}")
            for number, row in rows
        ]
    except GateError as error:
        raise GateError(error.code, error.message, error.advice or "Restore it from git.") from error


def write_provenance(path: Path, reviews: ReviewsByCase, left_out: Collection[str]) -> None:
    """Replace a provenance file, and mark the reviews of the cases that are `left_out`."""
    lines = []
    for case_id, entries in reviews.items():
        for entry in entries:
            row = entry.replace(left_out=case_id in left_out).model_dump(mode="json")
            for key in ("rubric", "left_out"):  # unused, they would change every line of an existing file
                if not row[key]:
                    del row[key]
            lines.append(json.dumps(row, sort_keys=True) + "\n")
    write_atomically(path.resolve(), "".join(lines))


def group_reviews(entries: Iterable[Provenance]) -> ReviewsByCase:
    """Group reviews by case, in an order that does not depend on the order in which they came."""
    reviews = defaultdict(list)
    for entry in sorted(entries, key=lambda entry: (entry.case, entry.judged_at, entry.source, entry.key)):
        reviews[entry.case].append(entry)
    return dict(reviews)


def find_origins(checkout: Checkout, cases: Sequence[Case]) -> dict[str, CaseOrigin]:
    """Return the origins that are known, by case id. A case that was edited since its review has none."""
    if checkout.suite.has_tasks():
        origins = {case.id: _parse_stated_origin(checkout.read_task_file(case)) for case in cases}
    else:
        reviews = group_reviews(read_provenance(checkout))
        origins = {case.id: _find_origin(case, reviews) for case in cases}
    return {case_id: origin for case_id, origin in origins.items() if origin}


def list_stated_sources(case: Case) -> set[str]:
    """Return the source that a hand-written case gives for itself, if it gives one."""
    origin = _parse_stated_origin(case.fields)
    return origin.sources if origin else set()


def _find_origin(case: Case, reviews: ReviewsByCase) -> CaseOrigin | None:
    if not reviews:
        return _parse_stated_origin(case.fields)
    # A hand-written case has an id of its own, but a record may have reviewed the same input.
    is_hand_written = case.id not in reviews
    reviewed = build_reviewed_case(case.fields) if is_hand_written else case
    entries = reviews.get(reviewed.id)
    if not entries:
        return _parse_stated_origin(case.fields)
    if all(entry.digest != reviewed.digest for entry in entries):
        return None
    sources = {entry.source for entry in entries if entry.decision == "accepted"}
    if is_hand_written:
        return CaseOrigin(sources, None)  # it may be older than every review of it
    return CaseOrigin(sources, min(entry.created_at or entry.judged_at for entry in entries))


def _parse_stated_origin(fields: Mapping[str, Any]) -> CaseOrigin | None:
    try:
        stated = StatedOrigin.model_validate(fields.get("provenance"))
    except ValidationError:
        return None
    return CaseOrigin({stated.source}, stated.created_at)
