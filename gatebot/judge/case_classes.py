"""Classify each case as improved, unchanged or regressed, which a mean can hide."""

from typing import NamedTuple

import numpy as np

from gatebot.judge.metric_trial import MetricTrial
from gatebot.judge.moves import find_moves
from gatebot.judge.suite_trial import SuiteTrial
from gatebot.model.catalog import SAME


class CaseClasses(NamedTuple):
    """The ids of the cases that moved, in the population's order. The others are unchanged."""

    improved: list[str]
    regressed: list[str]


def classify_cases(suite: SuiteTrial) -> CaseClasses:
    """Return the cases that moved beyond their noise.

    A case regressed if it is worse on any metric that counts. It improved if it is better on some and worse on none.
    """
    if not suite.rounds:
        return CaseClasses(improved=[], regressed=[])
    better: set[str] = set()
    worse: set[str] = set()
    metrics = _select_metrics(suite)
    # No case can get better on `same`, so timings count beside it. They would blur the count of `max_regressed`.
    if [metric.name for metric in metrics] == [SAME] and suite.terms.max_regressed is None:
        metrics += [metric for metric in suite.metrics if metric.is_timing and metric.settings.decides()]
    for metric in metrics:
        moves = find_moves(metric, suite.rounds)
        better.update(metric.ids[position] for position in moves.rank(1))
        worse.update(metric.ids[position] for position in moves.rank(-1))
    better -= worse
    return CaseClasses(
        improved=[case for case in suite.ids if case in better],
        regressed=[case for case in suite.ids if case in worse],
    )


def list_cases_that_scored_worse(suite: SuiteTrial) -> list[str]:
    """Return the cases that count against `max_regressed`: those whose mean is worse by any amount.

    A few rounds cannot tell one case's real loss from its noise, and a limit on losses must not miss a real one.
    """
    if not suite.rounds:
        return []
    worse: set[str] = set()
    for metric in _select_metrics(suite):
        differences = metric.average_by_case(suite.rounds).difference
        positions = np.flatnonzero(differences < -metric.compute_tolerance())
        worse.update(metric.ids[position] for position in positions)
    return [case for case in suite.ids if case in worse]


def _select_metrics(suite: SuiteTrial) -> list[MetricTrial]:
    """Return the metrics that count. Timings and watched metrics count only where there are no others."""
    # No two timings are equal, so they would leave no case unchanged.
    by_case = [metric for metric in suite.metrics if not metric.summary]
    metrics = [metric for metric in by_case if not metric.is_timing] or by_case
    deciding = [metric for metric in metrics if metric.settings.decides()]
    return deciding or metrics
