"""What a folder holds, and what a snapshot may hold."""

import contextlib
import os
import stat
import time
from collections.abc import Collection, Iterator, Mapping
from pathlib import Path
from typing import NamedTuple

from gatebot.errors import GateError
from gatebot.text import first_few, printable

MAX_ENTRIES = 2_000_000
MAX_DEPTH = 200
MAX_LINK_HOPS = 40  # as in Linux


class Entry(NamedTuple):
    """The metadata that a write disturbs. A whole `stat_result` takes three times the memory."""

    mode: int
    size: int
    inode: int
    modified: int
    changed: int

    @classmethod
    def of(cls, status: os.stat_result) -> "Entry":
        if stat.S_ISDIR(status.st_mode):  # its entries speak for it; a passing journal must not
            return cls(status.st_mode, 0, status.st_ino, 0, 0)
        return cls(status.st_mode, status.st_size, status.st_ino, status.st_mtime_ns, status.st_ctime_ns)


Listing = dict[str, Entry]
"""Everything beneath a folder, by relative path. A folder comes before what it holds."""


class Moved(Exception):
    """A writer got in the way of a copy. Another attempt may do better."""

    def __init__(self, paths: Collection[str]) -> None:
        super().__init__(first_few(sorted(paths)))


@contextlib.contextmanager
def noticing_removals(root: Path) -> Iterator[None]:
    try:
        yield
    except FileNotFoundError as error:
        raise Moved([os.path.relpath(error.filename, root)]) from error


def settle() -> None:
    """Let the file system's clock tick, so that any later write leaves other times than those just listed."""
    time.sleep(0.02)


def scan(root: Path) -> Listing:
    """List `root` without following links. What a writer removes meanwhile is left out."""
    require_folder(root)
    listing: Listing = {}
    pending = [""]
    while pending:
        prefix = pending.pop()
        with contextlib.suppress(FileNotFoundError), os.scandir(root / prefix) as entries:
            for entry in entries:
                path = prefix + entry.name
                check_limits(len(listing), path)
                with contextlib.suppress(FileNotFoundError):
                    listing[path] = Entry.of(entry.stat(follow_symlinks=False))
                    if stat.S_ISDIR(listing[path].mode):
                        pending.append(f"{path}/")
    return listing


def require_folder(root: Path) -> None:
    if not root.is_dir():
        cause = "it is not a folder" if root.exists() else "it does not exist"
        raise GateError("unreadable-file", f"Cannot read {printable(str(root))}: {cause}.")


def check_limits(entries_before: int, path: str) -> None:
    if entries_before >= MAX_ENTRIES:
        raise GateError("too-large", f"A snapshot may hold at most {MAX_ENTRIES:,} files and folders.")
    if path.count("/") >= MAX_DEPTH:
        raise GateError("too-large", f"{printable(path, 120)} is more than {MAX_DEPTH} folders deep.")


def check(root: Path, listing: Listing) -> None:
    """Refuse what a digest cannot freeze."""
    kinds = (stat.S_IFREG, stat.S_IFDIR, stat.S_IFLNK)
    if special := [path for path, entry in listing.items() if stat.S_IFMT(entry.mode) not in kinds]:
        raise GateError(
            "invalid-snapshot",
            f"A snapshot cannot hold a socket, pipe or device: {first_few(sorted(special))}.",
            "Remove it. `gatebot replica snapshot` leaves out the sockets of a live store.",
        )
    check_links({path: link_target(root / path) for path in listing if stat.S_ISLNK(listing[path].mode)})


def link_target(link: Path) -> str:
    return os.readlink(link)  # noqa: PTH115, since Path.readlink would tidy the target


def check_links(links: Mapping[str, str]) -> None:
    """Refuse links that lead out of a snapshot, given all of its links and their targets."""
    if outside := [f"{path} -> {links[path]}" for path in sorted(links) if _leads_out(path, links)]:
        raise GateError(
            "invalid-snapshot",
            f"A link leads out of the snapshot: {first_few(outside)}.",
            "Replace it with what it points to, or with a relative link that stays inside.",
        )


def _leads_out(path: str, links: Mapping[str, str]) -> bool:
    # Not realpath: an absolute link, or one that leaves and comes back, points elsewhere in a copy.
    here: list[str] = []
    ahead, hops = path.split("/"), 0
    while ahead and hops <= MAX_LINK_HOPS:
        name = ahead.pop(0)
        if name == "..":
            if not here:
                return True
            here.pop()
        elif (target := links.get("/".join([*here, name]))) is not None:
            if target.startswith("/"):
                return True
            ahead[:0] = target.split("/")
            hops += 1
        elif name not in ("", "."):
            here.append(name)
    return False
