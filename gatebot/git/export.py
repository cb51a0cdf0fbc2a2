"""Writes a tree to disk, byte for byte. `git archive` would obey the tree's own attributes."""

import hashlib
import os
import re
import shutil
from collections.abc import Iterable, Iterator
from pathlib import Path

from gatebot.errors import GateError
from gatebot.git.entries import ABSENT, EXECUTABLE, LINK, SUBMODULE, Change, TreeEntry
from gatebot.git.repository import Repository
from gatebot.text import printable

LFS_POINTER = re.compile(
    rb"version https://git-lfs\S*\r?\n(?:ext-.*\n)*oid sha256:([0-9a-f]{64})\r?\nsize \d+\s*"
)

# An entry and the repository that has its content. A submodule's files come from a repository of their own.
SourcedEntry = tuple[Repository, TreeEntry]


def undo_changes(entries: Iterable[TreeEntry], changes: list[Change]) -> list[TreeEntry]:
    """Return the entries, with the old version of each changed path."""
    if not changes:
        return list(entries)
    restored = {
        change.path: TreeEntry(change.path, change.old_mode, change.old_oid)
        for change in changes
        if change.old_mode != ABSENT
    }
    # Whatever stands where a restored file or one of its folders belongs is removed too.
    removed = {change.path for change in changes}
    for path in restored:
        removed.update(_list_folders_above(path))
    kept = []
    for entry in entries:
        if entry.path not in removed and restored.keys().isdisjoint(_list_folders_above(entry.path)):
            kept.append(entry)
    return [*kept, *restored.values()]


def _list_folders_above(path: str) -> Iterator[str]:
    while path := path.rpartition("/")[0]:
        yield path


def expand_submodules(
    repository: Repository, entries: Iterable[TreeEntry], prefix: str = ""
) -> Iterator[SourcedEntry]:
    """Yield the entries, with each submodule replaced by its files. Raise at a path that is unsafe to write."""
    for entry in entries:
        path = prefix + entry.path
        if any(name.lower() in ("", ".", "..", ".git") for name in path.split("/")):
            raise GateError(
                "invalid-tree", f"The tree has a path that git refuses to check out: {printable(path)}."
            )
        if entry.mode == SUBMODULE:
            submodule = _open_submodule(repository, entry, path)
            yield from expand_submodules(submodule, submodule.list_entries(entry.oid), f"{path}/")
        else:
            yield repository, entry._replace(path=path)


def list_files_beneath(repository: Repository, commit: str, folder: str) -> list[SourcedEntry]:
    """Return the files in a folder of a commit, with their paths from that folder."""
    prefix = f"{folder}/"
    files = []
    for source, entry in expand_submodules(repository, repository.list_entries(commit, folder)):
        if entry.path.startswith(prefix):
            files.append((source, entry._replace(path=entry.path.removeprefix(prefix))))
    return files


def _open_submodule(repository: Repository, entry: TreeEntry, path: str) -> Repository:
    folder = repository.root / entry.path
    if (folder / ".git").exists():
        submodule = Repository.open(folder)
        if submodule.has_commit(entry.oid):
            return submodule
    raise GateError(
        "missing-submodule",
        f"The submodule {printable(path)} is not checked out, or lacks the commit {entry.oid[:12]}.",
        "Run `git submodule update --init --recursive`, and fetch that commit in it.",
    )


def write_files(files: list[SourcedEntry], root: Path) -> None:
    """Write files beneath `root`. None of them may exist yet."""
    # All folders come first and nothing is overwritten, so no link can lead a write out of the root.
    folders = {folder for _, entry in files for folder in _list_folders_above(entry.path)}
    for folder in sorted(folders):
        target = root / folder
        target.mkdir(exist_ok=not target.is_symlink())
    for repository, entry, content in read_contents(files):
        _write_file(repository, entry, content, root / entry.path)


def read_contents(files: list[SourcedEntry]) -> Iterator[tuple[Repository, TreeEntry, bytes]]:
    """Yield each file with its content, from one git process for each repository."""
    by_repository: dict[Repository, list[TreeEntry]] = {}
    for repository, entry in files:
        by_repository.setdefault(repository, []).append(entry)
    for repository, entries in by_repository.items():
        blobs = repository.read_blobs([entry.oid for entry in entries])
        for entry, content in zip(entries, blobs, strict=True):
            yield repository, entry, content


def _write_file(repository: Repository, entry: TreeEntry, content: bytes, target: Path) -> None:
    if entry.mode == LINK:
        target.symlink_to(os.fsdecode(content))
        return
    lfs_pointer = LFS_POINTER.fullmatch(content)
    with target.open("xb") as file:
        os.fchmod(file.fileno(), 0o755 if entry.mode == EXECUTABLE else 0o644)
        if lfs_pointer:
            with _find_lfs_object(repository, entry, lfs_pointer[1].decode()).open("rb") as stored:
                shutil.copyfileobj(stored, file)
        else:
            file.write(content)


def _find_lfs_object(repository: Repository, entry: TreeEntry, oid: str) -> Path:
    """Return where this clone stores a Git LFS object. Raise unless it is there and has the right digest."""
    path = repository.common_dir / "lfs/objects" / oid[:2] / oid[2:4] / oid
    if path.is_file():
        with path.open("rb") as file:
            if hashlib.file_digest(file, "sha256").hexdigest() == oid:
                return path
    raise GateError(
        "missing-lfs-object",
        f"{printable(entry.path)} is stored in Git LFS, and its content is not in this clone.",
        "Run `git lfs fetch origin BASE HEAD` first.",
    )
