"""Copies the committed prefixes of a store's files while its writer goes on."""

import contextlib
import heapq
import os
import stat
from collections.abc import Iterator
from pathlib import Path

from gatebot.files import MIB
from gatebot.snapshot.digest import HashedEntry, hash_entries
from gatebot.snapshot.listing import (
    FileStatus,
    Listing,
    StoreChanged,
    list_folder,
    treat_removal_as_change,
    wait_for_clock_tick,
)
from gatebot.snapshot.selector import list_committed_prefixes, run_selector

MAX_PINNED = 128  # half of the lowest usual limit on open files


def copy_committed(root: Path, selector: str, draft: Path) -> list[HashedEntry]:
    """Copy the bytes that `selector` names into `draft`. Raise StoreChanged if a writer changes any of them."""
    before = list_folder(root)
    with _pin_inodes(root, before) as pinned:
        wait_for_clock_tick()
        lengths = run_selector(selector, root)
        store = list_folder(root)
        # A length says nothing about a file that took the place of the one that the selector saw.
        replaced = [
            path
            for path in lengths.keys() & before.keys()
            if not _is_same_file(before[path], store.get(path), pinned.get(path))
        ]
        if replaced:
            raise StoreChanged(replaced)

        # Small, recent files go first. One may be a manifest, which the next commit will replace.
        first = list_committed_prefixes(lengths, store)
        rest: Listing = {}
        for path, length in lengths.items():
            if path not in pinned or length > MIB:
                rest[path] = first.pop(path)
        with treat_removal_as_change(root):
            entries = _copy_prefixes(root, first, store, pinned, draft)
            entries += _copy_prefixes(root, rest, store, pinned, draft)
        return entries


@contextlib.contextmanager
def _pin_inodes(root: Path, store: Listing) -> Iterator[dict[str, int]]:
    """Keep the files that were written last open, so that no new file reuses their inodes, and give those."""
    files = (path for path, status in store.items() if stat.S_ISREG(status.mode))
    inodes = {}
    with contextlib.ExitStack() as stack:
        for path in heapq.nlargest(MAX_PINNED, files, key=lambda path: store[path].ctime_ns):
            with contextlib.suppress(OSError):
                descriptor = os.open(root / path, os.O_RDONLY | os.O_NOFOLLOW | os.O_NONBLOCK)
                stack.callback(os.close, descriptor)
                inodes[path] = os.fstat(descriptor).st_ino
        yield inodes


def _is_same_file(before: FileStatus, after: FileStatus | None, pinned_inode: int | None) -> bool:
    """Return whether this is still the same file, though it may have been written."""
    return after is not None and (after == before or after.inode == pinned_inode)


def _copy_prefixes(
    root: Path, prefixes: Listing, store: Listing, pinned: dict[str, int], draft: Path
) -> list[HashedEntry]:
    entries = hash_entries(root, prefixes, copy_to=draft)
    after = {path: FileStatus.from_stat((root / path).lstat()) for path in prefixes}
    written = {path: prefix for path, prefix in prefixes.items() if after[path] != store[path]}
    changed = []
    for path, prefix in written.items():
        replaced = not _is_same_file(store[path], after[path], pinned.get(path))
        if replaced or (draft / path).stat().st_size != prefix.size:
            changed.append(path)
    if changed:
        raise StoreChanged(changed)
    # An append and a rewrite look alike in the metadata, so read those prefixes again.
    rewritten = set(hash_entries(root, written)) - set(entries)
    if rewritten:
        raise StoreChanged([entry.path for entry in rewritten])
    return entries
