"""Remembering what each tree scored, for suites that have shown no run noise.

What is remembered may discard a candidate. It never passes one in the gate, and a timing is never remembered.
"""

import contextlib
import os
from datetime import UTC, datetime, timedelta
from pathlib import Path

from gatebot.cache import list_over_limit
from gatebot.errors import GateError
from gatebot.files import MIB, read_bytes, write_atomically
from gatebot.model.base import digest_bytes
from gatebot.model.outputs import take_within
from gatebot.model.parse import parse_document
from gatebot.model.remembered import RememberedPass
from gatebot.model.results import Pass

MAX_TOTAL_BYTES = 128 * MIB
SMALLEST_ENTRY_BYTES = 32 * 1024  # a smaller one counts as this much, which bounds their number too
MAX_OUTPUT_CHARACTERS = 2_000_000  # in one entry
REPEATS = 2  # equal passes, under different seeds, that show a tree to have no run noise


class PassCache:
    """A folder with one file for each key. Each is replaced whole, so two gates can share it and either can die."""

    def __init__(self, folder: Path, max_age: timedelta) -> None:
        self._folder = folder
        self._max_age = max_age

    def read(self, key: str) -> RememberedPass | None:
        """Return the entry, or None if it is absent, damaged or too old."""
        path = self._locate(key)
        try:
            entry = parse_document(RememberedPass, read_bytes(path, MAX_TOTAL_BYTES), path.name)
        except GateError:
            return None
        is_current = timedelta(0) <= datetime.now(UTC) - entry.created_at <= self._max_age
        if entry.digest != _compute_digest(key, entry) or not is_current:
            return None
        with contextlib.suppress(OSError):
            os.utime(path)  # so that it is the last to be removed
        return entry

    def add(self, key: str, seed: int, result: Pass) -> None:
        """Take note of a pass that has just run. One that differs from the last marks its tree as noisy."""
        result = result.replace(outputs=take_within(result.outputs.items(), MAX_OUTPUT_CHARACTERS))
        entry = self.read(key) or RememberedPass(created_at=datetime.now(UTC), result=result, seeds=[])
        if entry.result is None:
            return
        if not entry.result.has_same_scores(result):
            entry = entry.replace(result=None, seeds=[])
        elif seed not in entry.seeds and len(entry.seeds) < REPEATS:
            entry = entry.replace(seeds=[*entry.seeds, seed])
        else:
            return
        document = entry.replace(digest=_compute_digest(key, entry)).model_dump_json()
        with contextlib.suppress(OSError):  # a cache that cannot be written only costs time
            self._folder.mkdir(mode=0o700, parents=True, exist_ok=True)
            write_atomically(self._locate(key), document)
            self._make_room()

    def _make_room(self) -> None:
        sizes = {path: max(path.stat().st_size, SMALLEST_ENTRY_BYTES) for path in self._folder.iterdir()}
        for path in list_over_limit(sizes, MAX_TOTAL_BYTES):
            path.unlink(missing_ok=True)

    def _locate(self, key: str) -> Path:
        return self._folder / f"{key.removeprefix('sha256:')}.json"


def _compute_digest(key: str, entry: RememberedPass) -> str:
    return digest_bytes((key + entry.model_dump_json(exclude={"digest"})).encode())
