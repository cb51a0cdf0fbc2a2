"""Writes blobs, trees and commits, without an index or a work tree. Each function returns the new id."""

from collections.abc import Mapping

from gatebot.git.entries import REGULAR
from gatebot.git.repository import Repository


def write_blob(repository: Repository, content: bytes) -> str:
    """Store the content of a file."""
    return repository.git("hash-object", "-w", "--stdin", stdin=content).text


def write_tree(repository: Repository, blobs: Mapping[str, str]) -> str:
    """Store a tree of regular files, without folders. `blobs` gives the id for each file's name."""
    listing = "".join(f"{REGULAR} blob {oid}\t{name}\n" for name, oid in blobs.items())
    return repository.git("mktree", stdin=listing.encode()).text


def write_commit(
    repository: Repository, tree: str, message: str, *, parent: str | None, env: Mapping[str, str]
) -> str:
    """Store an unsigned commit. `env` names its author and its committer."""
    parents = ["-p", parent] if parent else []
    return repository.git(
        "commit-tree", "--no-gpg-sign", *parents, tree, stdin=message.encode(), env=env
    ).text
