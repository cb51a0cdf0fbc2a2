"""canary.html: the reports in a folder, plotted against their bands."""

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
from gatebot.report.checklist import State
from gatebot.text import first_few

NAME = "canary.html"
MAX_RUNS = 120  # more columns would not be told apart on a phone


class Band(NamedTuple):
    """Runs in a row that had one band, or that all lack the metric."""

    first: int
    runs: int
    ends: list[float] | None


class History(NamedTuple):
    name: str
    state: State  # in the latest run
    metrics: list[CanaryMetric | None]  # one for each run
    axis: plots.Axis
    bands: list[Band]
    stretches: list[list[tuple[float, float]]]  # the line of the means, broken where there is none


def write(folder: Path, warn: Callable[[str], None]) -> bool:
    """Whether there is a page now. It never raises."""
    return page.write(folder / NAME, lambda: _render(folder), warn)


def _render(folder: Path) -> str:
    # Names sort by their date, and then by the number that a second run in one second gets.
    paths = sorted(
        folder.glob("canary-[0-9]*.json"), key=lambda p: (p.stem.split("_")[0], len(p.stem), p.stem)
    )
    read = {path.name: _read(path) for path in paths[-MAX_RUNS:]}
    reports = [report for report in read.values() if report]
    times = [report.created_at.astimezone(UTC) for report in reports]
    form = "%H:%M" if times[0].date() == times[-1].date() else "%b %d"
    order = ("failed", "warning", "passed", "open")
    return page.render(
        "canary.html.j2",
        reports=reports,
        headline=views.HEADLINES[reports[-1].status],
        notes=views.notes_of(reports[-1]),
        figures_of=views.figures_of,
        histories=sorted(_histories(reports), key=lambda history: order.index(history.state)),
        dates=plots.labels([time.strftime(form) for time in times], 3),
        older=len(paths) - len(read),
        unreadable=first_few([name for name, report in read.items() if not report]),
    )


def _read(path: Path) -> CanaryReport | None:
    try:
        report = parse_document(CanaryReport, read_untrusted(path, path.name, 16 * MIB), path.name)
    except GateError:
        return None
    metrics = views.by_label(report).values()
    return report if all(m.calibrated.band_95 and m.measured.mean is not None for m in metrics) else None


def _histories(reports: list[CanaryReport]) -> Iterator[History]:
    runs = [views.by_label(report) for report in reports]
    for name in dict.fromkeys(name for run in reversed(runs) for name in run):
        metrics = [run.get(name) for run in runs]
        ends = [metric.calibrated.band_95 if metric else None for metric in metrics]
        means = [metric.measured.mean if metric else None for metric in metrics]
        samples = [sample for metric in metrics if metric for sample in metric.measured.samples]
        axis = plots.Axis([*samples, *(end for band in ends for end in band or [])])
        bands: list[Band] = []
        for band, same in groupby(ends):
            bands.append(Band(sum(each.runs for each in bands), len(list(same)), band))
        stretches: list[list[tuple[float, float]]] = [[]]
        for place, mean in zip(plots.columns(len(runs)), means, strict=True):
            if mean is None:
                stretches.append([])
            else:
                stretches[-1].append((place, axis.place(mean)))
        yield History(name, _state(metrics[-1]), metrics, axis, bands, list(filter(None, stretches)))


def _state(metric: CanaryMetric | None) -> State:
    if not metric:
        return "open"
    if metric.regressed and metric.goal != "watch":
        return "failed"
    return "warning" if metric.regressed or metric.unstable else "passed"
