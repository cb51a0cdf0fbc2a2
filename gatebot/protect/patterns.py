"""Parses patterns as people write them: git's rooted globs, widened only towards protecting more."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from gatebot.errors import ContentError
from gatebot.protect.globs import Glob, Segment, encode_path, parse_segments, tokenize
from gatebot.text import printable

MAX_PATTERN_BYTES = 1024
_ANY_NAME = Glob(prefix=b"", suffix=b"", source=b".*")


class PathPattern(NamedTuple):
    """A parsed pattern."""

    rule: str  # as it was written
    readings: list[list[Segment]]  # a path is covered if it fits any of them


class PatternError(ContentError):
    """A pattern cannot be used. `place` is its key or line within the file."""

    def __init__(self, file: str, place: str, detail: str, advice: str) -> None:
        subject = f"{file}, {place}" if place else file
        super().__init__("invalid-pattern", printable(subject), detail, advice)
        self.place = place


def make_literal_pattern(path: str) -> PathPattern:
    """Return the pattern for one path, whatever signs are in its name."""
    return PathPattern(path, [[*path.split("/")]])


def parse_pattern_list(text: str, file: str) -> Iterator[PathPattern]:
    """Yield the pattern on each line of a file, skipping blank lines and comments."""
    for number, line in enumerate(re.split(r"\r\n?|\n", text), 1):
        if line.strip() and not line.lstrip().startswith("#"):
            yield parse_pattern(line, file, f"line {number}")


def parse_pattern(text: str, file: str, place: str = "") -> PathPattern:
    """Parse one pattern. `file` and `place` tell an error where it stands."""
    rule = _strip_spaces(text)
    problem = _find_problem(rule)
    if problem:
        cause, advice = problem
        raise PatternError(file, place, f'"{printable(rule, 120)}" {cause}.', advice)

    names = [name for name in rule.split("/") if name not in ("", ".")]
    # git also takes a pattern as a plain path, so app/[id] covers the folder of that name.
    readings: list[list[Segment]] = [[*names]]
    if re.search(r"[*?[\\]", rule):
        for spelling in _list_spellings("/".join(names)):
            segments = parse_segments(spelling, lower=True)
            if segments is not None:
                readings.append(segments)
    return PathPattern(rule, readings)


def narrow_pattern(pattern: PathPattern) -> PathPattern:
    """Return the pattern without its other spellings, for a key that lifts protection."""
    names = [name for name in pattern.rule.split("/") if name not in ("", ".")]
    readings: list[list[Segment]] = [[*names]]
    segments = parse_segments("/".join(names)) if names else None
    if segments:
        if segments[-1] is None:  # a/** needs something beneath a
            segments.append(_ANY_NAME)
        readings.append(segments)
    return PathPattern(pattern.rule, readings)


def _strip_spaces(text: str) -> str:
    """Remove the white space around a pattern, but keep a last space that is escaped."""
    rule = text.strip()
    backslashes_at_end = len(rule) - len(rule.rstrip("\\"))
    if backslashes_at_end % 2 and f"{rule} " in text:
        return f"{rule} "
    return rule


def _find_problem(rule: str) -> tuple[str, str] | None:
    """Return a cause and advice if the pattern looks right, yet in git protects nothing or the wrong thing."""
    if not rule:
        return "is empty", "Remove it."
    if len(encode_path(rule)) > MAX_PATTERN_BYTES:
        return f"is longer than the limit of {MAX_PATTERN_BYTES:,} bytes", "Name a folder, or use a wildcard."
    if rule.startswith("!"):
        return "is an exception, and patterns can only protect more", "List what to protect instead."
    if rule.startswith(":"):
        return "starts with git's pathspec magic", "Write the glob alone."
    if ".." in rule.split("/"):
        return "has `..` in it", "Write the path from the repository's root."
    if re.search(r"\s#", rule):
        return "has a comment after it", "Give the comment its own line, or write \\# for the sign itself."
    if _has_bare_brace(rule):
        return "has braces, which git does not expand", "Write one pattern for each choice."
    return None


def _has_bare_brace(rule: str) -> bool:
    """Return whether the pattern has a brace that is neither escaped nor in a class."""
    if not re.search("[{}]", rule):  # spares most patterns the tokenizer
        return False
    bare_tokens = (token for token in tokenize(rule) if not token.startswith((b"\\", b"[")))
    return any(b"{" in token or b"}" in token for token in bare_tokens)


def _list_spellings(glob: str) -> list[str]:
    """Return globs that together match all that git would, in any letter case."""
    spellings = [glob]
    # git strips the plain start of a pathspec first, so in a**/b the stars do cross folders.
    match = re.fullmatch(r"([^*?[\\]*[^*?[\\/])(?:\*{2,}+\\?/)++(.*)", glob, re.DOTALL)
    if match:
        start, rest = match.groups()
        spellings = [f"{start}*/**/{rest}", start + rest]
    return spellings + [spelling.casefold() for spelling in spellings if not spelling.isascii()]


def glob_matches(pattern: str, name: str) -> bool:
    """Return whether a plain git glob matches all of `name`. Case counts, and nothing is widened."""
    segments = parse_segments(pattern)
    if segments is None:
        return False
    if segments[-1] is None:  # a/** needs something beneath a
        segments.append(_ANY_NAME)
    names = name.split("/")
    counts = {0}  # how many names the segments so far can have taken
    for segment in segments:
        if not counts:
            return False
        if segment is None:
            counts = set(range(min(counts), len(names)))
        else:
            counts = {count + 1 for count in counts if count < len(names) and _fits(segment, names[count])}
    return len(names) in counts


def _fits(segment: str | Glob, name: str) -> bool:
    if isinstance(segment, str):
        return segment == name
    return segment.expression.fullmatch(encode_path(name)) is not None
