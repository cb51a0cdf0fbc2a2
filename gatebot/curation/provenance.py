"""Where cases came from. It is kept beside them, so that one more source changes no case's digest."""

import json
from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence
from datetime import datetime
from typing import Any, NamedTuple

from pydantic import ValidationError

from gatebot.curation.checkout import PROVENANCE, Checkout
from gatebot.curation.records import as_reviewed
from gatebot.errors import GateError
from gatebot.files import read_bytes
from gatebot.jsonl import read_objects
from gatebot.model.case import Case
from gatebot.model.curation import Provenance, StatedOrigin
from gatebot.model.parse import parse_document


class Origin(NamedTuple):
    sources: set[str]
    created_at: datetime | None


def read_provenance(checkout: Checkout) -> list[Provenance]:
    path = checkout.beside_cases(PROVENANCE)
    name = checkout.shown(path)
    rows = read_objects(read_bytes(path) if path.exists() else b"", name, "invalid-document")
    try:
        return [parse_document(Provenance, json.dumps(row).encode(), f"{name}, line {n}") for n, row in rows]
    except GateError as error:
        raise GateError(error.code, error.message, error.advice or "Restore it from git.") from error


def by_case(entries: Iterable[Provenance]) -> dict[str, list[Provenance]]:
    """Each case's reviews. The one that counts is last."""
    reviews = defaultdict(list)
    for entry in sorted(entries, key=lambda entry: (entry.case, entry.judged_at, entry.source, entry.key)):
        reviews[entry.case].append(entry)
    return dict(reviews)


def origins_of(checkout: Checkout, cases: Sequence[Case]) -> dict[str, Origin]:
    """For the cases whose origin is known. One that was edited since its review is not among them."""
    if checkout.suite.grader == "checks":
        found = {case.id: _stated(checkout.task_file(case)) for case in cases}
    else:
        known = by_case(read_provenance(checkout))
        found = {case.id: _origin(case, known) for case in cases}
    return {case: origin for case, origin in found.items() if origin}


def source_counts(origins: Iterable[Origin]) -> dict[str, int]:
    return dict(sorted(Counter(source for origin in origins for source in origin.sources).items()))


def _origin(case: Case, known: Mapping[str, list[Provenance]]) -> Origin | None:
    twin = case if case.id in known or not known else as_reviewed(case.fields)
    if not (reviews := known.get(twin.id)):
        return _stated(case.fields)
    if reviews[-1].digest != twin.digest:
        return None
    sources = {review.source for review in reviews if review.decision == "accepted"}
    # A hand-written case may be older than every review of it.
    return Origin(sources, min(r.created_at or r.judged_at for r in reviews) if twin is case else None)


def _stated(fields: Mapping[str, Any]) -> Origin | None:
    try:
        stated = StatedOrigin.model_validate(fields.get("provenance"))
    except ValidationError:
        return None
    return Origin({stated.source}, stated.created_at)
