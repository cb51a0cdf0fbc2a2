"""The canary's report, for a terminal and as the Markdown of an issue."""

from collections.abc import Iterator

from gatebot.model.canary import CanaryMetric, CanaryReport
from gatebot.report.escaping import cell, code, prose
from gatebot.report.figures import number, pair
from gatebot.report.terminal import MARKS
from gatebot.report.wording import moment
from gatebot.text import printable

HEADLINES = {
    "pass": "The canary passed",
    "blocked": "The canary failed",
    "error": "The canary could not decide",
}
MAX_ROWS = 15  # of each list: that many of the longest lines still fit in an issue


def terminal(report: CanaryReport) -> str:
    """Without the reasons, which every command prints in one way."""
    lines = [f"{HEADLINES[report.status]} on {printable(report.ref)}{_commit(report)}."]
    for label, metric in _metrics(report):
        mean, band, result = figures_of(metric)
        failed = metric.regressed and metric.goal != "watch"
        mark = MARKS["failed" if failed else "warning" if metric.regressed or metric.unstable else "passed"]
        lines.append(f"  {mark} {printable(label)}: {mean} against {band}, {result}")
    return "\n".join(lines + [f"  {MARKS['warning']} {printable(note)}" for note in notes_of(report)])


def markdown(report: CanaryReport) -> str:
    reasons = [f"- {prose(f'{each.message} {each.advice}')} {code(each.code)}" for each in report.reasons]
    rows = [f"| {cell(label)} | {' | '.join(figures_of(metric))} |" for label, metric in _metrics(report)]
    header = ["| Metric | Mean | Band | Result |", "|---|--:|--:|---|"] if rows else []
    sections = [
        [f"### {HEADLINES[report.status]}"],
        _capped(reasons, MAX_ROWS),
        header + _capped(rows, 5 * MAX_ROWS),
        _capped([f"- {prose(note)}" for note in notes_of(report)], MAX_ROWS),
        [
            f"Ran {code(report.ref)}{_commit(report)} on {moment(report.created_at)}. Report: {code(report.file)}"
        ],
    ]
    return "\n\n".join("\n".join(lines) for lines in sections if lines) + "\n"


def _capped(lines: list[str], most: int) -> list[str]:
    return lines if len(lines) <= most else [*lines[:most], "", f"The report has {len(lines) - most:,} more."]


def _commit(report: CanaryReport) -> str:
    return f" at {report.commit[:12]}" if report.commit else ""


def by_label(report: CanaryReport) -> dict[str, CanaryMetric]:
    return {f"{suite.suite}/{each.metric}": each for suite in report.suites for each in suite.metrics}


def _metrics(report: CanaryReport) -> list[tuple[str, CanaryMetric]]:
    return sorted(by_label(report).items(), key=lambda row: (not row[1].regressed, not row[1].unstable))


def figures_of(metric: CanaryMetric) -> tuple[str, str, str]:
    assert metric.calibrated.band_95 and metric.measured.mean is not None
    _, mean = pair(metric.calibrated.band_95[metric.better == "lower"], metric.measured.mean)
    result = "held" if not metric.regressed else "regressed" + " (only watched)" * (metric.goal == "watch")
    return mean, " to ".join(pair(*metric.calibrated.band_95)), result + ", unstable" * metric.unstable


def notes_of(report: CanaryReport) -> Iterator[str]:
    for suite in report.suites:
        if suite.status == "absent":
            yield f"The optional suite {suite.suite} is absent. {suite.reasons[0].message}"
        elif suite.status == "error":
            yield f"The suite {suite.suite} was not checked ({suite.reasons[0].code})."
    for label, metric in _metrics(report):
        if metric.unstable:
            now, then = (number(noise.sd or 0, 2) for noise in (metric.measured, metric.calibrated))
            yield (
                f"The noise of {label} has outgrown its calibration: SD {now}, up from {then}. "
                "Find the cause, or calibrate again."
            )
