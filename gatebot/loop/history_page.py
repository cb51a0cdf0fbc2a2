"""Writing history.html: each metric as a staircase, with the discarded tries around it."""

from pathlib import Path
from typing import NamedTuple

from gatebot.loop import history_wording as wording
from gatebot.loop.totals import find_metric
from gatebot.model.history import DiscardedTry, History, HistoryStep, HistoryTotal
from gatebot.report import page, plots
from gatebot.text import Announce

PAGE_NAME = "history.html"


class Dot(NamedTuple):
    """One step or discarded try in a plot. Places are percentages."""

    x: float
    y: float
    kind: str  # main, kept, discarded, exam or crashed
    title: str


class Staircase(NamedTuple):
    total: HistoryTotal
    axis: plots.Axis
    line: list[tuple[float, float]]
    dots: list[Dot]
    labels: list[plots.Tick]
    has_cut_off_dots: bool


def write_history_page(folder: Path, history: History, warn: Announce) -> bool:
    """Write the page into the folder, and return whether that worked. This never raises."""

    def render() -> str:
        staircases = [_lay_out(history, total) for total in history.totals]
        return page.render(
            "history.html.j2", history=history, staircases=staircases, say=wording, find_metric=find_metric
        )

    return page.write(folder / PAGE_NAME, render, warn)


def _list_in_order(history: History) -> list[HistoryStep | DiscardedTry]:
    """List the steps and the discarded tries in the order in which they were made."""
    numbered: list[tuple[float, HistoryStep | DiscardedTry]] = list(enumerate(history.steps, 1))
    numbered += [(each.after + 0.5, each) for each in history.discarded]
    return [each for _, each in sorted(numbered, key=lambda pair: pair[0])]


def _lay_out(history: History, total: HistoryTotal) -> Staircase:
    attempts = _list_in_order(history)
    rows = [find_metric(each.metrics, total.suite, total.metric) for each in attempts]
    axis = _fit_axis(total, attempts, [row.candidate if row else None for row in rows])
    start, *columns = plots.place_columns(len(attempts) + 1)
    level = axis.place(total.start)
    line = [(start, level)]
    dots = []
    for attempt, row, x in zip(attempts, rows, columns, strict=True):
        is_step = isinstance(attempt, HistoryStep)
        if not (row or is_step):
            continue
        # A try that lost far more than the branch gained sits on the edge, so that it cannot flatten the stairs.
        y = min(100.0, max(0.0, axis.place(row.candidate))) if row else level
        if is_step:
            line += [(x, level), (x, y)]
            level = y
        change = wording.format_change(row) if row else "no score"
        dots.append(Dot(x, y, _choose_kind(attempt, total), f"{attempt.subject}: {change}"))
    line.append((100.0, level))
    has_cut_off_dots = any(not 0 <= axis.place(row.candidate) <= 100 for row in rows if row)
    labels = plots.place_labels(range(len(attempts) + 1), 5)
    return Staircase(total, axis, line, dots, labels, has_cut_off_dots)


def _fit_axis(
    total: HistoryTotal, attempts: list[HistoryStep | DiscardedTry], scores: list[float | None]
) -> plots.Axis:
    """Return an axis around the steps, and the discarded tries that lie within their span of them."""
    measured = [
        (attempt, score) for attempt, score in zip(attempts, scores, strict=True) if score is not None
    ]
    levels = [total.start, *(score for attempt, score in measured if isinstance(attempt, HistoryStep))]
    span = max(levels) - min(levels)
    near = [score for _, score in measured if not span or min(levels) - span <= score <= max(levels) + span]
    return plots.Axis([*levels, *near])


def _choose_kind(attempt: HistoryStep | DiscardedTry, total: HistoryTotal) -> str:
    if isinstance(attempt, DiscardedTry):
        return "discarded"
    if attempt.crashed:
        return "crashed"
    if attempt.protected:
        return "exam"
    return "main" if attempt.commit in total.main_commits else "kept"
