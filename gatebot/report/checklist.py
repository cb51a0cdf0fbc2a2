"""The gates that a verdict went through, in order. A new gate is one more function here."""

from collections.abc import Iterator
from typing import Literal, NamedTuple

from gatebot.model.verdict import MetricVerdict, SuiteVerdict, Verdict
from gatebot.report import figures, wording
from gatebot.text import counted, first_few

State = Literal["passed", "failed", "warning", "open"]


class Check(NamedTuple):
    state: State
    subject: str
    finding: str


def checklist(verdict: Verdict) -> list[Check]:
    """Every gate but the metrics, which a view may set beside their figures."""
    suites = [_suite(verdict, suite) for suite in verdict.suites]
    return [*_merge(verdict), *_exam(verdict), *_artifacts(verdict), *suites, *_unmeasured(verdict)]


def _merge(verdict: Verdict) -> Iterator[Check]:
    if verdict.tree:
        same = verdict.base == verdict.head
        yield (
            Check("warning", "Merge", "both arms are one commit")
            if same
            else Check("passed", "Merge", "no conflicts")
        )
    elif any(reason.code in ("merge-conflict", "unrelated-history") for reason in verdict.reasons):
        yield Check("failed", "Merge", "the head does not merge into the base")


def _exam(verdict: Verdict) -> Iterator[Check]:
    if not verdict.protected:
        return
    changes, approval = verdict.protected.changes, verdict.protected.approval
    changed = f"{counted(len(changes), 'protected file')} changed"
    if not changes:
        yield Check("passed", "Exam", "untouched")
    elif approval:
        yield Check("passed", "Exam", f"{changed}, approved by {approval.by} ({approval.method})")
    else:
        yield Check("failed", "Exam", f"{changed} without approval")


def _artifacts(verdict: Verdict) -> Iterator[Check]:
    report = verdict.artifacts
    if not report:
        return
    files = counted(report.files, "file")
    checked = f"{files} checked, {counted(report.total, 'finding')}" if report.total else f"{files} valid"
    findings = [checked] if report.files else []
    if report.unmatched:
        findings.append(f"no file matches {first_few(report.unmatched)}")
    failed = report.total or any(reason.code == "missing-artifact" for reason in verdict.reasons)
    yield Check(
        "failed" if failed else "warning" if report.unmatched else "passed", "Artifacts", "; ".join(findings)
    )


def _suite(verdict: Verdict, suite: SuiteVerdict) -> Check:
    subject = "Results" if wording.is_comparison(verdict, suite.suite) else f"Suite {suite.suite}"
    if suite.failed:
        return Check("failed", subject, f"the {suite.failed} gave no usable scores")
    if not suite.rounds:
        return Check("open", subject, "no round was judged")
    rounds = counted(suite.rounds, "round")
    if suite.rounds < suite.max_rounds:
        rounds += f" of at most {suite.max_rounds:,}"
    findings = [f"{counted(suite.cases, 'case')}, {rounds}"]
    findings += [f"{n:,} errored or missing in the {arm}" for arm, n in suite.errored.items() if n]
    if suite.ignored:
        findings.append(f"{counted(suite.ignored, 'id')} that the base lacks ignored")
    state: State = "warning" if len(findings) > 1 else "passed"
    unchanged = suite.cases - suite.improved - suite.regressed
    findings.insert(1, f"{suite.improved:,} improved, {unchanged:,} unchanged, {suite.regressed:,} regressed")
    if suite.max_regressed is not None:
        findings[1] += f" (at most {suite.max_regressed:,} may)"
        state = "failed" if suite.regressed > suite.max_regressed else state
    return Check(state, subject, "; ".join(findings))


def closing_checks(verdict: Verdict) -> Iterator[Check]:
    """The gates that come after the metrics."""
    if confirmation := verdict.confirmation:
        states: dict[str | None, tuple[State, str]] = {
            "pass": ("passed", "passed"),
            "fail": ("failed", "failed"),
            "error": ("failed", "could not be run"),
            None: ("open", "not run"),
        }
        state, finding = states[confirmation.outcome]
        left = "" if confirmation.left is None else f"; {confirmation.left:,} left in the budget"
        yield Check(state, "Confirmation", finding + left)
    elif verdict.coverage.holdout and verdict.status == "pass":
        yield Check("open", "Confirmation", "not asked for, so the holdout was not used")
    if waiver := verdict.waiver:
        for reason in waiver.waived:
            yield Check("warning", f"Waived by {waiver.by}", reason.message)


def _unmeasured(verdict: Verdict) -> Iterator[Check]:
    skipped = verdict.coverage.skipped
    if skipped and skipped != "protect-only":
        yield Check("open", "Metrics", f"not measured ({wording.SKIPPED[skipped]})")


def metric_check(verdict: Verdict, metric: MetricVerdict) -> Check:
    asked = [
        {
            "improve": "must improve",
            "hold": f"must hold within {figures.margin(metric)}",
            "watch": "only watched",
        }[metric.goal]
    ]
    if metric.min is not None:
        asked.append(f"at least {figures.setting(metric.min)}")
    if metric.max is not None:
        asked.append(f"at most {figures.setting(metric.max)}")
    if metric.better == "lower":
        asked.append("lower is better")
    if metric.self_reported and verdict.base:
        asked.append("self-reported")
    return Check(_state(metric), wording.name(verdict, metric), f"{_outcome(metric)} ({', '.join(asked)})")


def _state(metric: MetricVerdict) -> State:
    if metric.passed is None:
        return "open"
    if not metric.passed:
        return "failed"
    return "passed" if metric.outcome in ("improved", "held") else "warning"


def _outcome(metric: MetricVerdict) -> str:
    if metric.passed is None:
        return "not settled when the run stopped"
    if not metric.passed and metric.min is not None and metric.candidate < metric.min:
        return f"{metric.outcome}, and below its minimum"
    if not metric.passed and metric.max is not None and metric.candidate > metric.max:
        return f"{metric.outcome}, and above its maximum"
    if not metric.passed and metric.goal == "improve" and metric.outcome == "held":
        return "no gain shown"
    return metric.outcome
