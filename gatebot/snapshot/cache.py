"""Keeps the user's cache of snapshots. A snapshot is verified each time it is used."""

import contextlib
import re
from collections.abc import Iterator
from pathlib import Path

import filelock

from gatebot.cache import locate_cache_folder
from gatebot.errors import GateError
from gatebot.files import remove_tree
from gatebot.snapshot.archive import unpack_archive
from gatebot.snapshot.digest import FOLDER, digest_entries, digest_folder, hash_entries
from gatebot.snapshot.listing import check_listing, list_folder
from gatebot.snapshot.urls import is_url, redact_url
from gatebot.text import Announce, printable


def obtain_snapshot(source: str, digest: str, *, token: str | None, announce: Announce) -> Path:
    """Return a frozen, verified copy of `source`, which is an absolute folder or the URL of a tar archive."""
    if not re.fullmatch(r"sha256:[0-9a-f]{64}", digest):
        raise GateError(
            "invalid-config", f"{printable(digest)} is not a digest.", "`gatebot replica id DIR` prints one."
        )
    cached = locate_cache_folder() / "snapshots" / digest.replace(":", "-")
    cached.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
    with _lock_snapshot(cached, announce):
        _remove_if_damaged(cached, digest, announce)
        if not cached.exists():
            _add_to_cache(cached, source, digest, token, announce)
        elif not is_url(source):
            # Otherwise a folder that has changed would pass here, and fail wherever the cache is cold.
            _require_digest(digest, digest_folder(Path(source)), source)
        cached.chmod(0o700)  # PostgreSQL refuses a data folder that others can read
    return cached


@contextlib.contextmanager
def _lock_snapshot(cached: Path, announce: Announce) -> Iterator[None]:
    lock = filelock.FileLock(cached.with_suffix(".lock"))
    try:
        lock.acquire(timeout=1)
    except filelock.Timeout:
        announce("waiting for another gatebot that is preparing the same snapshot")
        lock.acquire()
    try:
        yield
    finally:
        lock.release()


def _remove_if_damaged(cached: Path, digest: str, announce: Announce) -> None:
    if not cached.exists():
        return
    announce("verifying the cached snapshot")
    with contextlib.suppress(GateError, OSError):
        if digest_folder(cached) == digest:
            return
    announce("the cached snapshot is damaged: rebuilding it")
    remove_tree(cached)


def _add_to_cache(cached: Path, source: str, digest: str, token: str | None, announce: Announce) -> None:
    scratch = cached.with_suffix(".partial")
    remove_tree(scratch)  # what a killed process left
    folder = scratch / "snapshot"
    folder.mkdir(parents=True)
    try:
        if is_url(source):
            from gatebot.snapshot.download import download  # httpx is slow to import

            archive = scratch / "archive"
            download(source, archive, token=token, announce=announce)
            announce("unpacking and verifying the snapshot")
            unpack_archive(archive, folder, redact_url(source))
            folder = _find_verified_root(folder, digest, redact_url(source))
        else:
            announce(f"copying and verifying {printable(source)}")
            _require_digest(digest, digest_folder(Path(source), copy_to=folder), source)
        folder.rename(cached)
    finally:
        remove_tree(scratch)


def _find_verified_root(unpacked: Path, digest: str, name: str) -> Path:
    """Return the folder that has `digest`: the archive's root, or the only folder in it.

    `tar -cf index.tar index` makes an archive of the second kind.
    """
    root = unpacked
    entries = hash_entries(root, list_folder(root))
    found = digest_entries(entries)
    top_level = [entry for entry in entries if "/" not in entry.path]
    if found != digest and len(top_level) == 1 and top_level[0].mode == FOLDER:
        prefix = f"{top_level[0].path}/"
        beneath = [entry for entry in entries if entry.path.startswith(prefix)]
        inner = digest_entries(entry._replace(path=entry.path.removeprefix(prefix)) for entry in beneath)
        if inner == digest:
            root = unpacked / prefix
            found = inner
        else:
            found = f"{inner} inside {printable(prefix)} ({found} with that folder)"
    _require_digest(digest, found, name)
    check_listing(root, list_folder(root))
    return root


def _require_digest(expected: str, found: str, name: str) -> None:
    if found != expected:
        raise GateError(
            "snapshot-mismatch",
            f"The snapshot at {printable(name)} has the digest {found}, but {expected} was expected.",
            "Restore the data, or update `digest` if the change is meant. "
            "Freeze a store that is still being written with `gatebot replica snapshot`.",
        )
