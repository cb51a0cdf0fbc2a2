"""Replaces production's ids with local ones."""

import re
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

from gatebot.errors import GateError
from gatebot.files import decode, read_bytes
from gatebot.text import printable

ID_KEY = re.compile(r"(^|_)id$|Id$|ID$")
WORD_START = re.compile(r"(?<![\w-])")
WORD_END = re.compile(r"(?![\w-])")


class Aliases:
    """The replacements that `--alias` asks for. Each argument is OLD=NEW, or a file of such lines."""

    def __init__(self, arguments: Sequence[str] = ()) -> None:
        self._local_ids: dict[str, str] = {}
        for where, pair in _read_pairs(arguments):
            old, _, new = (part.strip() for part in pair.partition("="))
            if not (old and new):
                raise GateError("usage", f"{where} is not OLD=NEW.")
            if self._local_ids.get(old, new) != new:
                raise GateError("usage", f"{where} gives {printable(old, 80)} a second alias.")
            self._local_ids[old] = new
        self._lengths = sorted({len(old) for old in self._local_ids}, reverse=True)

    def apply(self, value: Any, *, may_be_id: bool = True) -> Any:
        """Return a JSON value with its ids replaced. A whole number counts as an id only if `may_be_id`."""
        if isinstance(value, str):
            return self._replace_in_text(value)
        if isinstance(value, list):
            return [self.apply(item) for item in value]
        if isinstance(value, dict):
            return self._replace_in_object(value)
        if may_be_id and type(value) is int:
            return self._local_ids.get(str(value), value)
        return value

    def _replace_in_object(self, original: dict[str, Any]) -> dict[str, Any]:
        replaced = {}
        for key, item in original.items():
            names_an_id = bool(ID_KEY.search(key))  # a number under any other key is a grade or a cost
            replaced[self.apply(key)] = self.apply(item, may_be_id=names_an_id)
        if len(replaced) < len(original):
            raise ValueError("--alias turns two keys of one object into the same key.")
        return replaced

    def _replace_in_text(self, text: str) -> str:
        """Replace whole words in one pass, so that an alias is never replaced in its turn."""
        if not self._local_ids:
            return text
        pieces = []
        copied_to = 0
        for word in WORD_START.finditer(text):
            start = word.start()
            if start < copied_to:
                continue
            old = self._find_longest_id(text, start)
            if old:
                pieces += [text[copied_to:start], self._local_ids[old]]
                copied_to = start + len(old)
        return "".join(pieces) + text[copied_to:]

    def _find_longest_id(self, text: str, start: int) -> str | None:
        # One look-up for each length, which is as quick for a million aliases as for one.
        for length in self._lengths:
            end = start + length
            if end <= len(text) and text[start:end] in self._local_ids and WORD_END.match(text, end):
                return text[start:end]
        return None


def _read_pairs(arguments: Sequence[str]) -> Iterator[tuple[str, str]]:
    """Yield where each OLD=NEW was given, and its text."""
    for argument in arguments:
        if "=" in argument:
            yield f"--alias {printable(argument, 80)}", argument
            continue
        name = printable(argument)
        if not (argument and Path(argument).exists()):
            raise GateError("usage", f"--alias {name} is neither OLD=NEW nor a file.")
        text = decode(read_bytes(Path(argument)), name)
        for number, line in enumerate(text.splitlines(), 1):
            if line.strip():
                yield f"{name}, line {number},", line
