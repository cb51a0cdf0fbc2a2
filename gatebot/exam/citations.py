"""Checks that the text which a case cites is still there: in the suite's snapshot, or else in the tree."""

import contextlib
import re
import tempfile
import unicodedata
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Mapping
from pathlib import Path

from pydantic import ValidationError

from gatebot.errors import ContentError
from gatebot.files import read_bytes
from gatebot.git import Repository
from gatebot.model.base import Reason
from gatebot.model.case import Case
from gatebot.model.citation import Citation, Passage
from gatebot.model.parse import explain_invalid
from gatebot.model.replica import Replica
from gatebot.snapshot.configured import compute_snapshot_digest, prepare_snapshot_folder
from gatebot.text import Announce, counted, find_phrase, printable

Citations = Mapping[str, Citation]  # by case id


def read_citation(case: Case) -> Citation | None:
    """Return the case's citation, if it has one. Raise if it is malformed."""
    stated = case.fields.get("citation")
    if stated is None:
        return None
    try:
        return Citation.model_validate(stated)
    except ValidationError as error:
        raise ContentError(
            "invalid-cases",
            f"Case {printable(case.id, 80)}",
            f"in its citation, {explain_invalid(error, Citation)}",
            'Write it as {"path": "docs/ports.md", "quote": "listens on 8443"}.',
        ) from error


def collect_citations(cases: Iterable[Case]) -> dict[str, Citation]:
    """Return the well-formed citations. `cases validate` reports the others."""
    citations = {}
    for case in cases:
        with contextlib.suppress(ContentError):
            citation = read_citation(case)
            if citation:
                citations[case.id] = citation
    return citations


def find_passages(
    repository: Repository, tree: str, replica: Replica | None, citations: Citations, announce: Announce
) -> dict[str, Passage]:
    """Return the passage of each citation whose quote is in its file, by case id. Each file is read once."""
    by_path = defaultdict(list)
    for case_id, citation in citations.items():
        by_path[citation.path].append(case_id)
    if not by_path:
        return {}
    passages = {}
    for path, data in _read_files(repository, tree, replica, by_path, announce):
        text = unicodedata.normalize("NFC", data.decode("utf-8-sig", errors="replace"))
        for case_id in by_path[path]:
            found = find_phrase(text, unicodedata.normalize("NFC", citations[case_id].quote))
            if found:
                passages[case_id] = Passage(path, " ".join(found[0].split()), _widen_to_lines(text, found))
    return passages


def find_outdated(
    repository: Repository, tree: str, replica: Replica | None, citations: Citations, announce: Announce
) -> set[str]:
    """Return the ids of the cases whose quote is not in the file that they cite."""
    return citations.keys() - find_passages(repository, tree, replica, citations, announce).keys()


def explain_outdated(number: int, where: str) -> Reason:
    """Return the reason for outdated cases. It only counts them, since some may be held out."""
    return Reason(
        code="outdated-cases",
        message=f"{where} has {counted(number, 'outdated case')}: the cited text has changed.",
        advice="`gatebot cases validate` says which. Update or remove each.",
    )


def _widen_to_lines(text: str, found: re.Match[str]) -> str:
    start = text.rfind("\n", 0, found.start()) + 1
    end = text.find("\n", found.end())
    return text[start:] if end < 0 else text[start:end]


def _read_files(
    repository: Repository, tree: str, replica: Replica | None, paths: Collection[str], announce: Announce
) -> Iterator[tuple[str, bytes]]:
    """Yield those of `paths` that are files, each with its content."""
    if replica is None:
        yield from repository.read_files(tree, paths)
        return
    digest = compute_snapshot_digest(repository, tree, replica)
    with tempfile.TemporaryDirectory(prefix="gatebot-") as spare:
        folder = prepare_snapshot_folder(repository, tree, replica, digest, Path(spare), announce)
        for path in paths:
            if (folder / path).is_file():
                yield path, read_bytes(folder / path)
