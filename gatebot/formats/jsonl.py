"""Read the run protocol's own format: one JSON object for each case."""

import json
from collections.abc import Iterator
from typing import IO, Any

from gatebot.errors import FileError
from gatebot.formats.rows import NO_MESSAGE, Row
from gatebot.jsonl import read_id, read_objects


def read(data: bytes | IO[bytes], name: str) -> Iterator[Row]:
    """Yield a row for each line."""
    for line, fields in read_objects(data, name, "invalid-results"):
        scores = fields.get("scores")
        yield Row(
            id=read_id(fields, name, "invalid-results", line=line),
            line=line,
            scores=scores if isinstance(scores, dict) else {},
            fields=fields,
            metadata=fields,
            error=_read_error(fields),
            round=fields.get("round"),
            dry_run=_read_flag(fields, "dry_run", name, line, default=False),
            confirmed=_read_flag(fields, "confirmed", name, line, default=True),
        )


def _read_error(fields: dict[str, Any]) -> str | None:
    """Return the row's error as text, or None if it has none."""
    error = fields.get("error")
    if error is None:
        return None
    # Harnesses write false or "" beside a good answer. Alone, "" is an exception without a message.
    answered = "output" in fields or fields.get("scores")
    if answered and not error:
        return None
    if isinstance(error, str):
        return error or NO_MESSAGE
    return json.dumps(error)


def _read_flag(fields: dict[str, Any], key: str, name: str, line: int, default: bool) -> bool:
    value = fields.get(key)
    if value is None:
        return default
    if value not in (True, False):
        raise FileError("invalid-results", name, f'has a "{key}" that is neither true nor false', line=line)
    return bool(value)
