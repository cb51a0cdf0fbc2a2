"""The user's cache folder, and what the things kept there share. No sandbox shows it."""

import hashlib
import os
from pathlib import Path


def locate_cache_folder() -> Path:
    """Return gatebot's folder in the user's cache."""
    home = Path(os.environ.get("XDG_CACHE_HOME", ""))
    if not home.is_absolute():
        home = Path.home() / ".cache"
    return home / "gatebot"


def list_over_limit(sizes: dict[Path, int], limit: int) -> list[Path]:
    """Return the files to remove so that the rest fit the limit. Those that were touched longest ago go first."""
    excess = sum(sizes.values()) - limit
    if excess <= 0:
        return []
    chosen = []
    for path in sorted(sizes, key=_read_modification_time):
        if excess <= 0:
            break
        chosen.append(path)
        excess -= sizes[path]
    return chosen


def _read_modification_time(path: Path) -> float:
    try:
        return path.stat().st_mtime
    except FileNotFoundError:  # another gatebot has just removed it
        return 0.0


def fingerprint_folder(root: Path, *, by_inode: bool = False) -> tuple[str, int]:
    """Return a digest of the names, modes, sizes and dates beneath `root`, and the size of it all. No file is read.

    `by_inode` also notices a change that keeps those, as `cp -p` or an archive can, and takes a copy for a change.
    """
    digest = hashlib.sha256()
    size = 0
    paths = [str(root)] if not root.is_dir() else []
    for parent, folders, files in os.walk(root):
        paths += [f"{parent}/{name}" for name in (*folders, *files)]
    for path in sorted(paths):
        status = os.lstat(path)
        size += status.st_size
        facts = (path.removeprefix(str(root)), status.st_mode, status.st_size, status.st_mtime_ns)
        digest.update(ascii(facts).encode())
        if by_inode:
            digest.update(ascii((status.st_ino, status.st_ctime_ns)).encode())
    return digest.hexdigest(), size
