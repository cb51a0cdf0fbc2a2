"""Freezes a store that is still being written."""

import stat
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

from gatebot.errors import GateError
from gatebot.retry import retry
from gatebot.snapshot.atomic_folder import create_folder_atomically
from gatebot.snapshot.databases import SIDECARS, back_up_database, is_database
from gatebot.snapshot.digest import digest_entries, hash_entries, normalize_permissions
from gatebot.snapshot.listing import (
    FileStatus,
    Listing,
    StoreChanged,
    check_listing,
    list_folder,
    require_folder,
    treat_removal_as_change,
    wait_for_clock_tick,
)
from gatebot.text import Announce, first_few, printable

PAUSES = (0.1, 0.3, 1.0, 2.0)  # seconds before each retry


class FrozenStore(NamedTuple):
    """A new snapshot's digest, and the paths that were not simply copied."""

    digest: str
    databases: list[str]  # taken through SQLite's backup API
    sockets: list[str]  # left out


def freeze_store(source: Path, dest: Path, selector: str | None, announce: Announce) -> FrozenStore:
    """Make `dest` a snapshot of `source`, which is a folder or one SQLite file."""
    source = source.resolve()
    dest = dest.resolve()
    if dest.is_relative_to(source):
        raise GateError(
            "usage",
            f"{printable(str(dest))} lies inside the source, which is never written.",
            "Name a folder outside it.",
        )
    root, list_store = _open_store(source, selector)

    def copy_store() -> FrozenStore:
        with create_folder_atomically(dest) as draft:
            if selector is None:
                return _copy_everything(root, list_store, draft)
            return _copy_selection(root, selector, draft)

    def announce_retry(change: StoreChanged, pause: float) -> float:
        announce(f"{first_few(change.paths)} changed during the copy: trying again")
        return pause

    try:
        return retry(copy_store, PAUSES, on=StoreChanged, choose_pause=announce_retry)
    except StoreChanged as change:
        raise GateError(
            "store-busy",
            f"The store changed during each of {len(PAUSES) + 1} copies, last in {first_few(change.paths)}.",
            "Pause its writer, or have --select name only bytes that are committed and never change.",
        ) from change


def _open_store(source: Path, selector: str | None) -> tuple[Path, Callable[[], Listing]]:
    """Return the folder that the store's paths start from, and a function that lists them."""
    if selector is None and source.is_file() and is_database(source, FileStatus.from_stat(source.stat())):
        return source.parent, lambda: {source.name: FileStatus.from_stat(source.stat())}
    require_folder(source)
    return source, lambda: list_folder(source)


def _copy_selection(root: Path, selector: str, draft: Path) -> FrozenStore:
    from gatebot.snapshot.committed import copy_committed  # its JSON parser is slow to import

    entries = copy_committed(root, selector, draft)
    return FrozenStore(digest_entries(entries), databases=[], sockets=[])


def _copy_everything(root: Path, list_store: Callable[[], Listing], draft: Path) -> FrozenStore:
    """Copy the whole store. Raise StoreChanged if anything but a database or a socket changes meanwhile."""
    before = list_store()
    wait_for_clock_tick()
    sockets = sorted(path for path, status in before.items() if stat.S_ISSOCK(status.mode))
    with treat_removal_as_change(root):
        databases = sorted(path for path in before if _needs_backup(root, path, before))
        may_change = {*sockets, *databases}
        for path in databases:
            may_change.update(path + suffix for suffix in SIDECARS)
        plain = {path: status for path, status in before.items() if path not in may_change}
        check_listing(root, plain)
        entries = hash_entries(root, plain, copy_to=draft)
        for path in databases:
            back_up_database(root / path, draft / path, path)
            (draft / path).chmod(normalize_permissions(before[path].mode))

    changed = _find_changed_paths(before, list_store()) - may_change
    if changed:
        raise StoreChanged(changed)
    backups = {path: FileStatus.from_stat((draft / path).stat()) for path in databases}
    entries += hash_entries(draft, backups)
    return FrozenStore(digest_entries(entries), databases, sockets)


def _find_changed_paths(before: Listing, after: Listing) -> set[str]:
    changed_or_removed = {path for path, status in before.items() if after.get(path) != status}
    added = {path for path in after if path not in before}
    return changed_or_removed | added


def _needs_backup(root: Path, path: str, listing: Listing) -> bool:
    """Return whether `path` is a database. A sidecar is never opened: it may be gone, which is no change."""
    stem, dash, suffix = path.rpartition("-")
    if dash + suffix in SIDECARS and stem in listing and _needs_backup(root, stem, listing):
        return False
    return is_database(root / path, listing[path])
