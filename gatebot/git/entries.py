"""What a tree lists, and how two trees differ. Paths keep bytes that are not UTF-8 as surrogates."""

from typing import NamedTuple

# The modes that git gives to entries.
REGULAR = "100644"
EXECUTABLE = "100755"
LINK = "120000"
SUBMODULE = "160000"
ABSENT = "000000"  # the old side of an addition, or the new side of a deletion


class TreeEntry(NamedTuple):
    """A file, link or submodule of a tree."""

    path: str
    mode: str
    oid: str


class Change(NamedTuple):
    """A path that differs between two trees."""

    path: str
    old_mode: str
    new_mode: str
    old_oid: str
    new_oid: str
