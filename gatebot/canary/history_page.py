"""Writes canary.html, which plots the reports in a folder against their bands."""

from collections.abc import Callable, Iterator
from datetime import UTC
from itertools import groupby
from pathlib import Path
from typing import NamedTuple

from gatebot.canary import views
from gatebot.errors import GateError
from gatebot.files import MIB, read_untrusted
from gatebot.model.canary import CanaryMetric, CanaryReport
from gatebot.model.parse import parse_document
from gatebot.report import page, plots
from gatebot.report.checklist import CheckState
from gatebot.text import first_few

PAGE_NAME = "canary.html"
MAX_RUNS = 120  # more columns would not be told apart on a phone
MAX_REPORT_BYTES = 16 * MIB
WORST_FIRST = ("failed", "warning", "passed", "open")

Point = tuple[float, float]


class BandSpan(NamedTuple):
    """Runs in a row that had one band, or that all lack the metric."""

    first: int
    runs: int
    ends: list[float] | None


class MetricHistory(NamedTuple):
    """What the page plots for one metric."""

    name: str
    state: CheckState  # in the latest run
    metrics: list[CanaryMetric | None]  # one for each run
    axis: plots.Axis
    bands: list[BandSpan]
    stretches: list[list[Point]]  # the line of the means, broken where there is none


def write_history_page(folder: Path, warn: Callable[[str], None]) -> bool:
    """Write the page into the folder of reports, and return whether that worked. This never raises."""
    return page.write(folder / PAGE_NAME, lambda: _render_page(folder), warn)


def _render_page(folder: Path) -> str:
    paths = sorted(folder.glob("canary-[0-9]*.json"), key=_order_by_time)
    latest = {path.name: _read_report(path) for path in paths[-MAX_RUNS:]}
    reports = [report for report in latest.values() if report]
    return page.render(
        "canary.html.j2",
        reports=reports,
        headline=views.HEADLINES[reports[-1].status],
        notes=views.list_notes(reports[-1]),
        figures_of=views.format_figures,
        histories=sorted(_build_histories(reports), key=lambda history: WORST_FIRST.index(history.state)),
        dates=plots.place_labels(_format_dates(reports), 3),
        older=len(paths) - len(latest),
        unreadable=first_few([name for name, report in latest.items() if not report]),
    )


def _order_by_time(path: Path) -> tuple[str, int, str]:
    """Return a key that sorts reports by their time, and then by the number that a second one in it gets."""
    time, _, number = path.stem.partition("_")
    return time, len(number), number


def _read_report(path: Path) -> CanaryReport | None:
    """Return a report, or None if it cannot be read or lacks a figure that is plotted."""
    try:
        report = parse_document(CanaryReport, read_untrusted(path, path.name, MAX_REPORT_BYTES), path.name)
    except GateError:
        return None
    for metric in views.label_metrics(report).values():
        if not metric.calibrated.band_95 or metric.measured.mean is None:
            return None
    return report


def _format_dates(reports: list[CanaryReport]) -> list[str]:
    """Return each report's day, or its time if all are from one day."""
    times = [report.created_at.astimezone(UTC) for report in reports]
    form = "%H:%M" if times[0].date() == times[-1].date() else "%b %d"
    return [time.strftime(form) for time in times]


def _build_histories(reports: list[CanaryReport]) -> Iterator[MetricHistory]:
    """Yield the history of every metric that any report has, those of the latest report first."""
    runs = [views.label_metrics(report) for report in reports]
    for name in dict.fromkeys(name for run in reversed(runs) for name in run):
        metrics = [run.get(name) for run in runs]
        state = views.choose_state(metrics[-1]) if metrics[-1] else "open"
        axis = _fit_axis(metrics)
        yield MetricHistory(name, state, metrics, axis, _group_bands(metrics), _trace_means(metrics, axis))


def _fit_axis(metrics: list[CanaryMetric | None]) -> plots.Axis:
    values: list[float] = []
    for metric in metrics:
        if metric:
            values += metric.measured.samples
            values += metric.calibrated.band_95 or []
    return plots.Axis(values)


def _group_bands(metrics: list[CanaryMetric | None]) -> list[BandSpan]:
    bands = [metric.calibrated.band_95 if metric else None for metric in metrics]
    spans = []
    first = 0
    for ends, group in groupby(bands):
        runs = len(list(group))
        spans.append(BandSpan(first, runs, ends))
        first += runs
    return spans


def _trace_means(metrics: list[CanaryMetric | None], axis: plots.Axis) -> list[list[Point]]:
    stretches: list[list[Point]] = [[]]
    for column, metric in zip(plots.place_columns(len(metrics)), metrics, strict=True):
        if metric and metric.measured.mean is not None:
            stretches[-1].append((column, axis.place(metric.measured.mean)))
        else:
            stretches.append([])
    return [stretch for stretch in stretches if stretch]
