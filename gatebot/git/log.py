"""Walks through history."""

from collections.abc import Iterator, Sequence
from datetime import datetime
from pathlib import Path
from typing import NamedTuple

from gatebot.git.command import stream_lines
from gatebot.git.repository import Repository

ONE_PARENT = ("--min-parents=1", "--no-merges")


class LoggedCommit(NamedTuple):
    """A commit that has one parent."""

    oid: str
    parent: str
    timestamp: int  # the committer's, in seconds since 1970, which may lie beyond what `datetime` can take


class LoggedChange(NamedTuple):
    """What a commit did to one path."""

    status: str  # git's letter: A for an addition
    path: str  # in git's quotes, if it has unusual characters
    new_oid: str


def read_commit(repository: Repository, commit: str) -> LoggedCommit:
    """Return the parent and the time of a commit that has one parent."""
    (found,) = _walk_commits(repository, "-1", commit)
    return found


def read_timestamp(repository: Repository, commit: str) -> int:
    """Return the committer's time of any commit, in seconds since 1970."""
    return int(repository.git("rev-list", "--timestamp", "-1", commit, "--").stdout.split()[0])


def list_commits_changing(repository: Repository, files: Sequence[Path]) -> list[str]:
    """Return the commits of every branch and tag that changed any of the checkout's `files`, newest first."""
    paths = {str(file.relative_to(repository.root)) for file in files}
    return list(stream_lines(repository.root, "rev-list", "--all", "--full-history", "--", *paths))


def list_versions(repository: Repository, paths: Sequence[str]) -> list[str]:
    """Return the blobs that any branch, tag or stash has ever had at `paths`, newest first."""
    return [oid for oid, _ in _walk_blobs(repository, "--full-history", "--", *paths)]


def list_versions_by_suffix(repository: Repository, suffix: str, *, tips_only: bool = False) -> list[str]:
    """Return the blobs whose file names end in `suffix`, in all history or in each branch's and tag's own commit."""
    selection = ["--missing=allow-any"]  # a partial clone would otherwise fetch every blob, one at a time
    if tips_only:
        selection.append("--no-walk")
    return [oid for oid, path in _walk_blobs(repository, *selection) if path.endswith(suffix)]


def _walk_blobs(repository: Repository, *selection: str) -> Iterator[tuple[str, str]]:
    flags = ("--all", "--objects", "--filter=object:type=blob", "--filter-provided-objects")
    for line in stream_lines(repository.root, "rev-list", *flags, *selection):
        oid, _, path = line.partition(" ")
        if path:
            yield oid, path


def walk_commits_since(repository: Repository, head: str, start: datetime) -> Iterator[LoggedCommit]:
    """Yield the commits with one parent on the first-parent line of `head` since `start`, oldest first."""
    return _walk_commits(repository, "--first-parent", "--reverse", f"--since={start.isoformat()}", head)


def _walk_commits(repository: Repository, *selection: str) -> Iterator[LoggedCommit]:
    arguments = ("rev-list", "--timestamp", "--parents", *ONE_PARENT, *selection, "--")
    for line in stream_lines(repository.root, *arguments):
        timestamp, commit, parent = line.split()
        yield LoggedCommit(commit, parent, int(timestamp))


def walk_message_lines(repository: Repository, head: str) -> Iterator[tuple[str, str]]:
    """Yield the commit and the line, for each line of each message of a commit with one parent, newest first.

    This searches in flat memory. Under `--grep`, git keeps every message that does not match.
    """
    indented = "--format=%w(0,1,1)%B"  # so that no line of a message looks like the start of a commit
    commit = ""
    for line in stream_lines(repository.root, "rev-list", *ONE_PARENT, indented, head, "--"):
        if line.startswith("commit "):
            commit = line.removeprefix("commit ")
        else:
            yield commit, line.removeprefix(" ")


def stream_patches(repository: Repository, commits: Sequence[str], context: int) -> Iterator[str]:
    """Yield, for each commit, a line with its id and then the lines of its patch."""
    flags = ("--stdin", "-r", f"-U{context}", "--always", "--no-renames", "--no-ext-diff", "--no-textconv")
    request = "".join(f"{commit}\n" for commit in commits).encode()
    return stream_lines(repository.root, "diff-tree", "-p", *flags, stdin=request)


def list_history_changes(repository: Repository, tip: str) -> tuple[int, list[LoggedChange]]:
    """Return how many commits lead to `tip`, and all their changes, oldest first. A merge lists no change."""
    commits = repository.git("rev-list", "--reverse", "--parents", tip).stdout
    flags = ("--stdin", "-r", "--root", "--raw", "--no-abbrev", "--no-renames", "--no-commit-id")
    changes = []
    for line in repository.git("diff-tree", *flags, stdin=commits).stdout.splitlines():
        header, _, path = line.decode(errors="replace").partition("\t")
        *_, new_oid, status = header.split()
        changes.append(LoggedChange(status, path, new_oid))
    return commits.count(b"\n"), changes
