"""Reads what is staged or could be staged. The user's own index is never changed."""

import contextlib
import os
import shutil
import tempfile
from collections.abc import Iterable
from pathlib import Path

from gatebot.git.repository import Repository


def write_staged_tree(repository: Repository) -> str:
    """Return the tree that a commit would have now."""
    env = {}
    # `git commit --all` and `git commit PATH` hand their hooks an index of their own.
    if "GIT_INDEX_FILE" in os.environ:
        env["GIT_INDEX_FILE"] = os.environ["GIT_INDEX_FILE"]
    return repository.git("write-tree", env=env).text


def write_working_tree(repository: Repository, also: Iterable[Path]) -> str:
    """Return a tree of the tracked files as they are on disk, and of the untracked ones at or beneath `also`."""
    with tempfile.TemporaryDirectory(prefix="gatebot-") as scratch:
        with contextlib.suppress(FileNotFoundError):
            shutil.copy2(repository.git_dir / "index", scratch)
        env = {"GIT_INDEX_FILE": f"{scratch}/index"}
        repository.git("add", "--update", env=env)
        repository.git("add", "--all", "--", *map(str, also), env=env)
        return repository.git("write-tree", env=env).text


def list_working_files(repository: Repository) -> set[str]:
    """Return the paths that would be in a commit after `git add --all`."""
    known = _list_files(repository, "--cached", "--others", "--exclude-standard")
    return known - _list_files(repository, "--deleted")


def _list_files(repository: Repository, *flags: str) -> set[str]:
    # An untracked repository inside this one is listed with a slash at its end.
    return {path.rstrip("/") for path in repository.git("ls-files", "-z", *flags).fields}
