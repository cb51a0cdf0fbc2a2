"""Reads a CODEOWNERS file as GitHub does."""

import re

from gatebot.protect.patterns import glob_matches


def has_owner(codeowners: str, path: str) -> bool:
    """Return whether a path has an owner. The last line that matches decides, even if it names nobody."""
    for line in reversed(codeowners.splitlines()):
        words = re.sub(r"(^|\s)#.*", "", line).split()
        if words and _matches(words[0], path):
            return any("@" in owner for owner in words[1:])
    return False


def _matches(pattern: str, path: str) -> bool:
    """Match as .gitignore does, except that `docs/*` does not reach into folders."""
    name = pattern.rstrip("/")
    glob = name.lstrip("/") if "/" in name else f"**/{name}"
    matches_file = not pattern.endswith("/") and glob_matches(glob, path)
    matches_folder = not pattern.endswith("/*") and glob_matches(f"{glob}/**", path)
    return matches_file or matches_folder
