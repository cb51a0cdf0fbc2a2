"""Lists a folder, and checks that a snapshot may contain what is in it."""

import contextlib
import os
import stat
import time
from collections.abc import Collection, Iterator, Mapping
from pathlib import Path
from typing import NamedTuple, Self

from gatebot.errors import GateError
from gatebot.text import first_few, printable

MAX_ENTRIES = 2_000_000
MAX_DEPTH = 200
MAX_LINK_HOPS = 40  # as in Linux
ALLOWED_KINDS = (stat.S_IFREG, stat.S_IFDIR, stat.S_IFLNK)


class FileStatus(NamedTuple):
    """The metadata that a write changes. A whole `stat_result` takes three times the memory."""

    mode: int
    size: int
    inode: int
    mtime_ns: int
    ctime_ns: int

    @classmethod
    def from_stat(cls, status: os.stat_result) -> Self:
        """Return the status. A folder's has no size or times, since a short-lived journal would change them."""
        if stat.S_ISDIR(status.st_mode):
            return cls(status.st_mode, 0, status.st_ino, 0, 0)
        return cls(status.st_mode, status.st_size, status.st_ino, status.st_mtime_ns, status.st_ctime_ns)


Listing = dict[str, FileStatus]
"""Everything beneath a folder, by relative path. A folder comes before its contents."""


class StoreChanged(Exception):
    """A writer changed `paths` while they were being copied. Another attempt may succeed."""

    def __init__(self, paths: Collection[str]) -> None:
        self.paths = sorted(paths)
        super().__init__(first_few(self.paths))


@contextlib.contextmanager
def treat_removal_as_change(root: Path) -> Iterator[None]:
    """Raise StoreChanged if the block finds that a file beneath `root` is gone."""
    try:
        yield
    except FileNotFoundError as error:
        raise StoreChanged([os.path.relpath(error.filename, root)]) from error


def wait_for_clock_tick() -> None:
    """Wait for the file system's clock, so that any later write leaves other times than those just listed."""
    time.sleep(0.02)


def list_folder(root: Path) -> Listing:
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
                    listing[path] = FileStatus.from_stat(entry.stat(follow_symlinks=False))
                    if stat.S_ISDIR(listing[path].mode):
                        pending.append(f"{path}/")
    return listing


def require_folder(root: Path) -> None:
    """Raise unless `root` is a folder."""
    if not root.is_dir():
        problem = "it is not a folder" if root.exists() else "it does not exist"
        raise GateError("unreadable-file", f"Cannot read {printable(str(root))}: {problem}.")


def check_limits(entries_before: int, path: str) -> None:
    """Raise if `path` is one entry too many for a snapshot, or lies too deep."""
    if entries_before >= MAX_ENTRIES:
        raise GateError("too-large", f"A snapshot may hold at most {MAX_ENTRIES:,} files and folders.")
    if path.count("/") >= MAX_DEPTH:
        raise GateError("too-large", f"{printable(path, 120)} is more than {MAX_DEPTH} folders deep.")


def check_listing(root: Path, listing: Listing) -> None:
    """Raise on what a digest cannot freeze: a socket, a pipe, a device, or a link that leads outside."""
    special = [path for path, status in listing.items() if stat.S_IFMT(status.mode) not in ALLOWED_KINDS]
    if special:
        raise GateError(
            "invalid-snapshot",
            f"A snapshot cannot hold a socket, pipe or device: {first_few(sorted(special))}.",
            "Remove it. `gatebot replica snapshot` leaves out the sockets of a live store.",
        )
    links = [path for path, status in listing.items() if stat.S_ISLNK(status.mode)]
    check_links({path: read_link(root / path) for path in links})


def read_link(link: Path) -> str:
    """Return a link's target exactly as it is stored."""
    return os.readlink(link)  # noqa: PTH115, since Path.readlink would tidy the target


def check_links(links: Mapping[str, str]) -> None:
    """Raise if a link leads out of a snapshot, given all of its links and their targets."""
    outside = [f"{path} -> {links[path]}" for path in sorted(links) if _leads_outside(path, links)]
    if outside:
        raise GateError(
            "invalid-snapshot",
            f"A link leads out of the snapshot: {first_few(outside)}.",
            "Replace it with what it points to, or with a relative link that stays inside.",
        )


def _leads_outside(path: str, links: Mapping[str, str]) -> bool:
    # Not realpath: an absolute link, or one that leaves and comes back, points elsewhere in a copy.
    resolved: list[str] = []
    remaining = path.split("/")
    hops = 0
    while remaining and hops <= MAX_LINK_HOPS:
        name = remaining.pop(0)
        target = links.get("/".join([*resolved, name]))
        if name == "..":
            if not resolved:
                return True
            resolved.pop()
        elif target is not None:
            if target.startswith("/"):
                return True
            remaining = target.split("/") + remaining
            hops += 1
        elif name not in ("", "."):
            resolved.append(name)
    return False
