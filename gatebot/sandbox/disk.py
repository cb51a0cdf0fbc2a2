"""Noticing that a command met a full disk, and saying whose doing that was."""

import contextlib
import errno
import os
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import NamedTuple

from gatebot.errors import Failed, GateError, Outage
from gatebot.files import MIB, walk_tree
from gatebot.text import printable

NO_ROOM = (errno.ENOSPC, errno.EDQUOT)


class Space(NamedTuple):
    """An amount of a disk. It is full when it runs out of either."""

    size: int
    files: int

    def at_most(self, other: "Space", parts: int) -> "Space":
        """Return this amount, reduced to no more than one of `parts` equal parts of `other`."""
        return Space(min(self.size, other.size // parts), min(self.files, other.files // parts))


FULL = Space(64 << 10, 4)
# A command that cannot write often deletes what it had begun, and so leaves a little room.
NEARLY_FULL = Space(256 * MIB, 1000)
# A command that needs no more is never blamed, except on a small disk.
FAIR_USE = Space(4096 * MIB, 1_000_000)


class Disk(NamedTuple):
    """The state of the disk that a folder is on."""

    folder: Path
    total: Space
    free: Space

    def is_full(self, *, command_failed: bool) -> bool:
        least = (NEARLY_FULL if command_failed else FULL).at_most(self.total, parts=5)
        return self.free.size < least.size or self.free.files < least.files


def measure_disk(folder: Path) -> Disk:
    status = os.statvfs(folder)
    total = Space(status.f_blocks * status.f_frsize, status.f_files)
    # Root may use the blocks that are kept from everyone else.
    free_blocks = status.f_bfree if os.geteuid() == 0 else status.f_bavail
    return Disk(folder, total, Space(free_blocks * status.f_frsize, status.f_favail))


def blame_full_disk(disk: Disk, written: Iterable[Path]) -> GateError:
    """Return the error for a disk that was full as a command ended. `written` are the folders that it left."""
    fair = FAIR_USE.at_most(disk.total, parts=2)
    freed = measure_disk(disk.folder).free  # the copies that it worked in are gone by now
    size = freed.size - disk.free.size
    files = freed.files - disk.free.files
    for folder in written:
        with contextlib.suppress(OSError):  # nested too deep to name
            for _, status in walk_tree(folder):
                size += status.st_blocks * 512
                files += 1
    counts_files = disk.total.files > 0  # btrfs, for one, has no limit on them
    if size <= fair.size and not (counts_files and files > fair.files):
        return describe_full_disk(disk.folder)
    return Failed(
        "too-large",
        f"it filled the disk that holds {printable(str(disk.folder))}, with {size / MIB:,.0f} MiB in {files:,} files.",
        "Write less. If it needs that much, set TMPDIR to a folder on a larger disk.",
    )


def describe_full_disk(path: Path | str) -> Outage:
    return Outage(
        "system-error", f"No space is left on the disk that holds {printable(str(path))}.", "Free some."
    )


@contextlib.contextmanager
def name_full_disk(folder: Path) -> Iterator[None]:
    """Turn a write of gatebot's own that finds no room into an outage. Most name no file, and go to `folder`."""
    try:
        yield
    except OSError as error:
        if error.errno not in NO_ROOM:
            raise
        raise describe_full_disk(error.filename2 or error.filename or folder) from error
