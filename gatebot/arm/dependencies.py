"""Keeping what the `dependencies` command built, so that each set of its files is built once.

An arm gets a copy, never the entry itself, so no pass and no `setup` can write to it.
"""

import contextlib
from collections.abc import Callable, Iterator
from pathlib import Path

import filelock

from gatebot.arm.workspace import Installation
from gatebot.cache import fingerprint_folder, list_over_limit
from gatebot.errors import GateError
from gatebot.files import MIB, read_bytes, remove_tree, write_atomically
from gatebot.model.parse import parse_document
from gatebot.model.remembered import BuiltDependencies

MAX_TOTAL_BYTES = 10 * 1024 * MIB


class DependencyCache:
    """A folder with one entry for each key: a built tree and HOME, a record of them, and a lock."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder

    @contextlib.contextmanager
    def open_entry(self, key: str, build: Callable[[Installation], None]) -> Iterator[Installation]:
        """Yield the entry, calling `build` first if it is absent or damaged. No other gatebot touches it meanwhile."""
        self._folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        entry = self._folder / key.removeprefix("sha256:")
        record = entry.with_suffix(".json")
        installation = Installation(entry / "tree", entry / "home")
        with filelock.FileLock(entry.with_suffix(".lock")):
            if not _is_intact(entry):
                _remove_entry(entry)
                installation.tree.mkdir(parents=True)
                installation.home.mkdir()
                try:
                    build(installation)
                except BaseException:
                    _remove_entry(entry)
                    raise
                fingerprint, size = fingerprint_folder(entry)
                write_atomically(record, BuiltDependencies(fingerprint=fingerprint, size=size).to_json())
                self._make_room(keep=entry)
            record.touch()  # so that it is the last to be removed
            yield installation

    def _make_room(self, keep: Path) -> None:
        """Remove what killed builds left, and then the entries that were used longest ago."""
        sizes = {}
        unfinished = []
        for entry in self._folder.iterdir():
            record = _read_record(entry) if entry.is_dir() else None
            if record:
                sizes[entry.with_suffix(".json")] = record.size
            elif entry.is_dir():
                unfinished.append(entry)
        oldest = [record.with_suffix("") for record in list_over_limit(sizes, MAX_TOTAL_BYTES)]
        for entry in {*unfinished, *oldest} - {keep}:
            # One that is locked is being built or copied.
            with (
                contextlib.suppress(filelock.Timeout),
                filelock.FileLock(entry.with_suffix(".lock"), timeout=0),
            ):
                _remove_entry(entry)


def _read_record(entry: Path) -> BuiltDependencies | None:
    path = entry.with_suffix(".json")
    try:
        return parse_document(BuiltDependencies, read_bytes(path, MIB), path.name)
    except GateError:
        return None


def _is_intact(entry: Path) -> bool:
    record = _read_record(entry)
    return record is not None and entry.is_dir() and fingerprint_folder(entry)[0] == record.fingerprint


def _remove_entry(entry: Path) -> None:
    entry.with_suffix(".json").unlink(missing_ok=True)
    remove_tree(entry)
