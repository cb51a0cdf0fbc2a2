"""Computes the digest that names a snapshot. The format is kept for ever; docs/replicas.md defines it."""

import hashlib
import os
import stat
import threading
from collections.abc import Iterable
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from pathlib import Path
from typing import NamedTuple

from gatebot.files import MIB
from gatebot.snapshot.listing import FileStatus, Listing, check_listing, list_folder, read_link

# The modes are git's. They are repeated here because gatebot.git is slow to import.
FILE = "100644"
EXECUTABLE = "100755"
LINK = "120000"
FOLDER = "040000"

HEADER = b"gatebot/snapshot/1\0"
EMPTY_SHA256 = hashlib.sha256().hexdigest()
BLOCK_BYTES = MIB // 4  # stays in the processor's cache between reading, hashing and writing
MAX_THREADS = 32


class HashedEntry(NamedTuple):
    """A file, link or folder, with the hash of its content. A link's is its target, and a folder has none."""

    path: str
    mode: str
    sha256: str  # in hexadecimal


def digest_entries(entries: Iterable[HashedEntry]) -> str:
    """Return the digest of a snapshot with these entries, in whatever order they come.

    A folder that is not empty may be left out, since the paths beneath it imply it.
    """
    ordered = sorted(entries, key=lambda entry: os.fsencode(entry.path))
    parents = {entry.path.rpartition("/")[0] for entry in ordered}
    digest = hashlib.sha256(HEADER)
    for path, mode, sha256 in ordered:
        if path not in parents:
            digest.update(os.fsencode(f"{mode} {sha256} {path}\0"))
    return f"sha256:{digest.hexdigest()}"


def digest_folder(folder: Path, *, copy_to: Path | None = None) -> str:
    """Return the digest of `folder`, and copy it into `copy_to` on the way. Raise if it cannot be a snapshot."""
    listing = list_folder(folder)
    check_listing(folder, listing)
    return digest_entries(hash_entries(folder, listing, copy_to=copy_to))


def hash_entries(root: Path, listing: Listing, *, copy_to: Path | None = None) -> list[HashedEntry]:
    """Hash what is listed, and write the very bytes that were hashed to `copy_to`.

    A file is read up to its listed size, and no further.
    """
    entries = []
    files = []
    for path, status in listing.items():
        if stat.S_ISDIR(status.mode):
            entries.append(HashedEntry(path, FOLDER, EMPTY_SHA256))
            if copy_to:
                (copy_to / path).mkdir()
        elif stat.S_ISLNK(status.mode):
            target = read_link(root / path)
            entries.append(HashedEntry(path, LINK, hashlib.sha256(os.fsencode(target)).hexdigest()))
            if copy_to:
                (copy_to / path).symlink_to(target)
        else:
            files.append(path)
    return entries + _hash_files(root, files, listing, copy_to)


def normalize_permissions(st_mode: int) -> int:
    """Return the permissions that a file has in a snapshot, which keeps only whether it is executable."""
    return 0o755 if st_mode & stat.S_IXUSR else 0o644


def _hash_files(root: Path, paths: list[str], listing: Listing, copy_to: Path | None) -> list[HashedEntry]:
    """Hash regular files, with a thread for each core."""
    # Largest first, so that the threads end together.
    queue = iter(sorted(paths, key=lambda path: listing[path].size, reverse=True))
    stop = threading.Event()
    entries = []

    def hash_queued_files() -> None:
        block = memoryview(bytearray(BLOCK_BYTES))
        try:
            for path in queue:
                if stop.is_set():
                    return
                status = listing[path]
                copy = copy_to / path if copy_to else None
                mode = EXECUTABLE if status.mode & stat.S_IXUSR else FILE
                entries.append(HashedEntry(path, mode, _hash_file(root / path, status, copy, block, stop)))
        except BaseException:
            stop.set()
            raise

    threads = min(os.cpu_count() or 1, MAX_THREADS)
    with ThreadPoolExecutor(threads) as pool:
        try:
            workers = [pool.submit(hash_queued_files) for _ in range(threads)]
            for worker in workers:
                worker.result()
        finally:
            stop.set()  # Ctrl-C must not wait for a large file
    return entries


def _hash_file(
    file: Path, status: FileStatus, copy: Path | None, block: memoryview, stop: threading.Event
) -> str:
    digest = hashlib.sha256()
    remaining = status.size
    with ExitStack() as stack:
        # A live store may have put a link or a pipe here since it was listed.
        descriptor = os.open(file, os.O_RDONLY | os.O_NOFOLLOW | os.O_NONBLOCK)
        reader = stack.enter_context(os.fdopen(descriptor, "rb", buffering=0))
        writer = None
        if copy:
            writer = stack.enter_context(copy.open("xb"))
            os.fchmod(writer.fileno(), normalize_permissions(status.mode))
        while not stop.is_set() and (size := reader.readinto(block[:remaining])):
            digest.update(block[:size])
            if writer:
                writer.write(block[:size])
            remaining -= size
    return digest.hexdigest()
