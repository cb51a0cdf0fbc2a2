"""Prepare text for people to read. A candidate may have written it."""

import difflib
import re
from collections.abc import Callable, Collection, Iterable

Announce = Callable[[str], None]  # tells the user what is starting
# A colour or a movement of the cursor, or the choice of character set with which `tput sgr0` starts.
TERMINAL_CODE = re.compile(r"\x1b(\[[0-9;:?]*[A-Za-z]|\(B)")


def printable(text: str, limit: int = 1000) -> str:
    """Return one line, cut to `limit` characters, that neither a terminal nor the Actions runner will obey."""
    kept = storable(text[:limit])
    line = "".join(char if char.isprintable() else ascii(char)[1:-1] for char in kept)
    line = line.replace("##[", "##\\[")  # the runner reads this as a command anywhere in a line
    return f"{line}…" if len(text) > limit else line


def strip_colours(text: str) -> str:
    """Return what a program printed, without the codes that it meant for a terminal."""
    return TERMINAL_CODE.sub("", text)


def shorten(text: str, limit: int) -> str:
    """Return the first `limit` characters, and "…" if there were more."""
    return f"{text[:limit]}…" if len(text) > limit else text


def shorten_pair(first: str, second: str, limit: int) -> tuple[str, str]:
    """Shorten two texts. Where they start alike for long, drop that start, so that their first difference is kept."""
    if max(len(first), len(second)) > limit and first != second:
        shortest = min(len(first), len(second))
        alike = next((index for index in range(shortest) if first[index] != second[index]), shortest)
        if alike > limit // 2:
            start = alike - limit // 4
            first, second = f"…{first[start:]}", f"…{second[start:]}"
    return shorten(first, limit), shorten(second, limit)


def storable(text: str) -> str:
    """Spell out bytes that are not UTF-8, which file names may have and JSON may not."""
    try:
        return text.encode(errors="surrogateescape").decode(errors="backslashreplace")
    except UnicodeEncodeError:  # half a surrogate pair, from a JSON escape
        return text.encode(errors="backslashreplace").decode()


def find_phrase(text: str, phrase: str) -> re.Match[str] | None:
    """Find `phrase` in `text`, however its words are spaced, where it is no part of a longer word or number."""
    words = phrase.split()
    if not words:
        return None
    # Only ASCII has boundaries here, since some scripts put no space between words.
    before = r"(?<![A-Za-z0-9])(?<!\d\.)" if re.match(r"[A-Za-z0-9]", words[0]) else ""
    after = r"(?![A-Za-z0-9]|\.\d)" if re.match(r"[A-Za-z0-9]", words[-1][-1]) else ""
    first = text.find(words[0])  # far quicker than a pattern that starts by looking behind
    if first < 0:
        return None
    return re.compile(before + r"\s+".join(map(re.escape, words)) + after).search(text, first)


def counted(number: int, noun: str) -> str:
    """Return a number with its noun: "1 case", "1,200 cases"."""
    ending = "" if number == 1 else "s"
    return f"{number:,} {noun}{ending}"


def format_duration(seconds: float) -> str:
    """Return a length of time in its two largest units, such as "4.2 s" or "1 h 05 min"."""
    if seconds < 10:
        return f"{seconds:.1f} s"
    minutes, whole_seconds = divmod(round(seconds), 60)
    hours, minutes = divmod(minutes, 60)
    if hours:
        return f"{hours} h {minutes:02} min"
    return f"{minutes} min {whole_seconds:02} s" if minutes else f"{whole_seconds} s"


def first_few(names: Collection[str], limit: int = 5) -> str:
    """Return the first `limit` names, made printable, and how many are left."""
    shown = ", ".join(printable(name, 120) for name in list(names)[:limit])
    return shown if len(names) <= limit else f"{shown} and {len(names) - limit:,} more"


def suggest_name(typed: str, known: Iterable[str], likeness: float = 0.6) -> str:
    """Return a space and a sentence that offers the nearest known name, or nothing if none is near."""
    nearest = difflib.get_close_matches(typed.lower(), list(known), n=1, cutoff=likeness)
    return f" Did you mean {nearest[0]}?" if nearest else ""
