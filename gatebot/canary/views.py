"""Renders the canary's report for a terminal, and as the Markdown of an issue."""

from collections.abc import Iterator

from gatebot.model.canary import CanaryMetric, CanaryReport
from gatebot.report.checklist import CheckState
from gatebot.report.escaping import escape_cell, escape_code, escape_prose
from gatebot.report.figures import format_number, format_pair
from gatebot.report.terminal import MARKS
from gatebot.report.wording import format_time
from gatebot.text import printable

HEADLINES = {
    "pass": "The canary passed",
    "blocked": "The canary failed",
    "error": "The canary could not decide",
}
# With this many of the longest lines, the report still fits in an issue.
MAX_LIST_ITEMS = 15
MAX_TABLE_ROWS = 75


def render_canary_text(report: CanaryReport) -> str:
    """Return the report for a terminal, without the reasons, which every command prints in one way."""
    lines = [f"{HEADLINES[report.status]} on {_add_commit(printable(report.ref), report)}."]
    for label, metric in _list_worst_first(report):
        mean, band, result = format_figures(metric)
        lines.append(f"  {MARKS[choose_state(metric)]} {printable(label)}: {mean} against {band}, {result}")
    lines += [f"  {MARKS['warning']} {printable(note)}" for note in list_notes(report)]
    return "\n".join(lines)


def render_canary_markdown(report: CanaryReport) -> str:
    """Return the report as the body of an issue."""
    reasons = [
        f"- {escape_prose(f'{each.message} {each.advice}')} {escape_code(each.code)}"
        for each in report.reasons
    ]
    notes = [f"- {escape_prose(note)}" for note in list_notes(report)]
    subject = _add_commit(escape_code(report.ref), report)
    sections = [
        [f"### {HEADLINES[report.status]}"],
        _limit_lines(reasons, MAX_LIST_ITEMS),
        _render_markdown_table(report),
        _limit_lines(notes, MAX_LIST_ITEMS),
        [f"Ran {subject} on {format_time(report.created_at)}. Report: {escape_code(report.file)}"],
    ]
    return "\n\n".join("\n".join(lines) for lines in sections if lines) + "\n"


def _render_markdown_table(report: CanaryReport) -> list[str]:
    rows = []
    for label, metric in _list_worst_first(report):
        mean, band, result = format_figures(metric)
        rows.append(f"| {escape_cell(label)} | {mean} | {band} | {result} |")
    if not rows:
        return []
    return ["| Metric | Mean | Band | Result |", "|---|--:|--:|---|", *_limit_lines(rows, MAX_TABLE_ROWS)]


def _limit_lines(lines: list[str], most: int) -> list[str]:
    if len(lines) <= most:
        return lines
    return [*lines[:most], "", f"The report has {len(lines) - most:,} more."]


def _add_commit(ref: str, report: CanaryReport) -> str:
    return f"{ref} at {report.commit[:12]}" if report.commit else ref


def label_metrics(report: CanaryReport) -> dict[str, CanaryMetric]:
    """Return every metric of the report, by SUITE/METRIC."""
    return {f"{suite.suite}/{each.metric}": each for suite in report.suites for each in suite.metrics}


def _list_worst_first(report: CanaryReport) -> list[tuple[str, CanaryMetric]]:
    return sorted(label_metrics(report).items(), key=lambda row: (not row[1].regressed, not row[1].unstable))


def choose_state(metric: CanaryMetric) -> CheckState:
    """Return the state whose mark a metric is shown with. A metric that is only watched never fails."""
    if metric.regressed and metric.goal != "watch":
        return "failed"
    if metric.regressed or metric.unstable:
        return "warning"
    return "passed"


def format_bound_and_mean(metric: CanaryMetric) -> tuple[str, str]:
    """Return the worse end of the band and the measured mean, with enough digits to tell them apart."""
    assert metric.calibrated.band_95 and metric.measured.mean is not None
    low, high = metric.calibrated.band_95
    return format_pair(low if metric.better == "higher" else high, metric.measured.mean)


def format_figures(metric: CanaryMetric) -> tuple[str, str, str]:
    """Return a metric's mean, band and result, as text."""
    assert metric.calibrated.band_95
    _, mean = format_bound_and_mean(metric)
    low, high = format_pair(*metric.calibrated.band_95)
    if not metric.regressed:
        result = "held"
    elif metric.goal == "watch":
        result = "regressed (only watched)"
    else:
        result = "regressed"
    if metric.unstable:
        result += ", unstable"
    return mean, f"{low} to {high}", result


def list_notes(report: CanaryReport) -> Iterator[str]:
    """Yield a note for each suite that was not checked, and for each metric whose noise has grown."""
    for suite in report.suites:
        if suite.status == "absent":
            yield f"The optional suite {suite.suite} is absent. {suite.reasons[0].message}"
        elif suite.status == "error":
            yield f"The suite {suite.suite} was not checked ({suite.reasons[0].code})."
    for label, metric in _list_worst_first(report):
        if metric.unstable:
            measured = format_number(metric.measured.sd or 0, 2)
            calibrated = format_number(metric.calibrated.sd or 0, 2)
            yield (
                f"The noise of {label} has outgrown its calibration: SD {measured}, up from {calibrated}. "
                "Find the cause, or calibrate again."
            )
