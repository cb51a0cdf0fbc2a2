"""Adding up a branch's steps: where each metric started and ended, and which few commits moved it."""

import math
from collections.abc import Sequence

from gatebot.model.config import Config
from gatebot.model.history import HistoryStep, HistoryTotal
from gatebot.model.verdict import MetricVerdict

MAIN_SHARE = 0.8
GOAL_ORDER = ("improve", "hold", "watch")


def compute_totals(config: Config, steps: Sequence[HistoryStep]) -> list[HistoryTotal]:
    """Return a total for each metric that any step measured."""
    goals = {
        (name, key): metric.goal
        for name, suite in config.suites.items()
        for key, metric in suite.metrics.items()
    }
    totals = []
    for suite, metric in sorted(goals, key=lambda name: GOAL_ORDER.index(goals[name])):
        found = {step.commit: find_metric(step.metrics, suite, metric) for step in steps}
        rows = {commit: row for commit, row in found.items() if row}
        if rows:
            totals.append(_compute_total(rows))
    return totals


def find_metric(rows: Sequence[MetricVerdict], suite: str, metric: str) -> MetricVerdict | None:
    return next((row for row in rows if row.suite == suite and row.metric == metric), None)


def _compute_total(rows: dict[str, MetricVerdict]) -> HistoryTotal:
    first, *_ = rows.values()
    *_, last = rows.values()
    gains = {commit: _compute_gain(row) for commit, row in rows.items()}
    # Under noise the steps' gains need not add up to the whole, since each measured its parent anew.
    has_gained = last.candidate > first.base if first.better == "higher" else last.candidate < first.base
    total = sum(gains.values())
    main: list[str] = []
    reached = 0.0
    if has_gained and total > 0:
        for commit in sorted(gains, key=gains.__getitem__, reverse=True):
            main.append(commit)
            reached += gains[commit]
            if reached >= MAIN_SHARE * total:
                break
    return HistoryTotal(
        suite=first.suite,
        metric=first.metric,
        better=first.better,
        scale=first.scale,
        start=first.base,
        end=last.candidate,
        main_commits=main,
        main_share=min(1.0, reached / total) if main else None,
    )


def _compute_gain(row: MetricVerdict) -> float:
    """Return the step's difference in a unit that adds up, with a gain above zero."""
    change = math.log1p(max(row.delta, math.nextafter(-1, 0))) if row.scale == "log" else row.delta
    return change if row.better == "higher" else -change
