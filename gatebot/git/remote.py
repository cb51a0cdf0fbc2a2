"""Lists, fetches from and pushes to remotes. `env` carries the credentials for one command."""

from collections.abc import Mapping

from gatebot.git.repository import Repository

ORIGIN = "origin"
THIS_REPOSITORY = "."  # stands for a remote in `list_remote_refs`
INFINITE_DEPTH = 2**31 - 1  # the depth that `git fetch --unshallow` asks for

# A fetch brings what was asked for, and starts no other work.
FETCH_FLAGS = ("--no-tags", "--no-recurse-submodules", "--no-auto-gc")


def has_origin(repository: Repository) -> bool:
    """Return whether the repository has a remote named origin."""
    return ORIGIN in repository.git("remote").text.split()


def add_origin(repository: Repository, url: str) -> None:
    """Add a remote named origin."""
    repository.git("remote", "add", ORIGIN, url)


def read_origin_url(repository: Repository) -> str:
    """Return the address of origin, or "" if there is no such remote."""
    return repository.git("remote", "get-url", ORIGIN, check=False).text


def list_remote_refs(
    repository: Repository, remote: str, *refs: str, env: Mapping[str, str]
) -> dict[str, str]:
    """Return the commit that each of these refs has on a remote, by full name. Nothing is fetched."""
    listing = repository.git("ls-remote", remote, *refs, env=env).stdout.decode(errors="replace")
    commits = {}
    for line in listing.splitlines():
        commit, _, ref = line.partition("\t")
        commits[ref] = commit
    return commits


def fetch(repository: Repository, *refspecs: str, depth: int | None, env: Mapping[str, str]) -> None:
    """Fetch from origin, and bring `repository.shallow` up to date.

    A depth also cuts a full clone short, so give one only to a clone that is shallow or empty.
    """
    flags = ["--quiet", *FETCH_FLAGS]
    if depth is not None:
        flags.append(f"--depth={depth}")
    repository.git("fetch", *flags, "--end-of-options", ORIGIN, *refspecs, env=env)
    repository.shallow = (repository.common_dir / "shallow").exists()


def fetch_objects(repository: Repository, ref: str, *, whole_history: bool, env: Mapping[str, str]) -> None:
    """Fetch the commits of one of origin's refs, and change no ref of this clone, not even FETCH_HEAD."""
    flags = [*FETCH_FLAGS, "--no-write-fetch-head", "--refmap="]
    if whole_history:
        flags.append(f"--depth={INFINITE_DEPTH}")
    repository.git("fetch", *flags, ORIGIN, ref, env=env)


def try_push(repository: Repository, commit: str, ref: str, *, env: Mapping[str, str]) -> str:
    """Move a ref of origin to `commit` if that is a fast-forward, and return what git said.

    A push can land although its reply is lost, so only reading the ref again shows whether it moved.
    """
    flags = ("--no-verify", "--no-signed", "--no-follow-tags", "--recurse-submodules=no")
    return repository.git("push", *flags, ORIGIN, f"{commit}:{ref}", env=env, check=False).stderr
