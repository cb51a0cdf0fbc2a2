"""Reading reviewed records, and making a case of each."""

import json
from collections.abc import Iterator, Mapping
from datetime import UTC, datetime, timedelta
from pathlib import Path
from typing import Any, NamedTuple

from pydantic import ValidationError

from gatebot.curation.aliases import Aliases
from gatebot.errors import GateError
from gatebot.exam.cases import parse_cases
from gatebot.files import read_bytes
from gatebot.graders.table import grader_of
from gatebot.jsonl import read_objects
from gatebot.model.base import digest_bytes
from gatebot.model.case import Case
from gatebot.model.curation import Provenance, Record, Review
from gatebot.model.parse import explain
from gatebot.model.suite import Suite
from gatebot.text import printable

CLOCK_SKEW = timedelta(minutes=5)


class Judged(NamedTuple):
    where: str
    provenance: Provenance
    case: Case | None  # a rejection has none


def opaque_id(value: Any) -> str:
    """Equal inputs get one id, which says nothing of where they came from."""
    return digest_bytes(json.dumps(value, sort_keys=True).encode()).removeprefix("sha256:")[:16]


def as_reviewed(fields: Mapping[str, Any]) -> Case:
    """The case that a record with this input and these labels makes."""
    (case,) = parse_cases(json.dumps({**fields, "id": opaque_id(fields.get("input"))}).encode(), "it")
    return case


def line_of(case: Case) -> bytes:
    """The same bytes, in whatever order a record had its keys."""
    ordered = json.loads(json.dumps(case.fields, sort_keys=True))
    return json.dumps({"id": None, "input": None} | ordered, ensure_ascii=False).encode() + b"\n"


def read_records(file: Path, suite: Suite, aliases: Aliases) -> Iterator[Judged]:
    name, latest = printable(str(file)), datetime.now(UTC) + CLOCK_SKEW
    for number, row in read_objects(read_bytes(file), name, "invalid-record"):
        where = f"{name}, line {number}"
        try:
            record = Record.model_validate(row)
            if record.judged_at > latest:  # it would outrank every correction
                raise ValueError("`judged_at` is in the future.")
            case = _case_of(record, suite, aliases)
        except ValueError as error:
            cause = explain(error, Record) if isinstance(error, ValidationError) else str(error)
            raise GateError(
                "invalid-record", f"{where}: {cause}", "Nothing was added. docs/cases.md shows a record."
            ) from error
        accepted = record.decision == "accepted"
        review = {key: getattr(record, key) for key in Review.model_fields}
        provenance = Provenance(**review, case=case.id, digest=case.digest if accepted else None)
        yield Judged(where, provenance, case if accepted else None)


def _case_of(record: Record, suite: Suite, aliases: Aliases) -> Case:
    question = aliases.apply(record.input)
    labels = {
        key: aliases.apply(value, may_be_id=key == "expected") for key, value in record.judgment.items()
    }
    try:
        case = as_reviewed({"input": question} | labels)
        if record.decision == "accepted" and (grader := grader_of(suite)):
            grader.check(case)
    except GateError as error:  # the record's line says enough, and the case may be held out
        cause = error.message.removeprefix(f"Case {opaque_id(question)}: ").replace("it, line 1,", "it")
        raise ValueError(cause) from error
    return case
