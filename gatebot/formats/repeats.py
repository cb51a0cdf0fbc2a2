"""Average a tool's repeats of each case into one row."""

from collections import defaultdict
from dataclasses import replace
from statistics import fmean
from typing import Any

from gatebot.formats.rows import Row, check_ids, is_score


def average_repeats(rows: list[Row], name: str) -> list[Row]:
    """Return one row for each case. Raise if a case is listed twice in one repeat."""
    rows_by_round: dict[Any, list[Row]] = defaultdict(list)
    rows_by_case: dict[str, list[Row]] = defaultdict(list)
    for row in rows:
        rows_by_round[row.round].append(row)
        rows_by_case[row.id].append(row)
    for one_round in rows_by_round.values():
        check_ids(one_round, name)
    return [average_case(repeats, len(rows_by_round)) for repeats in rows_by_case.values()]


def average_case(repeats: list[Row], expected: int) -> Row:
    """Return a case's mean scores, or an errored row unless every repeat was scored.

    A mean of the rest would reward losing the bad ones.
    """
    first = repeats[0]
    errors = [row.error for row in repeats if row.error is not None]
    if len(repeats) < expected:
        errors.append(f"it has only {len(repeats):,} of {expected:,} repeats")
    if errors:
        return replace(first, scores={}, error=errors[0], round=None)
    scores = {metric: _average_metric(repeats, metric) for metric in first.scores}
    return replace(first, scores=scores, failed=any(row.failed for row in repeats), round=None)


def _average_metric(repeats: list[Row], metric: str) -> Any:
    """Return the mean, or else the first value that is no score, to be refused if the metric is judged."""
    values: list[Any] = [row.scores.get(metric) for row in repeats]
    for value in values:
        if not is_score(value):
            return value
    return fmean(values)
