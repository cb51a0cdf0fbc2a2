"""Extends patterns through symbolic links, since editing what a protected link leads to changes the exam."""

from collections.abc import Mapping
from typing import NamedTuple

from gatebot.errors import GateError
from gatebot.git import LINK
from gatebot.protect.matcher import PathMatcher
from gatebot.text import printable

MAX_HOPS = 40  # where Linux gives up too
MAX_NAMES = 1000


class _ResolvedLink(NamedTuple):
    target: str | None  # None if the link loops or leaves the repository
    visited: list[str]  # each path on the way


def follow_links(matcher: PathMatcher, links: Mapping[str, str]) -> None:
    """Widen `matcher` to wherever `links` lead its patterns.

    A target may contain links of its own, so this repeats until nothing more is covered.
    """
    resolved: dict[str, _ResolvedLink] = {}
    widened = True
    while widened:
        widened = False
        for link in links:
            if not matcher.reaches(link):
                continue
            if link not in resolved:
                resolved[link] = _resolve_link(link, links)
            widened |= _follow_link(matcher, link, resolved[link])


def _follow_link(matcher: PathMatcher, link: str, resolved: _ResolvedLink) -> bool:
    """Widen `matcher` through one link, and return whether it covers more than before."""
    widened = False
    rule = matcher.find_rule(link, LINK)
    if rule:
        # A new link at any of these paths would send this one somewhere else.
        for path in resolved.visited:
            widened |= matcher.cover_link_at(path, rule)
    if resolved.target is not None:
        widened |= matcher.cover_target(link, resolved.target)
    return widened


def _resolve_link(link: str, links: Mapping[str, str]) -> _ResolvedLink:
    """Follow a link one name at a time, as the system would."""
    current, _, name = link.rpartition("/")
    remaining = [name]  # the next name is the last
    visited: list[str] = []
    hops = 0
    for _ in range(MAX_NAMES):
        if not remaining:
            return _ResolvedLink(current, visited)
        name = remaining.pop()
        if name in ("", "."):
            continue
        if name == "..":
            if not current:
                return _ResolvedLink(None, visited)
            current = current.rpartition("/")[0]
            continue
        path = f"{current}/{name}" if current else name
        visited.append(path)
        if path not in links:
            current = path
            continue
        hops += 1
        if hops > MAX_HOPS or links[path].startswith("/"):
            return _ResolvedLink(None, visited)
        remaining += reversed(links[path].split("/", MAX_NAMES))
    raise GateError(
        "too-large", f"The link {printable(link, 120)} leads through more than {MAX_NAMES:,} names."
    )
