"""Copies a SQLite database that may be in use, without writing to it or beside it."""

import fcntl
import os
import shutil
import sqlite3
import stat
import tempfile
from contextlib import closing
from pathlib import Path
from typing import BinaryIO

from gatebot.errors import GateError
from gatebot.retry import repeat_pause, retry
from gatebot.snapshot.listing import FileStatus, StoreChanged, wait_for_clock_tick
from gatebot.text import printable

SIDECARS = ("-wal", "-shm", "-journal")  # the endings of the files that SQLite keeps beside a database
BUSY_SECONDS = 5.0

# From SQLite's file format.
MAGIC = b"SQLite format 3\0"
HEADER_BYTES = 100
READ_VERSION_OFFSET = 19  # this byte is 2 in WAL mode
SHARED_LOCK_START = 0x40000002  # the range that readers lock
SHARED_LOCK_BYTES = 510


def is_database(file: Path, status: FileStatus) -> bool:
    """Return whether `file` is a SQLite database, whatever its name."""
    if not stat.S_ISREG(status.mode) or status.size < HEADER_BYTES:
        return False
    with file.open("rb", buffering=0) as reader:
        return reader.read(len(MAGIC)) == MAGIC


def back_up_database(database: Path, copy: Path, name: str) -> None:
    """Write every committed transaction to `copy`, as one file that opens on a read-only mount."""
    try:
        # Closing any descriptor drops all of a process's locks on a file, so everything shares this one.
        with database.open("rb", buffering=0) as reader:
            header = reader.read(HEADER_BYTES)
            uses_wal = header.startswith(b"\2", READ_VERSION_OFFSET)
            # Twice: a writer that spoils the private copy leaves the sidecars that reading in place needs.
            for _ in range(2):
                if uses_wal:
                    _take_reader_lock(reader, name)
                if _try_backup_in_place(database, copy, uses_wal):
                    return
                if _try_backup_from_private_copy(database, reader, copy):
                    return
        raise StoreChanged([name])
    except sqlite3.Error as error:
        if _get_primary_code(error) in (sqlite3.SQLITE_BUSY, sqlite3.SQLITE_PROTOCOL):
            raise _busy_error(name) from error
        raise GateError(
            "invalid-snapshot", f"Cannot back up the SQLite database {printable(name)}: {error}."
        ) from error


def _take_reader_lock(database: BinaryIO, name: str) -> None:
    """Lock the database as a reader does, so that the last writer to leave cannot delete the sidecars."""

    def lock() -> None:
        flags = fcntl.LOCK_SH | fcntl.LOCK_NB
        fcntl.lockf(database, flags, SHARED_LOCK_BYTES, SHARED_LOCK_START, os.SEEK_SET)

    busy = (BlockingIOError, PermissionError)
    try:
        retry(lock, repeat_pause(0.002, for_seconds=BUSY_SECONDS), on=busy)
    except busy as error:
        raise _busy_error(name) from error


def _try_backup_in_place(database: Path, copy: Path, uses_wal: bool) -> bool:
    """Back the database up from where it lies.

    Return False if that would take a write, because nobody has it open or its writer crashed.
    """
    if uses_wal and not all(Path(f"{database}{suffix}").exists() for suffix in ("-wal", "-shm")):
        return False  # even a read-only connection would create them
    try:
        _run_backup(f"{database.as_uri()}?mode=ro&readonly_shm=1", copy)
    except sqlite3.Error as error:
        if _get_primary_code(error) != sqlite3.SQLITE_READONLY:
            raise
        return False
    return True


def _try_backup_from_private_copy(database: Path, reader: BinaryIO, copy: Path) -> bool:
    """Let SQLite replay the WAL, or roll back the journal, in a private copy. Return False if a writer came."""
    before = _stat_database_files(database)
    wait_for_clock_tick()
    with tempfile.TemporaryDirectory(dir=copy.parent) as scratch:
        private = Path(scratch, "database")
        reader.seek(0)
        with private.open("wb") as writer:
            shutil.copyfileobj(reader, writer)
        for suffix in before.keys() - {""}:
            shutil.copyfile(f"{database}{suffix}", f"{private}{suffix}")
        if _stat_database_files(database) != before:
            return False
        _run_backup(private.as_uri(), copy)
    return True


def _stat_database_files(database: Path) -> dict[str, FileStatus]:
    """Return the status of the database, its WAL and its journal, by the ending of their names."""
    statuses = {}
    for suffix in ("", "-wal", "-journal"):
        path = Path(f"{database}{suffix}")
        if path.exists():
            statuses[suffix] = FileStatus.from_stat(path.stat())
    return statuses


def _run_backup(uri: str, copy: Path) -> None:
    with closing(sqlite3.connect(uri, uri=True, timeout=BUSY_SECONDS)) as source:
        # Take the read lock here, with a timeout: backup() would wait for it for ever.
        source.execute("BEGIN")
        source.execute("PRAGMA schema_version").fetchone()
        with closing(sqlite3.connect(copy)) as target:
            # In steps, within that one transaction, so that Python gets to see Ctrl-C.
            source.backup(target, pages=4096, progress=lambda *counts: None)
    with closing(sqlite3.connect(copy)) as target:
        target.execute("PRAGMA journal_mode = DELETE")


def _get_primary_code(error: sqlite3.Error) -> int:
    """Return SQLite's result code without the detail that an extended code adds."""
    return error.sqlite_errorcode & 0xFF


def _busy_error(name: str) -> GateError:
    return GateError(
        "store-busy",
        f"The SQLite database {printable(name)} stayed locked for {BUSY_SECONDS:g} seconds.",
        "Try again when its writer has committed. One in exclusive locking mode has to be stopped.",
    )
