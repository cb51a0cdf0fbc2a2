"""Parses git's glob syntax. Like git, a glob matches bytes: `?` is one byte, not one letter."""

import re
import string
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache, cached_property

POSIX_CLASSES = {
    b"alnum": string.ascii_letters + string.digits,
    b"alpha": string.ascii_letters,
    b"blank": " \t",
    b"cntrl": "".join(map(chr, [*range(32), 127])),
    b"digit": string.digits,
    b"graph": "".join(map(chr, range(33, 127))),
    b"lower": string.ascii_lowercase,
    b"print": "".join(map(chr, range(32, 127))),
    b"punct": string.punctuation,
    b"space": string.whitespace,
    b"upper": string.ascii_uppercase,
    b"xdigit": string.hexdigits,
}
# One member of a class: a POSIX class such as [:digit:], or a sign, or a range of signs.
_MEMBER = rb"\[:([a-z]*+):\]|(\\.|[^\\])(?:-(\\.|[^]\\]))?"
# A class, such as [!a-z]. Its first member may be a closing bracket.
_CLASS = rb"\[[!^]?+(?>%b)(?:(?!\])(?>%b))*+\]" % (_MEMBER, _MEMBER)
_TOKEN = re.compile(rb"[^][*?\\/]+|\*+|\\.|%b|." % _CLASS, re.DOTALL)


@dataclass(frozen=True)
class Glob:
    """One name with wildcards in it."""

    # The plain text at each end, which rules out most names without a regular expression.
    prefix: bytes
    suffix: bytes
    source: bytes  # of the regular expression for the whole name

    @cached_property
    def expression(self) -> re.Pattern[bytes]:
        """Return the regular expression. It is compiled on first use, since most are never needed."""
        return re.compile(self.source, re.DOTALL)


# What stands between two slashes: a plain name, a glob, or None for `**`.
Segment = str | Glob | None


def encode_path(text: str) -> bytes:
    """Return the bytes that git has for a path or a pattern."""
    return text.encode(errors="surrogateescape")


def tokenize(pattern: str) -> Iterator[bytes]:
    """Yield runs of plain text, runs of stars, escapes, classes and single signs, up to any unclosed class."""
    for match in _TOKEN.finditer(encode_path(pattern)):
        yield match[0]
        if match[0] == b"[":
            return


def parse_segments(pattern: str, lower: bool = False) -> list[Segment] | None:
    """Return a pattern's segments, or None if git would give up on it.

    With `lower`, the segments are for names in ASCII lower case.
    """
    tokens_by_segment: list[list[bytes]] = [[]]
    for token in tokenize(pattern):
        if token in (b"/", b"\\/"):
            tokens_by_segment.append([])
        elif token in (b"[", b"\\"):  # an unclosed class, or a backslash at the end
            return None
        else:
            tokens_by_segment[-1].append(token)
    return [_parse_segment(tokens, lower) for tokens in tokens_by_segment]


def _parse_segment(tokens: list[bytes], lower: bool) -> Segment:
    if len(tokens) == 1 and tokens[0].startswith(b"**"):
        return None
    texts = [_unescape(token, lower) for token in tokens]
    wildcards = [index for index, token in enumerate(tokens) if token[0] in b"*?["]
    if not wildcards:
        return b"".join(texts).decode(errors="surrogateescape")
    return Glob(
        prefix=b"".join(texts[: wildcards[0]]),
        suffix=b"".join(texts[wildcards[-1] + 1 :]),
        source=_translate_name(tokens, lower),
    )


def _unescape(token: bytes, lower: bool) -> bytes:
    text = token.removeprefix(b"\\")
    return text.lower() if lower else text


def _translate_name(tokens: list[bytes], lower: bool) -> bytes:
    """Return a regular expression for the tokens of one name."""
    runs = [b""]  # what stands between the stars
    for token in tokens:
        if token.startswith(b"*"):
            runs.append(b"")
        elif token.startswith(b"["):
            runs[-1] += _translate_class(token, lower)
        elif token == b"?":
            runs[-1] += b"."
        else:
            runs[-1] += re.escape(_unescape(token, lower))
    if len(runs) == 1:
        return runs[0]
    first, *middle, last = runs
    # Each run between stars takes its earliest place and keeps it, so nothing backtracks.
    return first + b"".join(b"(?>.*?%b)" % run for run in middle) + b".*" + last


@cache
def _translate_class(token: bytes, lower: bool) -> bytes:
    """Return a regular expression for a class, such as [!a-z]."""
    negated = token[1] in b"!^"
    body = token[2:-1] if negated else token[1:-1]
    members: set[int] = set()
    for posix_name, first, last in re.findall(_MEMBER, body, re.DOTALL):
        if not first:
            members.update(POSIX_CLASSES.get(posix_name, "").encode())
            continue
        # The last byte is the sign itself, after any backslash. In git, [z-a] still matches z.
        members.add(first[-1])
        if last:
            members.update(range(first[-1], last[-1] + 1))
    if negated:
        members = set(range(256)) - members
    if lower:
        members = set(bytes(members).lower())
    return _format_class(members)


def _format_class(members: set[int]) -> bytes:
    """Return a regular expression for any one of these bytes, as ranges."""
    if not members:
        return b"(?!)"
    starts = sorted(byte for byte in members if byte - 1 not in members)
    ends = sorted(byte for byte in members if byte + 1 not in members)
    return b"[%b]" % b"".join(rb"\x%02x-\x%02x" % span for span in zip(starts, ends, strict=True))
