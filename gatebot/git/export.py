"""Writing a tree to disk, byte for byte. `git archive` would obey the tree's own attributes."""

import hashlib
import os
import re
import shutil
from collections.abc import Iterable, Iterator
from pathlib import Path

from gatebot.errors import GateError
from gatebot.git import ABSENT, EXECUTABLE, LINK, SUBMODULE, Change, Entry, Repository
from gatebot.text import printable

LFS_POINTER = re.compile(
    rb"version https://git-lfs\S*\r?\n(?:ext-.*\n)*oid sha256:([0-9a-f]{64})\r?\nsize \d+\s*"
)

Sourced = tuple[Repository, Entry]  # a submodule's files come from a repository of their own


def with_changes_undone(entries: Iterable[Entry], changes: list[Change]) -> list[Entry]:
    """The entries, with the old version of each changed path."""
    if not changes:
        return list(entries)
    restored = {c.path: Entry(c.path, c.old_mode, c.old_oid) for c in changes if c.old_mode != ABSENT}
    folders = {folder for path in restored for folder in _folders(path)}
    gone = folders.union(change.path for change in changes)
    # Whatever stands where a restored file or one of its folders belongs has to give way.
    kept = [e for e in entries if e.path not in gone and restored.keys().isdisjoint(_folders(e.path))]
    return [*kept, *restored.values()]


def _folders(path: str) -> Iterator[str]:
    while path := path.rpartition("/")[0]:
        yield path


def expanded(repository: Repository, entries: Iterable[Entry], prefix: str = "") -> Iterator[Sourced]:
    """The entries, with each submodule replaced by its files."""
    for entry in entries:
        path = prefix + entry.path
        if any(part.lower() in ("", ".", "..", ".git") for part in path.split("/")):
            raise GateError(
                "invalid-tree", f"The tree has a path that git refuses to check out: {printable(path)}."
            )
        if entry.mode == SUBMODULE:
            inner = _submodule(repository, entry, path)
            yield from expanded(inner, inner.entries(entry.oid), f"{path}/")
        else:
            yield repository, entry._replace(path=path)


def files_beneath(repository: Repository, commit: str, folder: str) -> list[Sourced]:
    """The files in a folder of a commit, with their paths from that folder."""
    return [
        (source, entry._replace(path=entry.path.removeprefix(f"{folder}/")))
        for source, entry in expanded(repository, repository.entries(commit, folder))
        if entry.path.startswith(f"{folder}/")
    ]


def _submodule(repository: Repository, entry: Entry, path: str) -> Repository:
    folder = repository.root / entry.path
    if (folder / ".git").exists() and (inner := Repository.open(folder)).has_commit(entry.oid):
        return inner
    raise GateError(
        "missing-submodule",
        f"The submodule {printable(path)} is not checked out, or lacks the commit {entry.oid[:12]}.",
        "Run `git submodule update --init --recursive`, and fetch that commit in it.",
    )


def write_files(files: list[Sourced], root: Path) -> None:
    """Write files that are not there yet."""
    # All folders come first and nothing is overwritten, so no link can lead a write out of the root.
    for folder in sorted({folder for _, entry in files for folder in _folders(entry.path)}):
        (root / folder).mkdir(exist_ok=not (root / folder).is_symlink())
    for repository, entry, content in contents(files):
        _write(repository, entry, content, root / entry.path)


def contents(files: list[Sourced]) -> Iterator[tuple[Repository, Entry, bytes]]:
    for repository in dict.fromkeys(repository for repository, _ in files):
        entries = [entry for source, entry in files if source is repository]
        for entry, content in zip(entries, repository.blobs([entry.oid for entry in entries]), strict=True):
            yield repository, entry, content


def _write(repository: Repository, entry: Entry, content: bytes, target: Path) -> None:
    if entry.mode == LINK:
        target.symlink_to(os.fsdecode(content))
        return
    with target.open("xb") as file:
        os.fchmod(file.fileno(), 0o755 if entry.mode == EXECUTABLE else 0o644)
        if pointer := LFS_POINTER.fullmatch(content):
            with _lfs_object(repository, entry, pointer[1].decode()).open("rb") as stored:
                shutil.copyfileobj(stored, file)
        else:
            file.write(content)


def _lfs_object(repository: Repository, entry: Entry, oid: str) -> Path:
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
