"""Remembers the hash of each file in a mount, so that a command reads only the files that have changed."""

import contextlib
import hashlib
import os
import time
from pathlib import Path

from gatebot.cache import list_over_limit, locate_cache_folder
from gatebot.errors import GateError
from gatebot.files import MIB, read_bytes, write_atomically
from gatebot.model.base import digest_json
from gatebot.model.parse import parse_document
from gatebot.model.remembered import RememberedHashes

MAX_TOTAL_BYTES = 128 * MIB
CLOCK_TICK_NS = 2 * 10**9  # of the coarsest file system


class FileHashes:
    """The hashes of one folder's files. A write changes a file's `ctime`, which no program can set back."""

    def __init__(self, root: Path, *, use_cache: bool) -> None:
        name = hashlib.sha256(os.fsencode(root)).hexdigest()
        self._entry = locate_cache_folder() / "mounts" / f"{name}.json"
        self._use_cache = use_cache
        self._remembered = self._read_entry() if use_cache else {}
        self._current: dict[str, str] = {}
        self._started_ns = time.time_ns()

    def hash_file(self, path: str, status: os.stat_result) -> str:
        """Return the SHA-256 of a regular file that has this status."""
        key = f"{status.st_dev} {status.st_ino} {status.st_size} {status.st_mtime_ns} {status.st_ctime_ns}"
        sha256 = self._remembered.get(key)
        if not sha256:
            with Path(path).open("rb") as file:
                sha256 = hashlib.file_digest(file, "sha256").hexdigest()
        # A file that has only just changed could change again, and keep its times.
        if status.st_ctime_ns < self._started_ns - CLOCK_TICK_NS:
            self._current[key] = sha256
        return sha256

    def save(self) -> None:
        """Replace the entry with the hashes that were asked for."""
        if not self._use_cache or self._current == self._remembered:
            return
        entry = RememberedHashes(hashes=self._current, digest=digest_json(self._current))
        folder = self._entry.parent
        with contextlib.suppress(OSError):  # a cache that cannot be written only costs time
            folder.mkdir(mode=0o700, parents=True, exist_ok=True)
            write_atomically(self._entry, entry.model_dump_json())
            sizes = {path: path.stat().st_size for path in folder.iterdir()}
            for path in list_over_limit(sizes, MAX_TOTAL_BYTES):
                path.unlink(missing_ok=True)

    def _read_entry(self) -> dict[str, str]:
        try:
            entry = parse_document(
                RememberedHashes, read_bytes(self._entry, MAX_TOTAL_BYTES), self._entry.name
            )
        except GateError:
            return {}
        return entry.hashes if entry.digest == digest_json(entry.hashes) else {}
