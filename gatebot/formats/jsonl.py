"""The run protocol's own format: one JSON object for each case."""

import json
from collections.abc import Iterator
from typing import Any

from gatebot.errors import GateError
from gatebot.formats.rows import Row
from gatebot.jsonl import id_of, read_objects


def read(data: bytes, name: str) -> Iterator[Row]:
    for line, row in read_objects(data, name, "invalid-results"):
        where = f"{name}, line {line},"
        scores, error = row.get("scores"), row.get("error")
        yield Row(
            id=id_of(row, where, "invalid-results"),
            line=line,
            scores=scores if isinstance(scores, dict) else {},
            fields=row,
            error=_error(error, answered="output" in row or bool(scores)),
            round=row.get("round"),
            dry_run=_flag(row, "dry_run", False, where),
            confirmed=_flag(row, "confirmed", True, where),
        )


def _error(error: Any, answered: bool) -> str | None:
    """Harnesses write null, false or "" beside a good answer; alone, "" is an exception without a message."""
    if error is None or (answered and not error):
        return None
    return (error or "an error without a message") if isinstance(error, str) else json.dumps(error)


def _flag(row: dict[str, Any], key: str, default: bool, where: str) -> bool:
    value = row.get(key)
    if value is None:
        return default
    if value not in (True, False):
        raise GateError("invalid-results", f'{where} has a "{key}" that is neither true nor false.')
    return bool(value)
