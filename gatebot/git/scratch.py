"""Creates repositories of gatebot's own, and commits in them. Never use this on a user's checkout."""

from collections.abc import Iterable, Mapping
from pathlib import Path

from gatebot.git.command import run_git


def create_empty_repository(folder: Path) -> None:
    """Make `folder` a repository."""
    run_git(folder, "init", "--quiet")


def create_repository_on_branch(folder: Path, branch: str, *, env: Mapping[str, str]) -> None:
    """Make `folder` a repository whose first branch is `branch`, without the hooks of any template."""
    run_git(folder, "init", "--template=", f"--initial-branch={branch}", env=env)


def create_branch(folder: Path, branch: str, *, env: Mapping[str, str]) -> None:
    """Start a branch at the current commit, and switch to it."""
    run_git(folder, "switch", "--create", branch, env=env)


def switch_branch(folder: Path, branch: str, *, env: Mapping[str, str]) -> None:
    """Check out a branch."""
    run_git(folder, "switch", branch, env=env)


def commit_files(folder: Path, paths: Iterable[str], message: str, *, env: Mapping[str, str]) -> None:
    """Commit these files as they are on disk."""
    # By force, because the user's ignore file applies even without settings.
    run_git(folder, "add", "--force", "--", *paths, env=env)
    run_git(folder, "commit", "--message", message, env=env)


def drop_last_commit(folder: Path, *, env: Mapping[str, str]) -> None:
    """Put the branch and its files back to the commit before."""
    run_git(folder, "reset", "--hard", "HEAD~1", env=env)
