"""Checks one file's content against what an [[artifacts]] table asks: a schema, and a time of expiry."""

import re
from collections.abc import Iterator, Mapping
from datetime import datetime
from typing import TYPE_CHECKING, Any

from gatebot.json_schema.document import MISSING, JsonProblem, find_value, format_value
from gatebot.jsonl import as_id
from gatebot.model.artifacts import ArtifactRule
from gatebot.text import first_few

if TYPE_CHECKING:  # jsonschema is slow to import
    from gatebot.json_schema.schema import Schema

_TIME_WITH_ZONE = re.compile(r"\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d(\.\d+)?(Z|[+-]\d\d:\d\d)")


def check_rules(
    rules: list[ArtifactRule], schemas: Mapping[str, "Schema"], now: datetime | None, document: Any
) -> Iterator[JsonProblem]:
    """Yield a document's problems under each rule. Without `now`, it may be of any age."""
    for rule in rules:
        yield from _check_schema(rule, schemas, document)
        if now and rule.valid_until:
            yield from _check_expiry(rule.valid_until, now, document)


def parse_deadline(value: Any) -> datetime | None:
    """Return the time that a value spells, or None unless it is a time with a zone."""
    if not isinstance(value, str) or not _TIME_WITH_ZONE.fullmatch(value.upper()):
        return None
    try:
        return datetime.fromisoformat(value.upper())
    except ValueError:
        return None


def _check_schema(
    rule: ArtifactRule, schemas: Mapping[str, "Schema"], document: Any
) -> Iterator[JsonProblem]:
    """Check a document against the rule's one schema, or against the schema of the document's version."""
    if rule.schema_:
        yield from schemas[rule.schema_].find_problems(document)
        return
    pointer = rule.version or ""
    version = find_value(document, pointer)
    name = as_id(version)
    path = rule.schemas.get(name or "")
    if path:
        yield from schemas[path].find_problems(document)
        return
    known = first_few(rule.schemas, 10)
    if version is MISSING:
        yield JsonProblem(pointer, f"is missing, and must be one of the versions {known}")
    elif name is None:
        yield JsonProblem(pointer, f"is no version: the known ones are {known}")
    else:
        yield JsonProblem(
            pointer, f"is the unknown version {format_value(version)}: the known ones are {known}"
        )


def _check_expiry(pointer: str, now: datetime, document: Any) -> Iterator[JsonProblem]:
    value = find_value(document, pointer)
    deadline = parse_deadline(value)
    if value is MISSING:
        yield JsonProblem(pointer, "is missing, so the file cannot be shown to be current")
    elif deadline is None:
        yield JsonProblem(pointer, 'must be a time with a zone, such as "2030-01-31T12:00:00Z"')
    elif deadline <= now:
        yield JsonProblem(pointer, f"expired at {value[:40]}")
