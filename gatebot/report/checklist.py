"""List the gates that a verdict went through, in order. A new gate is one more function here."""

from collections.abc import Iterator
from typing import Literal, NamedTuple

from gatebot.model.anchor import AnchorKind, AnchorVerdict
from gatebot.model.confirmation import Result
from gatebot.model.verdict import MetricVerdict, SuiteVerdict, Verdict
from gatebot.report import confirmation_wording, figures, wording
from gatebot.text import counted, first_few, printable

CheckState = Literal["passed", "failed", "warning", "open"]

CONFIRMATION_OUTCOMES: dict[Result | None, tuple[CheckState, str]] = {
    "pass": ("passed", "passed"),
    "fail": ("failed", "failed"),
    "error": ("failed", "could not be run"),
    None: ("open", "not run"),
}
ANCHOR_KINDS: dict[AnchorKind, str] = {
    "confirmed": "a gain was confirmed",
    "configured": "gatebot.toml last changed",
    "start": "the branch started",
}


class ChecklistItem(NamedTuple):
    """One gate, as a view shows it: a mark, a name and a few words."""

    state: CheckState
    subject: str
    detail: str


def list_opening_items(verdict: Verdict) -> list[ChecklistItem]:
    """Return the gates that come before the metrics."""
    return [
        *_describe_merge(verdict),
        *_describe_exam(verdict),
        *_describe_artifacts(verdict),
        *_describe_tools(verdict),
        *(_describe_suite(verdict, suite) for suite in verdict.suites if not verdict.coverage.skipped),
        *_describe_changed_tests(verdict),
        *_describe_skipped_run(verdict),
    ]


def describe_metric(verdict: Verdict, metric: MetricVerdict) -> ChecklistItem:
    """Return a metric's gate: its outcome, and what was asked of it."""
    notes = [_describe_role(metric) if verdict.step else _describe_goal(metric)]
    if metric.each:
        notes.append(f"also by {metric.each}")
    if metric.clusters:
        notes.append(counted(metric.clusters, "cluster"))
    if metric.min is not None:
        notes.append(f"at least {figures.format_setting(metric.min)}")
    if metric.max is not None:
        notes.append(f"at most {figures.format_setting(metric.max)}")
    if metric.better == "lower":
        notes.append("lower is better")
    if metric.geometric:
        notes.append("geometric means")
    if metric.self_reported and verdict.base:
        notes.append("self-reported")
    where = " on the visible cases" if metric.confirmation else ""
    detail = f"{_describe_outcome(metric)}{where} ({', '.join(notes)})"
    if metric.confirmation:
        detail += f"; {confirmation_wording.describe_shown(metric)}"
    return ChecklistItem(_choose_state(metric), wording.name_metric(verdict, metric), detail)


def list_exceptions(metric: MetricVerdict) -> list[str]:
    """Return a line for each thing that a metric's mean hides: slices that moved, and cases that are far worse."""
    lines = []
    for each in metric.slices:
        part = metric.replace(delta=each.delta, low=each.low, high=each.high)
        base, candidate = figures.format_pair(each.base, each.candidate)
        lines.append(
            f"{each.outcome.capitalize()} {wording.name_slice(metric, each)}: {base} → {candidate}, "
            f"{figures.format_difference(part)} ({figures.format_interval(part)}) on {counted(each.cases, 'case')}"
        )
    if metric.far_worse:
        lines.append(f"Far worse: {wording.describe_cases(metric.far_worse)}")
    return lines


def list_closing_items(verdict: Verdict) -> list[ChecklistItem]:
    """Return the gates that come after the metrics."""
    return [*_describe_anchors(verdict), *_describe_confirmation(verdict), *_describe_waiver(verdict)]


def _describe_merge(verdict: Verdict) -> Iterator[ChecklistItem]:
    if verdict.tree and verdict.base == verdict.head:
        yield ChecklistItem("warning", "Merge", "both arms are one commit")
    elif verdict.tree:
        yield ChecklistItem("passed", "Merge", "no conflicts")
    elif any(reason.code in ("merge-conflict", "unrelated-history") for reason in verdict.reasons):
        yield ChecklistItem("failed", "Merge", "the head does not merge into the base")


def _describe_exam(verdict: Verdict) -> Iterator[ChecklistItem]:
    if not verdict.protected:
        return
    changes = verdict.protected.changes
    approval = verdict.protected.approval
    changed = f"{counted(len(changes), 'protected file')} changed"
    added = verdict.protected.added
    if added:
        under = "part of what an approval names" if changes else "no approval needed"
        yield ChecklistItem(
            "passed", "Added to the exam", f"{counted(len(added), 'file')} ({under}): {first_few(added, 10)}"
        )
    if not changes:
        if not added:
            yield ChecklistItem("passed", "Exam", "untouched")
    elif approval:
        yield ChecklistItem("passed", "Exam", f"{changed}, approved by {approval.by} ({approval.method})")
    else:
        yield ChecklistItem("failed", "Exam", changed if verdict.step else f"{changed} without approval")


def _describe_tools(verdict: Verdict) -> Iterator[ChecklistItem]:
    for each in verdict.coverage.tool_changes:
        versions = f"{each.base or 'none'} → {each.candidate or 'none'}"
        yield ChecklistItem("warning", "Measuring tool", f"{each.tool} differs, {versions} in {each.file}")


def _describe_changed_tests(verdict: Verdict) -> Iterator[ChecklistItem]:
    for name in verdict.coverage.tests_not_run:
        yield ChecklistItem("warning", f"Own tests in suite {name}", "not run, since its commands change too")
    ran = {suite.suite: suite.tests for suite in verdict.suites if suite.tests}
    for name, tests in ran.items():
        subject = f"Own tests in suite {name}"
        if not tests.passed:
            yield ChecklistItem("failed", subject, first_few(tests.failed) or "they did not run to the end")
            continue
        detail = f"{tests.total:,} ran, {tests.new:,} of them new, and earn no gain"
        if tests.excused:
            detail += f"; {tests.excused:,} of the base's count as passed because of the approved change"
        yield ChecklistItem("passed", subject, detail)
    protected = verdict.protected
    only_adds = protected and protected.added and not protected.changes
    if only_adds and verdict.status == "pass" and not any(tests.new for tests in ran.values()):
        yield ChecklistItem("warning", "Added files", "no new test ran")


def _describe_artifacts(verdict: Verdict) -> Iterator[ChecklistItem]:
    report = verdict.artifacts
    if not report:
        return
    state: CheckState = "passed"
    details = []
    if report.files:
        result = f"checked, {counted(report.total, 'finding')}" if report.total else "valid"
        details.append(f"{counted(report.files, 'file')} {result}")
    if report.unmatched:
        details.append(f"no file matches {first_few(report.unmatched)}")
        state = "warning"
    if report.total or any(reason.code == "missing-artifact" for reason in verdict.reasons):
        state = "failed"
    yield ChecklistItem(state, "Artifacts", "; ".join(details))


def _describe_suite(verdict: Verdict, suite: SuiteVerdict) -> ChecklistItem:
    subject = "Results" if wording.is_comparison(verdict, suite.suite) else f"Suite {suite.suite}"
    if suite.failed:
        return ChecklistItem("failed", subject, f"the {suite.failed} gave no usable scores")
    if not suite.rounds:
        return ChecklistItem("open", subject, "no round was judged")

    size = f"{counted(suite.cases, 'case')}, {counted(suite.rounds, 'round')}"
    if suite.rounds < suite.max_rounds:
        size += f" of at most {suite.max_rounds:,}"

    warnings = [f"{count:,} errored or missing in the {arm}" for arm, count in suite.errored.items() if count]
    if suite.ignored:
        warnings.append(f"{counted(suite.ignored, 'id')} that the base lacks ignored")
    state: CheckState = "warning" if warnings else "passed"

    classes = _describe_classes(verdict, suite)
    if suite.max_regressed is not None:
        scored_worse = suite.regressed if suite.scored_worse is None else suite.scored_worse
        if scored_worse > suite.regressed:
            classes += f"; {scored_worse:,} scored worse by any amount"
        classes += f" (at most {suite.max_regressed:,} may be worse)"
        if scored_worse > suite.max_regressed:
            state = "failed"
    return ChecklistItem(state, subject, "; ".join([size, classes, *warnings]))


def _describe_classes(verdict: Verdict, suite: SuiteVerdict) -> str:
    """Return how many cases got better and worse, or that a mean moved while none did."""
    metrics = [metric for metric in verdict.metrics if metric.suite == suite.suite]
    if suite.improved == suite.regressed == 0:
        for metric in metrics:
            if metric.goal != "watch" and wording.has_only_mean_moved(metric):
                return f"the mean of {printable(metric.metric, 60)} moved, {wording.NO_CASE_MOVED}"
    unchanged = suite.cases - suite.improved - suite.regressed
    unmoved = wording.name_unmoved(*metrics) if suite.rounds > 1 else "unchanged"
    return f"{suite.improved:,} better, {suite.regressed:,} worse, {unchanged:,} {unmoved}"


def _describe_skipped_run(verdict: Verdict) -> Iterator[ChecklistItem]:
    skipped = verdict.coverage.skipped
    if skipped and skipped != "protect-only":
        yield ChecklistItem("open", "Metrics", f"not measured ({wording.SKIPPED[skipped]})")


def _describe_anchors(verdict: Verdict) -> Iterator[ChecklistItem]:
    states: dict[bool | None, CheckState] = {True: "passed", False: "failed", None: "open"}
    for metric in verdict.metrics:
        for anchor in metric.anchors:
            state = "warning" if anchor.passed and anchor.base_past_margin else states[anchor.passed]
            name = wording.name_metric(verdict, metric)
            subject = f"{name} over the whole branch" if anchor.kind == "start" else f"Anchor of {name}"
            yield ChecklistItem(state, subject, _describe_anchor(metric, anchor))


def _describe_anchor(metric: MetricVerdict, anchor: AnchorVerdict) -> str:
    difference = figures.format_difference(
        metric.replace(delta=anchor.delta, low=anchor.low, high=anchor.high)
    )
    margin = figures.format_margin(metric)
    since = f"{difference} in all since {anchor.commit[:12]}, where {ANCHOR_KINDS[anchor.kind]}"
    if anchor.base_past_margin:
        return f"{since}; the base is already past the margin of {margin}, so it need only get no worse"
    left = f"{anchor.left:.1%}" if metric.scale == "log" else figures.format_number(anchor.left, 2)
    return f"{since}; it may be {margin} worse than there, so {left if anchor.left else 'nothing'} is left to lose"


def _describe_confirmation(verdict: Verdict) -> Iterator[ChecklistItem]:
    confirmation = verdict.confirmation
    if confirmation:
        state, detail = CONFIRMATION_OUTCOMES[confirmation.outcome]
        if confirmation.left is not None:
            detail += f"; {confirmation.left:,} left in the budget"
        yield ChecklistItem(state, "Confirmation", detail)
        for repeats in confirmation_wording.describe_repeats(verdict):
            yield ChecklistItem("warning", "Holdout", repeats)
    elif verdict.coverage.holdout and verdict.status == "pass" and not verdict.step:
        yield ChecklistItem("open", "Confirmation", "not asked for, so the holdout was not used")


def _describe_waiver(verdict: Verdict) -> Iterator[ChecklistItem]:
    if verdict.waiver:
        for reason in verdict.waiver.waived:
            yield ChecklistItem("warning", f"Waived by {verdict.waiver.by}", reason.message)


def _choose_state(metric: MetricVerdict) -> CheckState:
    if metric.passed is None:
        return "open"
    if not metric.passed:
        return "failed"
    if metric.far_worse or any(each.outcome == "regressed" for each in metric.slices):
        return "warning"
    return "passed" if metric.outcome in ("improved", "held") else "warning"


def _describe_role(metric: MetricVerdict) -> str:
    """Return what a metric is to a loop's step, of which no proof is asked."""
    if metric.goal == "hold":
        return f"guard, with a margin of {figures.format_margin(metric)}"
    return "target" if metric.goal == "improve" else "only watched"


def _describe_goal(metric: MetricVerdict) -> str:
    if metric.goal == "improve" and metric.min_gain:
        return f"must improve by more than {figures.format_threshold(metric, metric.min_gain)}"
    if metric.goal == "improve":
        return "must improve"
    if metric.goal == "hold":
        return f"must hold within {figures.format_margin(metric)}"
    return "only watched"


def _describe_outcome(metric: MetricVerdict) -> str:
    if metric.passed is None:
        return "not settled when the run stopped"
    if metric.slices and metric.outcome != metric.slices[0].outcome:
        return f"{metric.slices[0].outcome} in part, and {metric.outcome} as a whole"
    if metric.passed:
        return metric.outcome
    mean = metric.candidate if metric.bounded_mean is None else metric.bounded_mean
    if metric.min is not None and mean < metric.min:
        return f"{metric.outcome}, and below its minimum"
    if metric.max is not None and mean > metric.max:
        return f"{metric.outcome}, and above its maximum"
    if metric.goal == "improve" and metric.outcome == "held":
        return "no gain shown"
    return metric.outcome
