"""The snapshots that a configuration names: their digests for the plan, and their folders for the run."""

import hashlib
import os
from collections.abc import Callable
from pathlib import Path

from gatebot.errors import GateError
from gatebot.git import LINK, Repository
from gatebot.git.export import LFS_POINTER, Sourced, contents, files_beneath, write_files
from gatebot.model.config import Config
from gatebot.model.replica import Replica
from gatebot.sandbox.environment import token_from
from gatebot.snapshot.cache import obtain
from gatebot.snapshot.digest import Item, folder_digest, listing_digest
from gatebot.snapshot.listing import check_links
from gatebot.text import printable


def snapshot_digests(repository: Repository, base: str, config: Config) -> dict[str, str]:
    """By replica, for those that a suite uses. Downloads nothing."""
    used = {suite.replica for suite in config.suites.values()}
    return {name: digest_of(repository, base, each) for name, each in config.replicas.items() if name in used}


def digest_of(repository: Repository, base: str, replica: Replica) -> str:
    if replica.digest and not replica.in_base():
        return replica.digest
    items, links = [], {}
    for _, entry, content in contents(_files(repository, base, replica.snapshot)):
        if entry.mode == LINK:
            links[entry.path] = os.fsdecode(content)
        pointer = LFS_POINTER.fullmatch(content)
        sha256 = pointer[1].decode() if pointer else hashlib.sha256(content).hexdigest()
        items.append(Item(entry.path, entry.mode, sha256))
    check_links(links)
    return _checked(replica, listing_digest(items), replica.digest)


def snapshot_folder(
    repository: Repository,
    base: str,
    replica: Replica,
    digest: str,
    spare: Path,
    announce: Callable[[str], None],
) -> Path:
    """A verified folder that nothing writes to: in the cache or, for a snapshot in the base, the empty `spare`."""
    if not replica.in_base():
        return obtain(replica.snapshot, digest, token=token_from(replica.token_env), progress=announce)
    write_files(_files(repository, base, replica.snapshot), spare)
    _checked(replica, folder_digest(spare), digest)
    return spare


def _files(repository: Repository, base: str, folder: str) -> list[Sourced]:
    files = files_beneath(repository, base, folder)
    if not files:
        raise GateError(
            "missing-snapshot",
            f"The snapshot {printable(folder)} is not a folder in the base.",
            "Commit it, or give an absolute folder or a URL, with its digest.",
        )
    return files


def _checked(replica: Replica, found: str, expected: str | None) -> str:
    if expected not in (None, found):
        raise GateError(
            "snapshot-mismatch",
            f"The snapshot {printable(replica.snapshot)} has the digest {found}, and {expected} was expected.",
            "Correct `digest`, or drop it: the commit already pins a snapshot in the base.",
        )
    return found
