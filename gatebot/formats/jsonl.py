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
        case = read_id(fields, name, "invalid-results", line)
        # A file may have a million rows, so the usual one pays for no keywords and no checks that it does not need.
        row = Row(case, line, scores if type(scores) is dict else {}, fields, fields)
        row.round = fields.get("round")
        if "error" in fields:
            row.error = _read_error(fields)
        if "dry_run" in fields or "confirmed" in fields:
            row.dry_run = _read_flag(fields, "dry_run", name, line, default=False)
            row.confirmed = _read_flag(fields, "confirmed", name, line, default=True)
        yield row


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
