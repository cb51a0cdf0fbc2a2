"""Escape text so that it stays text in GitHub's Markdown."""

import re
from collections.abc import Iterator
from itertools import groupby
from typing import NamedTuple

from gatebot.text import printable

MAX_PROSE = 1000  # characters

# GitHub finds mentions, references, addresses, emoji and maths after it has read the Markdown.
# A backslash does not stop those. Only a code span does. In a log, a leading "::" is a command.
NEEDS_CODE_SPAN = re.compile(r"[@#$]|::|://|:[\w+-]+:|www\.|gh-\d|\b[0-9a-f]{7,}\b", re.IGNORECASE)
TOKEN = re.compile(r"`(?P<quoted>[^`]+)`|(?P<word>[^\s`(][^\s`]*)|.")
INLINE_SYNTAX = re.compile(r"[\\`*_~\[\]<>&|]")
BLOCK_SYNTAX = re.compile(r"^(\d+(?=[.)](?: |$))|(?=[-+=]))")  # would start a list, or underline a heading


class Markdown(str):
    """Text that is already safe. The template escapes everything else."""


class _Piece(NamedTuple):
    text: str
    is_code: bool


def escape_code(text: str, limit: int = 300) -> Markdown:
    """Return the text as one code span, cut to `limit` characters."""
    return Markdown(_wrap_in_backticks(_flatten(text, limit)))


def escape_cell(text: str, limit: int = 300) -> Markdown:
    """Return the text as code for a table, where a bar ends the cell even between backticks."""
    return Markdown(escape_code(text, limit).replace("|", "\\|"))


def escape_prose(text: object) -> Markdown:
    """Escape a sentence outside a table. What it puts in backticks is code, and nothing else is formatting."""
    if isinstance(text, Markdown):
        return text
    line = _flatten(str(text), MAX_PROSE).strip()
    parts = []
    # Neighbours are joined, because two code spans that touch would read as one with a broken fence.
    for is_code, pieces in groupby(_split_into_pieces(line), key=lambda piece: piece.is_code):
        joined = "".join(piece.text for piece in pieces)
        if is_code:
            parts.append(_wrap_in_backticks(joined))
        else:
            parts.append(INLINE_SYNTAX.sub(r"\\\g<0>", joined))
    return Markdown(BLOCK_SYNTAX.sub(r"\1\\", "".join(parts)))


def _split_into_pieces(line: str) -> Iterator[_Piece]:
    """Yield the line in pieces. Code is what was in backticks, and each word that GitHub would act on."""
    for token in TOKEN.finditer(line):
        word = token["word"]
        if token["quoted"]:
            yield _Piece(token["quoted"], is_code=True)
        elif word and NEEDS_CODE_SPAN.search(word):
            bare_word = word.rstrip(".,;:)") or word
            punctuation = word.removeprefix(bare_word)
            yield _Piece(bare_word, is_code=True)
            if punctuation:
                yield _Piece(punctuation, is_code=False)
        else:
            yield _Piece(token[0], is_code=False)


def _flatten(text: str, limit: int) -> str:
    """Return one printable line. It is cut twice: spelling out control characters can make it ten times as long."""
    return printable(printable(text, limit), limit)


def _wrap_in_backticks(line: str) -> str:
    # Use the shortest fence that is not in the line: GitHub does not take a very long one for a fence at all.
    taken_lengths = {len(run) for run in re.findall("`+", line)}
    fence = "`"
    while len(fence) in taken_lengths:
        fence += "`"
    needs_padding = taken_lengths or not line or line != line.strip()
    padding = " " if needs_padding else ""
    return f"{fence}{padding}{line}{padding}{fence}"
