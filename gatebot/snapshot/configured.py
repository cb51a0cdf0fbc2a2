"""Finds the snapshots that a configuration names: their digests for the plan, and their folders for the run."""

import hashlib
import os
from pathlib import Path

from gatebot.errors import GateError
from gatebot.git import LINK, Repository
from gatebot.git.export import LFS_POINTER, SourcedEntry, list_files_beneath, read_contents, write_files
from gatebot.model.config import Config
from gatebot.model.replica import Replica
from gatebot.sandbox.variables import read_token
from gatebot.snapshot.cache import obtain_snapshot
from gatebot.snapshot.digest import HashedEntry, digest_entries, digest_folder
from gatebot.snapshot.listing import check_links
from gatebot.text import Announce, printable


def compute_snapshot_digests(repository: Repository, base: str, config: Config) -> dict[str, str]:
    """Return the snapshot's digest for each replica that a suite uses. Nothing is downloaded."""
    used = {suite.replica for suite in config.suites.values()}
    return {
        name: compute_snapshot_digest(repository, base, replica)
        for name, replica in config.replicas.items()
        if name in used
    }


def compute_snapshot_digest(repository: Repository, base: str, replica: Replica) -> str:
    """Return the digest of a replica's snapshot: the configured one, or that of its folder in the base."""
    if replica.digest and not replica.in_base():
        return replica.digest
    entries = []
    links = {}
    for _, entry, content in read_contents(_list_base_files(repository, base, replica.snapshot)):
        if entry.mode == LINK:
            links[entry.path] = os.fsdecode(content)
        pointer = LFS_POINTER.fullmatch(content)
        sha256 = pointer[1].decode() if pointer else hashlib.sha256(content).hexdigest()
        entries.append(HashedEntry(entry.path, entry.mode, sha256))
    check_links(links)
    digest = digest_entries(entries)
    if replica.digest is not None:
        _require_digest(replica.digest, digest, replica)
    return digest


def prepare_snapshot_folder(
    repository: Repository, base: str, replica: Replica, digest: str, spare: Path, announce: Announce
) -> Path:
    """Return a verified folder with the snapshot, which nothing may write to.

    A snapshot in the base is written into the empty folder `spare`. Any other comes from the cache.
    """
    if not replica.in_base():
        token = read_token(replica.token_env)
        return obtain_snapshot(replica.snapshot, digest, token=token, announce=announce)
    write_files(_list_base_files(repository, base, replica.snapshot), spare)
    _require_digest(digest, digest_folder(spare), replica)
    return spare


def _list_base_files(repository: Repository, base: str, folder: str) -> list[SourcedEntry]:
    files = list_files_beneath(repository, base, folder)
    if not files:
        raise GateError(
            "missing-snapshot",
            f"The snapshot {printable(folder)} is not a folder in the base.",
            "Commit it, or give an absolute folder or a URL, with its digest.",
        )
    return files


def _require_digest(expected: str, found: str, replica: Replica) -> None:
    if found != expected:
        raise GateError(
            "snapshot-mismatch",
            f"The snapshot {printable(replica.snapshot)} has the digest {found}, and {expected} was expected.",
            "Correct `digest`, or drop it: the commit already pins a snapshot in the base.",
        )
