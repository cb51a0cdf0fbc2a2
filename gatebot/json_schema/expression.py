"""A `pattern`, respelled so that Python reads it as JSON Schema does."""

import re
from typing import Self

# What stands for each between square brackets.
_SETS = {
    r"\s": r"\t-\r\x20\xa0\u1680\u2000-\u200a\u2028\u2029\u202f\u205f\u3000\ufeff",
    r"\S": r"\x00-\x08\x0e-\x1f!-\x9f\xa1-\u167f\u1681-\u1fff\u200b-\u2027\u202a-\u202e\u2030-\u205e"
    r"\u2060-\u2fff\u3001-\ufefe\uff00-\U0010ffff",
}
_SIGNS = {
    "$": r"\Z",
    ".": r"[^\n\r\u2028\u2029]",
    r"\s": "[" + _SETS[r"\s"] + "]",
    r"\S": "[^" + _SETS[r"\s"] + "]",
}
_SIGN = re.compile(r"\\.|\[(?:\\.|[^]\\])*\]|[$.]", re.DOTALL)
_ESCAPE = re.compile(r"\\.", re.DOTALL)


class Expression(str):
    """It is text because jsonschema hands patterns to `re` itself, in several keywords."""

    written: str

    def __new__(cls, written: str) -> Self:
        self = super().__new__(cls, f"(?a:{_SIGN.sub(_respelled, written)})")
        self.written = written
        return self

    def __repr__(self) -> str:
        return self.written


def _respelled(sign: re.Match[str]) -> str:
    return _SIGNS.get(sign[0]) or _ESCAPE.sub(lambda escape: _SETS.get(escape[0], escape[0]), sign[0])
