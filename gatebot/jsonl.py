"""JSON Lines: one object a line, each with an id."""

import codecs
import json
import re
from collections.abc import Iterable, Iterator, Mapping
from typing import Any

from pydantic_core import from_json

from gatebot.codes import Code
from gatebot.errors import GateError
from gatebot.files import decode
from gatebot.text import printable

MAX_ID_LENGTH = 2000
ID_RULE = f"a whole number, or a text of 1 to {MAX_ID_LENGTH:,} characters"


def read_objects(data: bytes, name: str, code: Code) -> Iterator[tuple[int, dict[str, Any]]]:
    """Each line's number and object. Problems are raised under `code`. The parser caps nesting at 200."""
    decode(data, name)
    lines = data.removeprefix(codecs.BOM_UTF8).splitlines()
    for number, line in enumerate(lines, 1):
        if not line.strip():
            continue
        try:
            value = from_json(line)
        except ValueError as error:
            cause = re.sub(r" at line \d+ column", " at column", str(error))
            if cause.startswith("EOF") and number == len(lines):
                cause = "the file stops in the middle of it"
            raise GateError(
                code, f"{name}, line {number}, is not JSON: {cause}.", "Write one whole JSON object a line."
            ) from error
        if not isinstance(value, dict):
            raise GateError(code, f"{name}, line {number}, is not a JSON object.", "Write one object a line.")
        yield number, value


def write_objects(objects: Iterable[Mapping[str, Any]]) -> bytes:
    return "".join(json.dumps(value) + "\n" for value in objects).encode()


def as_id(value: Any) -> str | None:
    """An id as text, so that 7, 7.0 and "7" are one. None if `value` cannot be an id."""
    if type(value) is str:
        return value if 0 < len(value) <= MAX_ID_LENGTH else None
    if type(value) is int or (type(value) is float and value.is_integer()):
        return str(int(value))
    return None


def id_of(row: Mapping[str, Any], where: str, code: Code) -> str:
    found = as_id(row.get("id"))
    if found is not None:
        return found
    if "id" not in row:
        raise GateError(code, f'{where} has no "id".')
    raise GateError(
        code,
        f"{where} has the id {printable(json.dumps(row['id']), 60)}.",
        f"An id is {ID_RULE}.",
    )
