"""Walks along first parents, which is the order in which commits reached a branch."""

from typing import NamedTuple

from gatebot.git.repository import Repository

FORMAT = "--format=%H %T %P%x00%s"


class BranchCommit(NamedTuple):
    oid: str
    tree: str
    parents: list[str]  # none for the first commit of a history
    subject: str


def list_branch_commits(repository: Repository, head: str, after: str) -> list[BranchCommit]:
    """List the commits on the first-parent line of `head` that `after` does not have, oldest first."""
    return _list_commits(repository, "--reverse", head, f"^{after}", "--")


def list_first_parents(repository: Repository, commit: str, most: int) -> list[str]:
    """Return the commit's first parent, that one's, and so on, as far as this clone has them."""
    arguments = ("rev-list", "--first-parent", "--skip=1", f"--max-count={most}", commit, "--")
    return repository.git(*arguments).text.split()


def read_branch_commit(repository: Repository, commit: str) -> BranchCommit:
    (found,) = _list_commits(repository, "-1", commit, "--")
    return found


def find_last_change(repository: Repository, head: str, path: str) -> BranchCommit | None:
    """Return the newest commit on the first-parent line of `head` that changed `path`."""
    found = _list_commits(repository, "-1", head, "--", path)
    return found[0] if found else None


def find_fork_point(repository: Repository, base: str, head: str) -> str:
    """Return the newest commit that both have."""
    return repository.git("merge-base", base, head).text


def _list_commits(repository: Repository, *selection: str) -> list[BranchCommit]:
    options = ("--first-parent", "--no-commit-header", "--encoding=UTF-8", FORMAT)
    commits = []
    for line in repository.git("rev-list", *options, *selection).stdout.split(b"\n")[:-1]:
        ids, _, subject = line.decode(errors="replace").partition("\0")
        oid, tree, *parents = ids.split()
        commits.append(BranchCommit(oid, tree, parents, subject))
    return commits
