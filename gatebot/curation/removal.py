"""Removes the reviews and cases that came from one source."""

import itertools
from collections.abc import Collection
from typing import NamedTuple

from gatebot.curation.cases_file import CasesFile
from gatebot.curation.checkout import Checkout
from gatebot.curation.consensus import Consensus, choose_digest, list_absent_judges
from gatebot.curation.panel import locate_members
from gatebot.curation.provenance import ReviewsByCase, group_reviews, list_stated_sources
from gatebot.curation.suite_files import SuiteFiles
from gatebot.errors import GateError
from gatebot.exam.cases import parse_cases
from gatebot.files import read_bytes
from gatebot.git.log import list_commits_changing
from gatebot.text import printable, suggest_name


class Removal(NamedTuple):
    """What removing a source changed, and what still holds its cases. `cases remove --json` prints these fields."""

    records: int
    withdrawn: int
    kept: int  # cases that other sources support too
    missing: int  # cases that other sources accept with labels that are not in the file
    in_panel: int  # withdrawn cases that the frozen panel has a copy of
    history: list[str]  # the commits that changed the cases or their provenance, newest first
    absent_judges: list[str]  # who count towards the consensus, and had no record
    written: list[str]


def remove_source(checkout: Checkout, source: str, consensus: Consensus | None) -> Removal:
    """Forget the source's reviews, and withdraw each case that the remaining ones do not support."""
    files = SuiteFiles(checkout)
    with files.edit():
        cases = files.read_cases(files.stored)
        _require_known(source, files.stored, cases)
        stored = list(itertools.chain.from_iterable(files.stored.values()))
        removed = [review for review in stored if review.source == source]
        remaining = group_reviews(review for review in stored if review.source != source)
        touched = {review.case for review in removed}

        chosen = {case_id: choose_digest(remaining.get(case_id, []), consensus) for case_id in touched}
        withdrawn = cases.list_contradicted(chosen)
        for case in cases.hand_written.values():
            is_edited_copy = case.id in touched and case.id not in remaining
            if is_edited_copy or source in list_stated_sources(case):
                withdrawn.add(case.id)
        in_panel = _count_in_panel(checkout, withdrawn)
        sealed = files.list_possibly_sealed(cases, by_consensus=True)
        cases.remove(withdrawn)
        files.update_split(dict.fromkeys(withdrawn))
        written = files.write(cases, remaining, files.left_out | withdrawn)

    absent = touched - cases.list_record_ids() - sealed
    return Removal(
        records=len(removed),
        withdrawn=len(withdrawn),
        kept=len(touched & cases.list_record_ids()),
        missing=sum(chosen[case_id] is not None for case_id in absent),
        in_panel=in_panel,
        history=list_commits_changing(checkout.repository, [files.cases_path, files.provenance_path]),
        absent_judges=list_absent_judges(stored, consensus),
        written=written,
    )


def _require_known(source: str, reviews: ReviewsByCase, cases: CasesFile) -> None:
    known = {review.source for entries in reviews.values() for review in entries}
    for case in cases.hand_written.values():
        known |= list_stated_sources(case)
    if source not in known:
        advice = suggest_name(source, known).strip() or "`gatebot cases show` lists the sources."
        raise GateError("usage", f"Nothing in the suite is from {printable(source, 80)}.", advice)


def _count_in_panel(checkout: Checkout, ids: Collection[str]) -> int:
    path = locate_members(checkout)
    if not path.exists():
        return 0
    return sum(case.id in ids for case in parse_cases(read_bytes(path), checkout.format_path(path)))
