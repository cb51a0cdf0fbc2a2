"""Small helpers for text that people read, some of which a candidate wrote."""

import difflib
from collections.abc import Collection, Iterable


def printable(text: str, limit: int = 1000) -> str:
    """One line that neither a terminal nor the Actions runner will obey."""
    shown = "".join(c if c.isprintable() else ascii(c)[1:-1] for c in storable(text[:limit]))
    # The runner reads "##[" as a command anywhere in a line.
    return shown.replace("##[", "##\\[") + ("…" if len(text) > limit else "")


def storable(text: str) -> str:
    """Spell out bytes that are not UTF-8, which file names may hold and JSON may not."""
    try:
        return text.encode(errors="surrogateescape").decode(errors="backslashreplace")
    except UnicodeEncodeError:  # half a surrogate pair, from a JSON escape
        return text.encode(errors="backslashreplace").decode()


def counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}" + ("" if number == 1 else "s")


def first_few(names: Collection[str], limit: int = 5) -> str:
    """The first few names, and how many are left."""
    shown = ", ".join(printable(name, 120) for name in list(names)[:limit])
    return shown if len(names) <= limit else f"{shown} and {len(names) - limit:,} more"


def suggestion(typed: str, known: Iterable[str], likeness: float = 0.6) -> str:
    """A sentence that offers the nearest known name, or nothing."""
    nearest = difflib.get_close_matches(typed.lower(), list(known), n=1, cutoff=likeness)
    return f" Did you mean {nearest[0]}?" if nearest else ""
