"""Reads and moves the branches and tags of a clone."""

from collections.abc import Iterable, Mapping

from gatebot.git.repository import Repository


def read_symbolic_ref(repository: Repository, ref: str) -> str:
    """Return the full name of the ref that `ref` points to, or "" if it points to none."""
    return repository.git("symbolic-ref", "--quiet", ref, check=False).text


def guess_default_branch(repository: Repository) -> str:
    """Return the ref that is most likely the default branch, or HEAD if the clone has none of the usual ones."""
    for ref in ("origin/HEAD", "main", "master"):
        if repository.has_commit(ref):
            return ref
    return "HEAD"


def list_tags_at(repository: Repository, commit: str) -> list[str]:
    """Return the names of a commit's tags."""
    return repository.git("tag", "--points-at", commit).text.split()


def find_nearest_tag(repository: Repository, commit: str, pattern: str, exclude: Iterable[str]) -> str | None:
    """Return the name of the nearest tag in a commit's history that matches a glob, or None."""
    flags = ["--tags", "--abbrev=0", f"--match={pattern}"]
    flags += [f"--exclude={name}" for name in exclude]
    result = repository.git("describe", *flags, commit, check=False)
    return None if result.status else result.text


def try_update_ref(
    repository: Repository, ref: str, commit: str, *, expected: str | None, env: Mapping[str, str]
) -> str:
    """Move a ref to `commit` if it is still at `expected`, and return what git said.

    With None as `expected`, the ref must not exist yet.
    """
    return repository.git("update-ref", ref, commit, expected or "", env=env, check=False).stderr
