"""Render a verdict for the terminal. `gatebot protect` imports this, so it imports nothing heavy.

Every line starts with gatebot's own text: the Actions runner obeys a line that starts with "::".
"""

from collections.abc import Iterator, Sequence

from click import style

from gatebot.model.artifacts import ArtifactReport
from gatebot.model.base import Reason, Status
from gatebot.model.step import StepVerdict
from gatebot.model.verdict import MetricVerdict, Verdict
from gatebot.report import checklist, figures, timings, wording
from gatebot.report.checklist import ChecklistItem, CheckState
from gatebot.report.tables import format_table
from gatebot.text import first_few, printable

MAX_ROWS = 20
MAX_LOSSES = 3
MAX_WORSE_CASES = 10
COLOURS: dict[Status, str] = {"pass": "green", "blocked": "red", "error": "yellow"}
MARKS: dict[CheckState, str] = {
    "passed": style("✓", fg="green"),
    "failed": style("✗", fg="red"),
    "warning": style("!", fg="yellow"),
    "open": style("-", dim=True),
}


def render(verdict: Verdict) -> str:
    """Return the whole verdict, with a blank line between its sections."""
    sections = [
        _render_opening(verdict),
        _render_gates(verdict),
        _render_protected_changes(verdict),
        _render_ways_to_approve(verdict),
        render_artifacts(verdict.artifacts) if verdict.artifacts else [],
        _render_errored_cases(verdict),
        _render_footer(verdict),
    ]
    paragraphs = ["\n".join(lines) for lines in sections]
    return "\n\n".join(paragraph for paragraph in paragraphs if paragraph)


def render_reasons(reasons: Sequence[Reason]) -> str:
    """Return a line for each reason, with its advice below it."""
    lines = []
    for reason in reasons:
        code = style(f"[{printable(reason.code)}]", dim=True)
        lines.append(f"{_format_status(reason.status)} {printable(reason.message)} {code}")
        if reason.advice:
            lines.append(_format_advice(reason.advice))
    return "\n".join(lines)


def render_headline(verdict: Verdict) -> str:
    """Return the status and its main reason, on one line."""
    return f"{_format_status(verdict.status)} {wording.format_headline(verdict)}"


def render_artifacts(report: ArtifactReport, rows: int = MAX_ROWS) -> Iterator[str]:
    """Yield a line for each of the first `rows` problems in artifacts, and say how many are left."""
    shown = report.findings[:rows]
    if shown:
        yield "Findings in artifacts:"
    for problem in shown:
        pointer = f"{printable(problem.pointer, 200)} " if problem.pointer else ""
        location = style(printable(wording.format_location(problem)), bold=True)
        yield f"  {MARKS['failed']} {location}: {pointer}{printable(problem.message)}"
    if report.total > len(shown):
        yield f"  and {report.total - len(shown):,} more"


def _render_opening(verdict: Verdict) -> Iterator[str]:
    if verdict.step:
        yield from _render_decision(verdict, verdict.step)
    elif verdict.reasons:
        yield render_reasons(wording.list_reasons(verdict))
    else:
        yield render_headline(verdict)


def _render_decision(verdict: Verdict, step: StepVerdict) -> Iterator[str]:
    decision = style(f"{step.decision.capitalize()}:", fg=COLOURS[verdict.status], bold=True)
    code = style(f" [{printable(verdict.reasons[0].code)}]", dim=True) if verdict.reasons else ""
    yield f"{decision} {wording.format_headline(verdict)}{code}"
    for advice in dict.fromkeys([*(reason.advice for reason in verdict.reasons[:1]), step.next]):
        if advice:
            yield _format_advice(advice)
    if step.worse:
        ids = list(dict.fromkeys(case.id for case in step.worse))
        more = " and more" if len(ids) > MAX_WORSE_CASES else ""  # `worse` is cut short, so it gives no count
        yield f"  Got worse: {first_few(ids[:MAX_WORSE_CASES], MAX_WORSE_CASES)}{more}"


def _render_gates(verdict: Verdict) -> Iterator[str]:
    yield from map(_format_item, checklist.list_opening_items(verdict))
    for metric in verdict.metrics:
        base, candidate = figures.format_pair(metric.base, metric.candidate)
        difference = style(figures.format_difference(metric), bold=True)
        if figures.has_spread(metric) or not verdict.step:
            difference += f" ({figures.format_interval(metric)})"
        elif not metric.delta:
            difference = "no change"
        yield _format_item(checklist.describe_metric(verdict, metric))
        yield (
            f"    {figures.draw_interval(metric)}  {base} → {candidate}"
            f"  {difference}"
            f"  {wording.describe_moves(metric)}"
        )
        yield from _render_cases(metric)
    if verdict.metrics:
        yield style(f"    {figures.LEGEND}", dim=True)
    yield from map(_format_item, checklist.list_closing_items(verdict))


def _render_cases(metric: MetricVerdict) -> Iterator[str]:
    """Yield what the mean hides or else, unless the metric is only watched, the cases that lost most."""
    lines = checklist.list_exceptions(metric)
    losses = [move for move in metric.moved if wording.name_move(metric, move) == "worse"]
    if losses and not lines and metric.goal != "watch":
        lines = [f"Lost most: {wording.describe_cases(losses[:MAX_LOSSES])}"]
    for line in lines:
        yield f"    {line}"


def _render_protected_changes(verdict: Verdict) -> Iterator[str]:
    if not verdict.protected or not verdict.protected.changes:
        return
    changes = verdict.protected.changes
    rows = []
    for change in changes[:MAX_ROWS]:
        rule = style(f"(rule: {printable(change.rule)})", dim=True)
        # The rule has no column of its own, or one long path would push every rule off the screen.
        rows.append([change.kind, f"{printable(change.path)}  {rule}"])
    yield "Protected changes:"
    yield format_table(rows, indent=2)
    if len(changes) > MAX_ROWS:
        yield f"  and {len(changes) - MAX_ROWS:,} more, which --json lists"


def _render_ways_to_approve(verdict: Verdict) -> Iterator[str]:
    for way in wording.list_ways_to_approve(verdict):
        yield f"{way.how}:"
        for line in way.block().splitlines():
            yield f"  {line}"


def _render_errored_cases(verdict: Verdict) -> Iterator[str]:
    for suite in verdict.suites:
        shown = suite.errors[:MAX_ROWS]
        if not shown:
            continue
        rows = [
            [error.arm, f"{printable(error.id, 120)}: {printable(error.message, 200)}"] for error in shown
        ]
        yield f"Errored or missing cases in {printable(suite.suite)}:"
        yield format_table(rows, indent=2)
        left_out = sum(suite.errored.values()) - len(shown)
        if left_out > 0:
            yield f"  and {left_out:,} more"
    yield from wording.describe_error_scoring(verdict)


def _render_footer(verdict: Verdict) -> Iterator[str]:
    if verdict.base and verdict.head:
        commits = f"Base {verdict.base[:12]}, head {verdict.head[:12]}"
        if verdict.valid_until:
            commits += f", valid until {wording.format_time(verdict.valid_until)}"
        yield style(commits, dim=True)
    cost = timings.describe_cost(verdict)
    if cost:
        yield style(f"A pass took: {cost}", dim=True)
    coverage = wording.describe_coverage(verdict)
    if coverage:
        yield style(f"Coverage: {'; '.join(coverage)}", dim=True)
    if verdict.spend:
        yield style(f"Spend: {printable(wording.describe_spend(verdict))}", dim=True)


def _format_status(status: Status) -> str:
    return style(f"{status.capitalize()}:", fg=COLOURS[status], bold=True)


def _format_advice(advice: str) -> str:
    return f"  → {printable(advice)}"


def _format_item(item: ChecklistItem) -> str:
    return f"  {MARKS[item.state]} {style(printable(item.subject), bold=True)}: {printable(item.detail)}"
