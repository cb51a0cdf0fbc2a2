"""Reads reviewed records, and makes a case of each."""

import json
from collections.abc import Iterator, Mapping
from datetime import UTC, datetime, timedelta
from pathlib import Path
from typing import Any, NamedTuple

from pydantic import ValidationError

from gatebot.curation.aliases import Aliases
from gatebot.errors import ContentError, FileError, GateError
from gatebot.exam.cases import parse_cases
from gatebot.files import read_bytes
from gatebot.graders.table import find_grader
from gatebot.jsonl import read_objects
from gatebot.model.base import digest_bytes
from gatebot.model.case import Case
from gatebot.model.curation import Provenance, Record, Review
from gatebot.model.parse import explain_invalid
from gatebot.model.suite import Suite
from gatebot.text import printable

CLOCK_SKEW = timedelta(minutes=5)


class ReviewedRecord(NamedTuple):
    """A record, as the entry for the provenance file and the case that it makes."""

    where: str  # its file and line
    provenance: Provenance
    case: Case | None  # a rejection has none


def read_records(file: Path, suite: Suite, aliases: Aliases) -> Iterator[ReviewedRecord]:
    """Yield each record of a file. Raise at the first one that is invalid, or that the grader cannot use."""
    name = printable(str(file))
    latest_allowed = datetime.now(UTC) + CLOCK_SKEW
    for number, row in read_objects(read_bytes(file), name, "invalid-record"):
        where = f"{name}, line {number}"
        try:
            record = Record.model_validate(row)
            if record.judged_at > latest_allowed:  # it would outrank every correction
                raise ValueError("`judged_at` is in the future.")
            case = _build_checked_case(record, suite, aliases)
        except ValidationError as error:
            raise _record_error(where, explain_invalid(error, Record)) from error
        except ValueError as error:
            raise _record_error(where, str(error)) from error
        # These two name the record's line in place of the case, which may be held out.
        except ContentError as error:
            raise _record_error(where, error.detail) from error
        except FileError as error:
            raise _record_error(where, f"it {error.problem}.") from error
        except GateError as error:
            raise _record_error(where, error.message) from error

        review = {key: getattr(record, key) for key in Review.model_fields}
        if record.decision == "accepted":
            yield ReviewedRecord(where, Provenance(**review, case=case.id, digest=case.digest), case)
        else:
            yield ReviewedRecord(where, Provenance(**review, case=case.id, digest=None), None)


def compute_opaque_id(value: Any) -> str:
    """Return an id that is the same for equal values, and says nothing of where they came from."""
    digest = digest_bytes(json.dumps(value, sort_keys=True).encode())
    return digest.removeprefix("sha256:")[:16]


def build_reviewed_case(fields: Mapping[str, Any]) -> Case:
    """Return the case that a record with this input and these labels makes."""
    row = {**fields, "id": compute_opaque_id(fields.get("input"))}
    (case,) = parse_cases(json.dumps(row).encode(), "The case")
    return case


def format_case_line(case: Case) -> bytes:
    """Return a line for a cases file: the id, the input, and then the other keys, sorted at every depth."""
    ordered = {"id": None, "input": None}
    ordered.update(json.loads(json.dumps(case.fields, sort_keys=True)))
    return json.dumps(ordered, ensure_ascii=False).encode() + b"\n"


def _build_checked_case(record: Record, suite: Suite, aliases: Aliases) -> Case:
    fields = {"input": aliases.apply(record.input)}
    for key, label in record.judgment.items():
        fields[key] = aliases.apply(label, may_be_id=key == "expected")
    case = build_reviewed_case(fields)
    if record.decision == "accepted":
        find_grader(suite).check_case(case)
    return case


def _record_error(where: str, detail: str) -> ContentError:
    return ContentError("invalid-record", where, detail, "Nothing was added. docs/cases.md shows a record.")
