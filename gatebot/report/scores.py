"""Read the scores behind a verdict's metrics, by round and by case."""

import math
from collections.abc import Callable
from typing import Literal, NamedTuple

import numpy as np

from gatebot.judge.interval import Scores
from gatebot.judge.metric_trial import MAX_EXPONENT, MetricTrial
from gatebot.judge.moves import average_scores, find_moves
from gatebot.judge.suite_trial import SuiteTrial
from gatebot.model.base import ARMS
from gatebot.model.verdict import MetricVerdict
from gatebot.report import figures
from gatebot.report.judged_rounds import JudgedRounds

MAX_ROWS = 100_000  # in all the tables of a page, which a browser must keep in memory at once


Move = Literal["better", "worse", "unchanged"]
MOVES: dict[int, Move] = {1: "better", -1: "worse", 0: "unchanged"}


class CaseRow(NamedTuple):
    """One row of the table of cases, with its numbers formatted."""

    id: str
    base: str
    candidate: str
    difference: str
    move: Move
    errored: str  # in which arms


class MetricScores(NamedTuple):
    """What the page shows of a metric beyond the verdict."""

    base: list[float]  # the mean of each round
    candidate: list[float]
    cases: list[CaseRow]


def read_scores(judged: JudgedRounds) -> dict[tuple[str, str], MetricScores]:
    """Return the scores by suite and metric."""
    scores = {}
    for row, suite, metric in judged.metrics:
        scores[row.suite, row.metric] = MetricScores(
            base=[float(average_scores(paired.base, metric)) for paired in metric.rounds],
            candidate=[float(average_scores(paired.candidate, metric)) for paired in metric.rounds],
            cases=_build_case_rows(suite, metric, row, limit=MAX_ROWS // len(judged.metrics)),
        )
    return scores


def _build_case_rows(suite: SuiteTrial, metric: MetricTrial, row: MetricVerdict, limit: int) -> list[CaseRow]:
    """Return the rows of `limit` cases: the losses, the gains and then the rest, each with the largest move first."""
    moves = find_moves(metric, row.rounds)
    base, candidate = moves.base, moves.candidate
    gain = metric.average_by_case(row.rounds).difference
    gain = np.where(np.abs(gain) > metric.compute_tolerance(), gain, 0)
    change = gain if row.better == "higher" else -gain

    format_score = _choose_format(np.concatenate([base, candidate]))
    format_change = format_score
    unit = ""
    if row.scale == "log":
        change = 100 * np.expm1(np.minimum(change, MAX_EXPONENT))
        format_change = _choose_format(change)
        unit = "%"

    rows = []
    for index in (moves.rank(-1) + moves.rank(1) + moves.rank(0))[:limit]:
        case = metric.ids[index]
        plus = "+" if change[index] > 0 else ""
        errored_arms = [arm for arm in ARMS if (arm, case) in suite.error_rounds]
        case_row = CaseRow(
            id=case,
            base=format_score(base[index]),
            candidate=format_score(candidate[index]),
            difference=f"{plus}{format_change(change[index])}{unit}" if gain[index] else "0",
            move=MOVES[int(moves.direction[index])],
            errored=" and the ".join(errored_arms),
        )
        rows.append(case_row)
    return rows


def _choose_format(column: Scores) -> Callable[[float], str]:
    """Return a function that formats with the decimals that suit a typical value, so that the column lines up."""
    sizes = np.abs(column[column != 0])
    typical = float(np.median(sizes)) if len(sizes) else 1.0
    if not figures.SMALLEST_PLAIN <= typical < figures.LARGEST_PLAIN:
        return lambda value: figures.format_number(float(value))
    places = max(0, 2 - math.floor(math.log10(typical)))

    def format_value(value: float) -> str:
        if value == 0 or 10**-places <= abs(value) < figures.LARGEST_PLAIN:
            return f"{value:,.{places}f}"
        return figures.format_number(float(value), digits=2)

    return format_value
