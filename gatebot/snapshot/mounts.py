"""Digests the folders in `sandbox.mounts`. No commit pins them, and they can change a result as a snapshot can."""

import hashlib
import os
import stat
from collections.abc import Iterator, Sequence
from pathlib import Path

from gatebot.errors import Blocked
from gatebot.files import MIB
from gatebot.snapshot.file_hashes import FileHashes

MAX_READ_BYTES = 16 * MIB  # a larger file, such as a model's weights, is known by its size and times


def digest_mounts(mounts: Sequence[str], *, use_cache: bool) -> str | None:
    """Return one digest of all that is in these mounts on this machine, or None if there are no mounts."""
    if not mounts:
        return None
    digest = hashlib.sha256()
    for mount in mounts:
        root = os.path.realpath(Path(mount).expanduser())
        hashes = FileHashes(Path(root), use_cache=use_cache)
        for path in _list_paths(root):
            digest.update(ascii((mount, path.removeprefix(root), _describe_path(path, hashes))).encode())
        hashes.save()
    return f"sha256:{digest.hexdigest()}"


def require_same_mounts(mounts: Sequence[str], digest: str | None) -> None:
    """Block unless the mounts are as they were when a run recorded `digest`. None means that it recorded none."""
    # A release rests on this, so nothing that is remembered has a say.
    if digest and digest_mounts(mounts, use_cache=False) != digest:
        raise Blocked(
            "snapshot-changed",
            "What `sandbox.mounts` names on this machine is not what the run had.",
            "Run the gate again.",
        )


def _list_paths(root: str) -> Iterator[str]:
    """Yield `root` and all that is beneath it, in a fixed order. Links are not followed."""
    yield root
    for parent, folders, files in os.walk(root):
        folders.sort()
        yield from (f"{parent}/{name}" for name in sorted([*folders, *files]))


def _describe_path(path: str, hashes: FileHashes) -> str:
    try:
        status = os.lstat(path)
        if stat.S_ISLNK(status.st_mode):
            return f"link to {Path(path).readlink()}"
        if not stat.S_ISREG(status.st_mode):
            return f"type {stat.S_IFMT(status.st_mode)}"
        if status.st_size > MAX_READ_BYTES:
            return f"{status.st_size} bytes, {status.st_mtime_ns}, {status.st_ctime_ns}"
        return f"{hashes.hash_file(path, status)}, executable: {bool(status.st_mode & stat.S_IXUSR)}"
    except OSError:  # an arm could not read it either
        return "unreadable"
