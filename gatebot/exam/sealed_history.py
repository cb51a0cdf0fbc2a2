"""Finds sealed cases in git's history, where anyone who can clone the repository can still read them."""

import codecs
from collections.abc import Collection, Iterable, Iterator

from pydantic_core import from_json

from gatebot.files import MIB
from gatebot.git import Repository
from gatebot.git.log import list_versions, list_versions_by_suffix
from gatebot.jsonl import as_id
from gatebot.model.case import Case, mark_cases
from gatebot.model.sealed import PlannedSeal, SealedFile
from gatebot.model.suite import Suite


def plan_seal(repository: Repository, suite: Suite, sealed: SealedFile) -> PlannedSeal:
    """Return what a plan keeps of a sealed file. This needs no key.

    This clone may lack history that the sealing one had, and may have commits that were made since. Both count.
    """
    in_history = sealed.in_history > 0
    if not in_history:
        blobs = _list_possible_copies(repository, sealed)
        if isinstance(suite.cases, str):
            blobs += list_versions(repository, [suite.cases])
        committed = read_committed_cases(repository, dict.fromkeys(blobs))
        in_history = not set(sealed.marks).isdisjoint(mark_cases(committed))
    return PlannedSeal(checksum=sealed.checksum, in_history=in_history)


def _list_possible_copies(repository: Repository, sealed: SealedFile) -> list[str]:
    """Return the JSON Lines files that any branch has now, less those that are too large to read for every plan."""
    blobs = list_versions_by_suffix(repository, ".jsonl", tips_only=True)
    limit = max(8 * MIB, 10 * len(sealed.ciphertext))
    return [blob for blob, size in zip(blobs, repository.measure_blobs(blobs), strict=True) if size <= limit]


def read_committed_cases(repository: Repository, blobs: Collection[str]) -> Iterator[Case]:
    """Yield each line of the blobs that could be a case."""
    return parse_possible_cases(read_distinct_lines(repository, blobs))


def parse_possible_cases(lines: Iterable[bytes]) -> Iterator[Case]:
    """Yield each line that could be a case, without its digest. An old version of a file need not be valid."""
    for line in lines:
        try:
            row = from_json(line)
        except ValueError:
            continue
        if isinstance(row, dict):
            yield Case(as_id(row.get("id")) or "", row, digest="")


def read_distinct_lines(repository: Repository, blobs: Iterable[str]) -> Iterator[bytes]:
    """Yield the lines of the blobs, less those that the blob before had: versions of a file share most of them."""
    previous: set[bytes] = set()
    for data in repository.read_blobs(list(blobs)):
        lines = set(data.removeprefix(codecs.BOM_UTF8).splitlines())
        yield from lines - previous
        previous = lines
