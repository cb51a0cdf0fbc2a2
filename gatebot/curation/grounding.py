"""Checks that a case's citation is there, and that it supports the expected answer."""

from collections.abc import Sequence
from pathlib import PurePosixPath
from typing import NamedTuple

from gatebot.curation.checkout import Checkout
from gatebot.errors import GateError
from gatebot.exam.citations import collect_citations, find_passages, read_citation
from gatebot.graders.table import find_grader
from gatebot.model.base import Reason
from gatebot.model.case import Case
from gatebot.model.citation import Passage
from gatebot.text import Announce, printable


class Grounding(NamedTuple):
    """The number of grounded cases, and why each other case with a citation is not."""

    grounded: int
    reasons: dict[str, Reason]  # by case id


def check_grounding(checkout: Checkout, cases: Sequence[Case], announce: Announce) -> Grounding:
    """Check the citation of each case that has one."""
    replica = checkout.config.replicas.get(checkout.suite.replica or "")
    citations = collect_citations(cases)
    cited = {citation.path for citation in citations.values()}
    tree = checkout.write_tree(also=cited) if cited else checkout.tree  # a cited file may be new
    passages = find_passages(checkout.repository, tree, replica, citations, announce)
    reasons = {}
    for case in cases:
        try:
            _check_case(checkout, case, passages.get(case.id))
        except GateError as error:
            reasons[case.id] = Reason.of(error).replace(status="blocked")
    return Grounding(len(passages.keys() - reasons.keys()), reasons)


def _check_case(checkout: Checkout, case: Case, passage: Passage | None) -> None:
    citation = read_citation(case)
    if citation is None:
        return
    subject = f"Case {printable(case.id, 80)}"
    quote = f'"{printable(citation.quote, 120)}"'
    if not checkout.suite.replica and _is_part_of_cases(checkout, citation.path):
        raise GateError(
            "invalid-cases",
            f"{subject}: it cites {printable(citation.path, 200)}, which is part of the cases themselves.",
            "Cite the document or the code that the answer comes from.",
        )
    if passage is None:
        place = "the snapshot" if checkout.suite.replica else "the repository"
        raise GateError(
            "invalid-cases",
            f"{subject}: its quote {quote} is not in {printable(citation.path, 200)}.",
            f"Check the path, which starts at the root of {place}. If the text has changed, update the case.",
        )
    if not find_grader(checkout.suite).is_supported(case, passage):
        raise GateError(
            "invalid-cases",
            f"{subject}: its expected answer is not supported by {quote} in {printable(citation.path, 200)}.",
            "Quote the words that give the answer, or cite the document that it expects.",
        )


def _is_part_of_cases(checkout: Checkout, path: str) -> bool:
    """Say whether the path holds cases or their labels. Every answer is there, and none could become outdated."""
    return any(PurePosixPath(path).is_relative_to(file) for file in checkout.config.case_files())
