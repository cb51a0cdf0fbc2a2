"""Respell JSON Schema's regular expressions, which are ECMA-262's, for Python's `re`."""

import functools
import re
import sys
from typing import Self

import regex

# How Python must spell what a `pattern` means by each sign, within square brackets and outside them.
_IN_CLASS = {
    r"\s": r"\t-\r\x20\xa0\u1680\u2000-\u200a\u2028\u2029\u202f\u205f\u3000\ufeff",
    r"\S": r"\x00-\x08\x0e-\x1f!-\x9f\xa1-\u167f\u1681-\u1fff\u200b-\u2027\u202a-\u202e\u2030-\u205e"
    r"\u2060-\u2fff\u3001-\ufefe\uff00-\U0010ffff",
}
_OUTSIDE_CLASS = {
    "$": r"\Z",
    ".": r"[^\n\r\u2028\u2029]",
    r"\s": "[" + _IN_CLASS[r"\s"] + "]",
    r"\S": "[^" + _IN_CLASS[r"\s"] + "]",
    "[^]": r"[\x00-\U0010ffff]",
    "[]": "(?!)",
    "(?<": "(?P<",
}
_ESCAPE = re.compile(r"\\[pPu]\{[\w=]{1,80}\}|\\c[A-Za-z]|\\.", re.DOTALL)
_SIGN_OR_CLASS = re.compile(rf"\\k<\w+>|{_ESCAPE.pattern}|\(\?<(?![=!])|\[(?:\\.|[^]\\])*\]|[$.]", re.DOTALL)
MAX_PROPERTIES = 50  # in one pattern. Each is spelled out in up to a thousand ranges


class SchemaRegex(str):
    """A `pattern`, respelled so that Python reads it as JSON Schema does. Its `repr` is what was written.

    It is a string because jsonschema hands patterns to `re` itself, in several keywords.
    """

    written: str

    def __new__(cls, written: str) -> Self:
        if written.lower().count(r"\p{") > MAX_PROPERTIES:
            raise re.error(f"more than {MAX_PROPERTIES} Unicode properties")
        respelled = _SIGN_OR_CLASS.sub(_respell, written)
        re.compile(respelled)  # alone, since the group around it could balance a stray bracket
        self = super().__new__(cls, f"(?a:{respelled})")
        self.written = written
        return self

    def __repr__(self) -> str:
        return self.written


def _respell(match: re.Match[str]) -> str:
    text = match[0]
    if text in _OUTSIDE_CLASS:
        return _OUTSIDE_CLASS[text]
    if text.startswith(r"\k<"):
        return f"(?P={text[3:-1]})"
    respelled = _ESCAPE.sub(_respell_escape, text)
    return f"[{respelled}]" if text.startswith((r"\p{", r"\P{")) else respelled


def _respell_escape(match: re.Match[str]) -> str:
    """Return an escape as Python spells it within square brackets."""
    text = match[0]
    if text.startswith((r"\p{", r"\P{")):
        return _list_ranges(text)
    if text.startswith(r"\u{"):
        return rf"\U{text[3:-1]:0>8}"
    if text.startswith(r"\c") and text != r"\c":
        return rf"\x{ord(text[2]) % 32:02x}"
    return _IN_CLASS.get(text, text)


@functools.cache
def _list_ranges(unicode_property: str) -> str:
    """Return the characters that have a Unicode property, as ranges."""
    try:
        runs = regex.finditer(f"{unicode_property}+", _join_all_characters())
    except regex.error as error:
        raise re.error(f"unknown property {unicode_property}") from error
    return "".join(rf"\U{run.start():08x}-\U{run.end() - 1:08x}" for run in runs)


@functools.cache
def _join_all_characters() -> str:
    return "".join(map(chr, range(sys.maxunicode + 1)))
