"""What an [[artifacts]] table asks of one file's content."""

from collections.abc import Iterator, Mapping
from datetime import datetime
from typing import Any

from gatebot.json_schema.deadline import as_deadline
from gatebot.json_schema.document import MISSING, Flaw, value_at
from gatebot.json_schema.messages import brief
from gatebot.json_schema.schema import Schema
from gatebot.jsonl import as_id
from gatebot.model.artifacts import ArtifactRule
from gatebot.text import first_few


def flaws_under(
    rules: list[ArtifactRule], schemas: Mapping[str, Schema], now: datetime | None, value: Any
) -> Iterator[Flaw]:
    """Without `now`, the file may be of any age."""
    for rule in rules:
        yield from _misfits(rule, schemas, value)
        if now and rule.valid_until and (cause := _expiry(value_at(value, rule.valid_until), now)):
            yield Flaw(rule.valid_until, cause)


def _misfits(rule: ArtifactRule, schemas: Mapping[str, Schema], value: Any) -> Iterator[Flaw]:
    pointer = rule.version or ""
    version = value_at(value, pointer)
    if path := rule.schema_ or rule.schemas.get(as_id(version) or ""):
        yield from schemas[path].flaws(value)
    elif version is MISSING:
        yield Flaw(pointer, f"is missing, and must be one of the versions {first_few(rule.schemas, 10)}")
    else:
        named = "no version" if as_id(version) is None else f"the unknown version {brief(version)}"
        yield Flaw(pointer, f"is {named}: the known ones are {first_few(rule.schemas, 10)}")


def _expiry(text: Any, now: datetime) -> str | None:
    if text is MISSING:
        return "is missing, so the file cannot be shown to be current"
    if deadline := as_deadline(text):
        return None if now < deadline else f"expired at {text[:40]}"
    return 'must be a time with a zone, such as "2030-01-31T12:00:00Z"'
