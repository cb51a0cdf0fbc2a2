"""The scores behind a verdict's metrics, by round and by case.

They come from the stored rounds, which hold visible cases only: a confirmation stores none.
"""

import math
from collections.abc import Callable
from contextlib import suppress
from typing import Literal, NamedTuple

import numpy as np

from gatebot.errors import GateError
from gatebot.judge.interval import Scores
from gatebot.judge.metric import MetricTrial
from gatebot.judge.replay import Replay
from gatebot.judge.suite import SuiteTrial
from gatebot.model.base import ARMS, digest_json
from gatebot.model.verdict import MetricVerdict, Verdict
from gatebot.report import figures
from gatebot.run_folder import RunFolder

MAX_ROWS = 100_000  # in all the tables of a page, which a browser must hold at once


class CaseRow(NamedTuple):
    id: str
    base: str
    candidate: str
    difference: str
    move: Literal["better", "worse", "unchanged"]
    errored: str  # in which arms


class MetricScores(NamedTuple):
    base: list[float]  # the mean of each round
    candidate: list[float]
    cases: list[CaseRow]


def scores_of(folder: RunFolder, verdict: Verdict) -> dict[tuple[str, str], MetricScores]:
    """By suite and metric. Empty unless the folder holds the very rounds that were judged."""
    if not verdict.metrics:
        return {}
    replay = Replay(folder.read_plan(), folder.read_round)
    with suppress(GateError):  # the judge stopped at the same round, or else the digests differ
        replay.advance()
    if digest_json(replay.digests) != verdict.digests.results:
        return {}
    trials = {(s.terms.suite, metric.name): (s, metric) for s in replay.trial.suites for metric in s.metrics}
    found = {}
    for row in verdict.metrics:
        suite, metric = trials[row.suite, row.metric]
        found[row.suite, row.metric] = MetricScores(
            [float(paired.base.mean()) for paired in metric.rounds],
            [float(paired.candidate.mean()) for paired in metric.rounds],
            _cases(suite, metric, row, MAX_ROWS // len(verdict.metrics)),
        )
    return found


def _cases(suite: SuiteTrial, metric: MetricTrial, row: MetricVerdict, most: int) -> list[CaseRow]:
    """The cases that moved most come first, and those that got worse before all where harm blocks the merge."""
    base, candidate, gain = metric.average_by_case(row.rounds)
    tolerance = metric.read(row.goal).tolerance
    gain = np.where(np.abs(gain) > tolerance, gain, 0)
    change = gain if row.better == "higher" else -gain
    kept = np.argsort(-np.abs(gain), kind="stable")[:most]
    if row.passed is False and gain.mean() < 0:
        kept = kept[np.argsort(gain[kept] >= 0, kind="stable")]
    score = _column(np.concatenate([base, candidate]))
    size, unit = score, ""
    if row.scale == "log":
        change = 100 * np.expm1(np.minimum(change, 700))
        size, unit = _column(change), "%"
    return [
        CaseRow(
            metric.ids[i],
            score(base[i]),
            score(candidate[i]),
            f"{'+' if change[i] > 0 else ''}{size(change[i])}{unit}" if gain[i] else "0",
            "better" if gain[i] > 0 else "worse" if gain[i] else "unchanged",
            " and the ".join(arm for arm in ARMS if (arm, metric.ids[i]) in suite.error_rounds),
        )
        for i in kept.tolist()
    ]


def _column(values: Scores) -> Callable[[float], str]:
    """Writes numbers with the decimals that suit a typical one, so that they line up."""
    sizes = np.abs(values[values != 0])
    typical = float(np.median(sizes)) if len(sizes) else 1.0
    if not 1e-4 <= typical < 1e12:
        return lambda value: figures.number(float(value))
    places = max(0, 2 - math.floor(math.log10(typical)))

    def written(value: float) -> str:
        fits = not value or 10**-places <= abs(value) < 1e12
        return f"{value:,.{places}f}" if fits else figures.number(float(value), 2)

    return written
