"""Grading rankings that were read from files, against TREC judgements, for `compare`."""

from collections.abc import Sequence

from gatebot.errors import GateError
from gatebot.formats.qrels import parse_qrels
from gatebot.formats.rows import Row
from gatebot.graders.ranking import RankingGrader
from gatebot.model.case import Case
from gatebot.text import printable


def grade_against_qrels(qrels: bytes, name: str, rows: list[Row], metrics: Sequence[str]) -> list[str]:
    """Score each row's ranking, and return the population: the judged queries, whatever the runs answer."""
    grader = RankingGrader()
    cases = {
        query: Case(query, {"expected": grades}, "") for query, grades in parse_qrels(qrels, name).items()
    }
    for metric in metrics:
        if not any(grader.applies(case, metric) for case in cases.values()):
            raise GateError("missing-metric", f"{printable(metric)} needs labels that {name} does not have.")
    for row in rows:
        if row.id in cases:
            grader.grade_row(cases[row.id], row, metrics)
        else:
            row.scores = dict.fromkeys(metrics, 0.0)  # outside the population, and no failure
    return list(cases)
