"""Decides which judgment of a case counts, and finds the judges who disagree."""

from collections import Counter
from collections.abc import Collection, Iterable, Sequence
from typing import NamedTuple

from gatebot.curation.provenance import ReviewsByCase
from gatebot.curation.records import ReviewedRecord
from gatebot.model.curation import Provenance


class Consensus(NamedTuple):
    """How many judges must agree, and whose judgments count."""

    size: int
    judges: Collection[str]  # in the form that `casefold` gives


class Disagreement(NamedTuple):
    """Judges whose latest judgments of one input differ. It has no case id, since the case may be held out."""

    record: str  # the file and line of a record of that input
    accepted: list[list[str]]  # the judges of each set of labels
    rejected: list[str]
    admitted: bool


def choose_digest(reviews: Sequence[Provenance], consensus: Consensus | None) -> str | None:
    """Return the digest that a case should have after these reviews, or None if there should be no case."""
    if consensus is None:
        return reviews[-1].digest if reviews else None
    votes = Counter((review.rubric, review.digest) for review in _list_latest(reviews, consensus))
    most = max(votes.values(), default=0)
    leaders = {digest for (_, digest), number in votes.items() if number == most}
    if most < consensus.size or len(leaders) > 1:
        return None
    return leaders.pop()


def list_absent_judges(reviews: Iterable[Provenance], consensus: Consensus | None) -> list[str]:
    """List the judges who count towards a consensus and have no review at all, as after a typing mistake."""
    if consensus is None:
        return []
    return sorted(set(consensus.judges) - {review.judge.casefold() for review in reviews})


def find_disagreements(
    records: Sequence[ReviewedRecord], reviews: ReviewsByCase, consensus: Consensus | None
) -> list[Disagreement]:
    """Return a disagreement for each input of `records` that its judges see differently."""
    last_lines = {record.provenance.case: record.where for record in records}
    disagreements = []
    for case_id, where in last_lines.items():
        judges: dict[str | None, list[str]] = {}  # by digest
        for review in _list_latest(reviews[case_id], consensus):
            judges.setdefault(review.digest, []).append(review.judge)
        if len(judges) > 1:
            rejected = judges.pop(None, [])
            admitted = choose_digest(reviews[case_id], consensus) is not None
            disagreements.append(Disagreement(where, list(judges.values()), rejected, admitted))
    return disagreements


def _list_latest(reviews: Sequence[Provenance], consensus: Consensus | None) -> list[Provenance]:
    """Return the latest review of each judge who counts, so that nobody counts twice."""
    latest = {review.judge.casefold(): review for review in reviews}
    return [review for judge, review in latest.items() if consensus is None or judge in consensus.judges]
