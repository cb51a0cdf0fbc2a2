"""Finds literals, constants, flags and assertions, as most languages spell them."""

import re
from collections.abc import Iterator

TOKEN = re.compile(
    r"""
    "(?P<double>(?:[^"\\]|\\.){0,120})" | (?<!\w\w)'(?P<single>(?:[^'\\]|\\.){0,120})'
    | (?<![\w.-]) (?P<bare>--[a-zA-Z][\w-]+ | \d+(?:_\d+)*(?:\.\d+)*\b | (?:[Tt]rue|[Ff]alse)\b)
    | \b(?P<constant>[A-Z][A-Z0-9_]{2,}\b)
    """,
    re.VERBOSE,
)
FLAG = re.compile(r"(?<![\w-])--[a-zA-Z][\w-]+")
COMMONPLACE = {"0", "1", "2", "0.0", "1.0", "true", "false", "utf-8", "__main__"}
ASSERTION = re.compile(
    r"(?<![a-z])(assert|expect|should|refute|require\.|want\b)|\bt\.(is|equal|deepEqual)|^\s*(\[\[?|test) ",
    re.IGNORECASE,
)


def find_tokens(line: str) -> Iterator[str]:
    """Yield the strings, numbers, truth values, constants and flags in a line of code."""
    for match in TOKEN.finditer(line):
        token = match[match.lastgroup or 0].strip()
        if token:
            yield token
        if match.lastgroup in ("double", "single"):  # a string may be a command line
            yield from FLAG.findall(token)


def is_distinctive(token: str) -> bool:
    """Return whether finding `token` in two places is more than chance."""
    return token.lower() not in COMMONPLACE and bool(re.search(r"\w\W*\w|\d", token))


def compile_word_pattern(text: str, *, prose: bool = False) -> re.Pattern[str]:
    """Return a pattern that matches `text` where it is no part of a longer word, flag or number.

    In `prose`, letter case is free, and a number may have a unit, as in "45s".
    """
    before = r"(?<![\w-])(?<!\d\.)" if re.match(r"[^\W_]|-", text) else ""
    after = r"(?![\w-]|\.\d)" if text[-1:].isalnum() else ""
    if prose and re.fullmatch(r"[\d.]+", text):
        after = r"(?!\.?\d)"
    words = r"\s+".join(re.escape(word) for word in text.split())
    return re.compile(before + words + after, re.IGNORECASE if prose else re.NOFLAG)


def mentions(text: str, phrase: str) -> bool:
    """Return whether `text` contains `phrase` as whole words, however they are spaced."""
    words = phrase.split()
    if not words or not all(word in text for word in words):  # far quicker than compiling a pattern
        return False
    return bool(compile_word_pattern(phrase).search(text))
