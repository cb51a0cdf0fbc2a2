"""Find what differs between two answers."""

import re
from difflib import SequenceMatcher
from typing import NamedTuple

# A word, a run of spaces, or any other character. Chinese and Japanese put no spaces between words.
TOKEN = re.compile(r"[^\W\u3040-\u9fff]+|\s+|.")


class Piece(NamedTuple):
    text: str
    differs: bool


def mark_differences(base: str, candidate: str) -> tuple[list[Piece], list[Piece]]:
    """Return both texts in pieces, each of which the other text has too, or lacks."""
    old, new = TOKEN.findall(base), TOKEN.findall(candidate)
    old_pieces: list[Piece] = []
    new_pieces: list[Piece] = []
    for kind, old_start, old_end, new_start, new_end in SequenceMatcher(None, old, new).get_opcodes():
        old_text, new_text = "".join(old[old_start:old_end]), "".join(new[new_start:new_end])
        # A shared space between two changed words would only break up the marks.
        is_gap = old_text == " " and old_start > 0 and old_end < len(old) and new_end < len(new)
        _append(old_pieces, old_text, differs=kind != "equal" or is_gap)
        _append(new_pieces, new_text, differs=kind != "equal" or is_gap)
    return old_pieces, new_pieces


def list_absent(ids: list[str], others: list[str]) -> list[str]:
    """List the ids that are not among the others."""
    return [each for each in ids if each not in others]


def _append(pieces: list[Piece], text: str, differs: bool) -> None:
    if pieces and pieces[-1].differs == differs:
        text = pieces.pop().text + text
    if text:
        pieces.append(Piece(text, differs))
