"""The files that `init` and `doctor` look at: a commit's, or those that `git add --all` would commit."""

import os
from collections.abc import Iterator, Sequence
from functools import cached_property
from pathlib import Path

from gatebot.files import MAX_FILE_BYTES, MIB, read_bytes
from gatebot.git import LINK, REGULAR, SUBMODULE, Repository, TreeEntry
from gatebot.git.index import list_working_files

MAX_SEARCHED_BYTES = 64 * MIB


class WorkTreeRepository(Repository):
    """A repository that reads the work tree, whichever tree it is asked for.

    It lets the gate's own loaders read uncommitted files. It hashes nothing: a file's id is its path.
    """

    def list_entries(self, tree: str, *paths: str) -> list[TreeEntry]:
        if not paths:
            return list(self._entries.values())
        prefixes = tuple(f"{path}/" for path in paths)
        return [entry for path, entry in self._entries.items() if f"{path}/".startswith(prefixes)]

    def list_links(self, tree: str) -> dict[str, str]:
        paths = [path for path, entry in self._entries.items() if entry.mode == LINK]
        return {path: str((self.root / path).readlink()) for path in paths}

    def read(self, tree: str, path: str, limit: int = MAX_FILE_BYTES) -> bytes | None:
        file = Path(os.path.realpath(self.root / path))
        is_listed = file.is_relative_to(self.root) and str(file.relative_to(self.root)) in self._entries
        if is_listed and file.is_file():
            return read_bytes(file, limit)
        return None

    def read_blobs(self, oids: Sequence[str]) -> Iterator[bytes]:
        return (self.read("", path) or b"" for path in oids)

    @cached_property
    def _entries(self) -> dict[str, TreeEntry]:
        paths = sorted(list_working_files(self))
        return {path: TreeEntry(path, _find_git_mode(self.root / path), path) for path in paths}


def _find_git_mode(file: Path) -> str:
    if file.is_symlink():
        return LINK
    if file.is_dir():
        return SUBMODULE
    return REGULAR


class FileTree:
    """The files of a commit, or of the work tree if no commit is given."""

    def __init__(self, repository: Repository, commit: str = "") -> None:
        if not commit:
            repository = WorkTreeRepository(
                repository.root, repository.git_dir, repository.common_dir, repository.shallow
            )
        self.repository = repository
        self.commit = commit
        self.modes = {entry.path: entry.mode for entry in repository.list_entries(commit)}

    def __contains__(self, path: str) -> bool:
        return path in self.modes

    def find_first(self, paths: Sequence[str]) -> str | None:
        """Return the first of these paths that is a file of the tree."""
        return next((path for path in paths if path in self), None)

    def list_beneath(self, folder: str) -> list[str]:
        """Return the files in a folder, at any depth. The root is "."."""
        return [path for path in self.modes if folder == "." or path.startswith(f"{folder}/")]

    def read_text(self, path: str) -> str:
        """Return a file's text, to search in. A missing or binary file is no error: it has nothing to find."""
        data = self.repository.read(self.commit, path, MAX_SEARCHED_BYTES) or b""
        return data.decode("utf-8-sig", errors="replace").replace("\r\n", "\n")


def open_tree(repository: Repository, ref: str | None) -> FileTree:
    """Return the files of `ref`. Without one, return the work tree's, or HEAD's if nothing is checked out."""
    if ref is None and repository.root != repository.git_dir:
        tree = FileTree(repository)
        if tree.modes or not repository.has_commit("HEAD"):
            return tree
    return FileTree(repository, repository.resolve(ref or "HEAD"))
