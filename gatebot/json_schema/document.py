"""A JSON file that every reader would read alike, and places in it."""

import json
import math
import re
from collections import Counter
from collections.abc import Collection, Iterable, Iterator
from typing import Any, NamedTuple

from gatebot.errors import GateError
from gatebot.files import MIB, decode

MAX_BYTES = 16 * MIB
MAX_DEPTH = 64
TOO_DEEP = f"is nested deeper than the limit of {MAX_DEPTH} levels"
TOO_LARGE = f"is larger than the limit of {MAX_BYTES // MIB} MiB"
MISSING = object()
_TOKEN = re.compile(r'"(?:[^"\\]++|\\.)*+"|[][{},\n]|[^][{},:"\s]+')


class Flaw(NamedTuple):
    pointer: str
    message: str  # it goes on from the place: "is missing"
    line: int | None = None


class Unreadable(Exception):
    def __init__(self, flaw: Flaw) -> None:
        self.flaw = flaw


class _Repeated(NamedTuple):
    """Stands in for an object that has this key twice."""

    key: str


def parse(data: bytes) -> Any:
    if len(data) > MAX_BYTES:
        raise Unreadable(Flaw("", TOO_LARGE))
    try:
        value = json.loads(decode(data, "it"), object_pairs_hook=_object, parse_int=_integer)
    except GateError as error:
        raise Unreadable(Flaw("", "is not UTF-8")) from error
    except json.JSONDecodeError as error:
        cause = f"{error.msg[0].lower()}{error.msg[1:].removesuffix(' at')} at column {error.colno}"
        raise Unreadable(Flaw("", f"is not JSON: {cause}", error.lineno)) from error
    except RecursionError as error:
        raise Unreadable(Flaw("", TOO_DEEP)) from error
    if flaw := next(_ambiguities(value, ()), None):
        raise Unreadable(flaw._replace(line=lines_of(data, [flaw.pointer]).get(flaw.pointer)))
    return value


def _object(pairs: list[tuple[str, Any]]) -> dict[str, Any] | _Repeated:
    members = dict(pairs)
    if len(members) == len(pairs):
        return members
    return _Repeated(Counter(key for key, _ in pairs).most_common(1)[0][0])


def _integer(digits: str) -> int | float:
    return int(digits) if math.isfinite(float(digits)) else math.inf


def _ambiguities(value: Any, path: tuple[str | int, ...]) -> Iterator[Flaw]:
    if isinstance(value, _Repeated):
        yield Flaw(pointer_to([*path, value.key]), "is a duplicate key")
    elif isinstance(value, float) and not math.isfinite(value):
        yield Flaw(pointer_to(path), "is NaN, infinite or too large for a number")
    elif isinstance(value, dict | list):
        if len(path) >= MAX_DEPTH:
            yield Flaw("", TOO_DEEP)
            return
        for key, member in value.items() if isinstance(value, dict) else enumerate(value):
            yield from _ambiguities(member, (*path, key))


def pointer_to(path: Iterable[str | int]) -> str:
    return "".join("/" + str(key).replace("~", "~0").replace("/", "~1") for key in path)


def value_at(value: Any, pointer: str) -> Any:
    """What `pointer` names, or MISSING."""
    for key in pointer.split("/")[1:]:
        if isinstance(value, dict):
            value = value.get(key.replace("~1", "/").replace("~0", "~"), MISSING)
        elif isinstance(value, list) and re.fullmatch("0|[1-9][0-9]{0,8}", key) and int(key) < len(value):
            value = value[int(key)]
        else:
            return MISSING
    return value


def lines_of(data: bytes, pointers: Collection[str]) -> dict[str, int]:
    """The line on which each pointer's value starts, in a file that is JSON."""
    wanted = set(pointers)
    depths = {pointer.count("/") for pointer in wanted}
    lines = {}
    line = 1
    path: list[Any] = []  # an index, a key, or None while an object waits for its next key
    for match in _TOKEN.finditer(decode(data, "it")):
        token = match[0]
        if token == "\n":
            line += 1
        elif token in "]}":
            path.pop()
        elif token == ",":
            path[-1] = path[-1] + 1 if isinstance(path[-1], int) else None
        elif path and path[-1] is None:
            path[-1] = json.loads(token)
        else:
            if len(path) in depths and (pointer := pointer_to(path)) in wanted:
                lines[pointer] = line
            if token in "[{":
                path.append(0 if token == "[" else None)
    return lines
