"""Read and write JSON Lines: one object a line, each with an id."""

import codecs
import json
import re
from collections.abc import Iterable, Iterator, Mapping
from typing import IO, Any

from pydantic_core import from_json

from gatebot.codes import Code
from gatebot.errors import FileError
from gatebot.files import decode, read_blocks
from gatebot.text import printable

MAX_ID_LENGTH = 2000
ID_RULE = f"a whole number, or a text of 1 to {MAX_ID_LENGTH:,} characters"


def read_objects(content: bytes | IO[bytes], name: str, code: Code) -> Iterator[tuple[int, dict[str, Any]]]:
    """Yield each line's number and object, reading no further than that line.

    Problems are raised under `code`. The parser caps nesting at 200.
    """
    lines = _read_lines(content, name)
    for number, line in enumerate(lines, 1):
        if number == 1:
            line = line.removeprefix(codecs.BOM_UTF8)
        try:
            value = from_json(line)
        except ValueError as error:
            if not line.strip():
                continue
            decode(line, name, number)  # only to name the cause if it is not UTF-8: the parser takes bytes
            # The parser sees one line at a time, so its own line number is always 1.
            cause = re.sub(r" at line \d+ column", " at column", str(error))
            if cause.startswith("EOF") and next(lines, None) is None:
                cause = "the file stops in the middle of it"
            advice = "Write one whole JSON object a line."
            raise FileError(code, name, f"is not JSON: {cause}", advice, line=number) from error
        if not isinstance(value, dict):
            raise FileError(code, name, "is not a JSON object", "Write one object a line.", line=number)
        yield number, value


def _read_lines(content: bytes | IO[bytes], name: str) -> Iterator[bytes]:
    """Yield the lines without their ends, which may be LF, CRLF or CR."""
    for block in read_blocks(content, name):
        yield from block.splitlines()


def write_objects(objects: Iterable[Mapping[str, Any]]) -> bytes:
    """Return the objects as the content of a JSON Lines file."""
    return "".join(json.dumps(value) + "\n" for value in objects).encode()


def as_id(value: Any) -> str | None:
    """Return an id as text, so that 7, 7.0 and "7" are one. Return None if `value` cannot be an id."""
    if type(value) is str:
        return value if 0 < len(value) <= MAX_ID_LENGTH else None
    if type(value) is int or (type(value) is float and value.is_integer()):
        return str(int(value))
    return None


def read_id(row: Mapping[str, Any], file: str, code: Code, line: int | None = None) -> str:
    """Return a row's id as text. Raise under `code` if it has none, or one that cannot be an id."""
    row_id = row.get("id")
    if type(row_id) is str and 0 < len(row_id) <= MAX_ID_LENGTH:
        return row_id  # the usual id, at the least cost
    if "id" not in row:
        raise FileError(code, file, 'has no "id"', line=line)
    row_id = as_id(row["id"])
    if row_id is None:
        shown = printable(json.dumps(row["id"]), 60)
        raise FileError(code, file, f"has the id {shown}", f"An id is {ID_RULE}.", line=line)
    return row_id
