"""Parses JSON that every reader would read alike, and finds places in it."""

import json
import math
import re
from collections import Counter
from collections.abc import Collection, Iterable, Iterator
from typing import Any, NamedTuple, Self

from jsonpointer import EndOfList, escape, resolve_pointer

from gatebot.errors import FileError
from gatebot.files import MIB, decode
from gatebot.text import printable

MAX_JSON_BYTES = 16 * MIB
MAX_DEPTH = 64
TOO_DEEP = f"is nested deeper than the limit of {MAX_DEPTH} levels"
TOO_LARGE = f"is larger than the limit of {MAX_JSON_BYTES // MIB} MiB"
MISSING = object()  # what a pointer leads to if there is no such value
# A string, a bracket, a comma, a newline, or another value such as a number.
_TOKEN = re.compile(r'"(?:[^"\\]++|\\.)*+"|[][{},\n]|[^][{},:"\s]+')


class JsonProblem(NamedTuple):
    """Something that is wrong at one place of a JSON file."""

    pointer: str  # "" for the whole file
    message: str  # it goes on from the place: "is missing"
    line: int | None = None

    @classmethod
    def from_sentence(cls, summary: str, sentence: str) -> Self:
        """Return a problem of the whole file. A problem's message has no full stop, so the sentence loses its own."""
        return cls("", f"{summary}: {sentence.removesuffix('.')}")


class UnreadableJsonError(Exception):
    """A file is not JSON, or readers would disagree on what it says."""

    def __init__(self, problem: JsonProblem) -> None:
        self.problem = problem


class _DuplicateKey(NamedTuple):
    """Stands in for an object that has this key twice."""

    key: str


def parse_strict_json(data: bytes) -> Any:
    """Parse JSON, and refuse duplicate keys, numbers that are not finite, and files past the limits."""
    if len(data) > MAX_JSON_BYTES:
        raise UnreadableJsonError(JsonProblem("", TOO_LARGE))
    try:
        value = json.loads(decode(data, "it"), object_pairs_hook=_build_object, parse_int=_parse_integer)
    except FileError as error:
        raise UnreadableJsonError(JsonProblem("", error.problem)) from error
    except json.JSONDecodeError as error:
        raise UnreadableJsonError(_describe_syntax_error(error)) from error
    except RecursionError as error:
        raise UnreadableJsonError(JsonProblem("", TOO_DEEP)) from error
    problem = next(_find_ambiguities(value, ()), None)
    if problem:
        lines = find_lines(data, [problem.pointer])
        raise UnreadableJsonError(problem._replace(line=lines.get(problem.pointer)))
    return value


def _build_object(pairs: list[tuple[str, Any]]) -> dict[str, Any] | _DuplicateKey:
    members = dict(pairs)
    if len(members) == len(pairs):
        return members
    [(commonest_key, _)] = Counter(key for key, _ in pairs).most_common(1)
    return _DuplicateKey(commonest_key)


def _parse_integer(digits: str) -> int | float:
    """Return the integer, or infinity if a reader that has only floats could not take it."""
    return int(digits) if math.isfinite(float(digits)) else math.inf


def _describe_syntax_error(error: json.JSONDecodeError) -> JsonProblem:
    cause = error.msg.removesuffix(" at")  # as in "Unterminated string starting at"
    message = f"is not JSON: {cause[0].lower()}{cause[1:]} at column {error.colno}"
    return JsonProblem("", message, error.lineno)


def _find_ambiguities(value: Any, path: tuple[str | int, ...]) -> Iterator[JsonProblem]:
    if isinstance(value, _DuplicateKey):
        yield JsonProblem(format_pointer([*path, value.key]), "is a duplicate key")
    elif isinstance(value, float) and not math.isfinite(value):
        yield JsonProblem(format_pointer(path), "is NaN, infinite or too large for a number")
    elif isinstance(value, dict | list):
        if len(path) >= MAX_DEPTH:
            yield JsonProblem("", TOO_DEEP)
            return
        members = value.items() if isinstance(value, dict) else enumerate(value)
        for key, member in members:
            yield from _find_ambiguities(member, (*path, key))


def format_value(value: Any) -> str:
    """Return a value as JSON for a message: on one line, and cut short."""
    return printable(json.dumps(value, ensure_ascii=False), 100)


def format_pointer(path: Iterable[str | int]) -> str:
    """Return the JSON pointer for a sequence of keys and indexes."""
    return "".join(f"/{escape(str(key))}" for key in path)


def find_value(document: Any, pointer: str) -> Any:
    """Return the value that `pointer` names, or MISSING."""
    value = resolve_pointer(document, pointer, MISSING)
    return MISSING if isinstance(value, EndOfList) else value  # "/-" names the place after the last item


def find_lines(data: bytes, pointers: Collection[str]) -> dict[str, int]:
    """Return the line on which each pointer's value starts, in a file that is JSON."""
    wanted = set(pointers)
    depths = {pointer.count("/") for pointer in wanted}  # formatting every value's pointer would be slow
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
        else:  # a value starts
            if len(path) in depths:
                pointer = format_pointer(path)
                if pointer in wanted:
                    lines[pointer] = line
            if token == "[":
                path.append(0)
            elif token == "{":
                path.append(None)
    return lines
