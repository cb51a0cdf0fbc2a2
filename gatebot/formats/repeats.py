"""A tool's repeats of each case, as one row."""

from collections import defaultdict
from statistics import fmean
from typing import Any

from gatebot.formats.rows import Row, check_ids, is_score


def averaged(rows: list[Row], name: str) -> list[Row]:
    rounds: dict[Any, list[Row]] = defaultdict(list)
    cases: dict[str, list[Row]] = defaultdict(list)
    for row in rows:
        rounds[row.round].append(row)
        cases[row.id].append(row)
    for one_round in rounds.values():
        check_ids(one_round, name)
    return [_case(repeats, len(rounds)) for repeats in cases.values()]


def _case(repeats: list[Row], expected: int) -> Row:
    """A case is scored only if all its repeats are: a mean of the rest would reward losing the bad ones."""
    first = repeats[0]
    if errored := next((row for row in repeats if row.error is not None), None):
        return Row(first.id, error=errored.error)
    if len(repeats) < expected:
        return Row(first.id, error=f"it has only {len(repeats):,} of {expected:,} repeats")
    scores = {metric: _mean([row.scores.get(metric) for row in repeats]) for metric in first.scores}
    return Row(first.id, scores=scores)


def _mean(values: list[Any]) -> Any:
    """Anything but a score is handed on, to be refused if its metric is judged."""
    unfit = [value for value in values if not is_score(value)]
    return unfit[0] if unfit else fmean(values)
