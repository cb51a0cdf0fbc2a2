"""Word the sentences that views share. They are plain text, and may quote what a candidate wrote."""

from collections.abc import Mapping, Sequence
from datetime import UTC, datetime
from typing import Literal

from gatebot.model.artifacts import ArtifactFinding
from gatebot.model.base import Arm, Reason
from gatebot.model.verdict import CaseMove, MetricVerdict, SliceVerdict, Verdict
from gatebot.protect.instructions import APPROVAL_ADVICE, ApprovalInstruction, list_approval_instructions
from gatebot.report import confirmation_wording, figures, timings
from gatebot.text import counted, first_few, printable

MAX_LAYERS = 20
NO_CASE_MOVED = "though no single case did beyond noise"
SKIPPED = {
    "stopped": "stopped before any run",
    "exam-only": "only the exam changed",
    "protect-only": "only protection was checked",
    "no-suites": "the base has no suites",
    "out-of-scope": "out of scope",
}


def format_headline(verdict: Verdict) -> str:
    """Return the verdict's main reason, or why it passed and what weakens that, on one line."""
    if verdict.reasons:
        return printable(verdict.reasons[0].message)
    if verdict.step:
        sentences = [printable(_explain_pass(verdict)), *timings.describe_doubts(verdict)]
        return f"{' '.join(sentences)} That is against its parent, and claims nothing."
    sentences = [
        printable(_explain_pass(verdict)),
        *timings.describe_doubts(verdict),
        *_warn_of_zeros(verdict),
        describe_caveats(verdict),
    ]
    return " ".join(sentences).rstrip()


def _warn_of_zeros(verdict: Verdict) -> list[str]:
    """Return a sentence on each gain over a base of zero. A harness that crashes often writes zeros."""
    return [
        f"The base's {printable(name_metric(verdict, metric))} is zero: check that it really ran."
        for metric in verdict.metrics
        if metric.self_reported and metric.base == 0 and metric.outcome == "improved"
    ]


def describe_caveats(verdict: Verdict) -> str:
    """Return a sentence on what makes a measured pass easy to fake, or nothing."""
    coverage = verdict.coverage
    has_run = coverage.sandboxed is not None  # unlike a comparison of stored results
    caveats = []
    if has_run and not coverage.sandboxed:
        caveats.append("not sandboxed")
    if coverage.grading == "self-reported":
        caveats.append("self-reported")
    if has_run and not coverage.holdout:
        caveats.append("no holdout")
    elif has_run and not verdict.confirmation:
        caveats.append("holdout not used")
    if coverage.tool_changes:
        tools = list(dict.fromkeys(each.tool for each in coverage.tool_changes))
        caveats.append(f"the arms differ in {first_few(tools, 3)}")
    if not (caveats and coverage.measured):
        return ""
    return f"Caution: {', '.join(caveats)}."


def _explain_pass(verdict: Verdict) -> str:
    if verdict.waiver:
        return f"{verdict.waiver.by} waived what stood in the way: {verdict.waiver.reason}"
    if verdict.metrics:
        return _describe_measurements(verdict)
    if verdict.coverage.skipped == "out-of-scope":
        return "This pull request is out of scope, so nothing was checked."
    if verdict.protected and verdict.protected.approval:
        tested = ", and fails no test" if any(suite.tests for suite in verdict.suites) else ""
        approver = verdict.protected.approval.by
        return f"The change to the exam is approved by {approver}{tested}; nothing was measured."
    if verdict.protected and verdict.protected.added:
        return "The exam only gains files; nothing was measured."
    return "The exam is untouched; nothing was measured."


def _describe_measurements(verdict: Verdict) -> str:
    gated = [metric for metric in verdict.metrics if metric.goal != "watch"]
    gains = [metric for metric in gated if metric.goal == "improve" and metric.outcome == "improved"]
    tested_again = [metric for metric in gated if metric.goal == "improve" and metric.confirmation]
    if tested_again:
        return confirmation_wording.describe_gains(tested_again)
    if len(gains) == 1:
        base, candidate = figures.format_pair(gains[0].base, gains[0].candidate)
        return f"{name_metric(verdict, gains[0])} improved from {base} to {candidate}."
    if gains:
        return f"{first_few([name_metric(verdict, metric) for metric in gains], 3)} improved."
    for metric in gated:
        if metric.slices and metric.slices[0].outcome == "improved":
            best = metric.slices[0]
            base, candidate = figures.format_pair(best.base, best.candidate)
            name = name_metric(verdict, metric)
            return (
                f"{name} improved from {base} to {candidate} {name_slice(metric, best)}, and held as a whole."
            )
    if not gated:
        return "Every metric is only watched, so none had to improve or hold."
    names = first_few([name_metric(verdict, metric) for metric in gated], 3)
    if all(metric.outcome in ("improved", "held") for metric in gated):
        return f"{names} held.{confirmation_wording.describe_no_harm(verdict)}"
    return f"No harm beyond the margin was shown in {names}."


def name_metric(verdict: Verdict, metric: MetricVerdict) -> str:
    """Return a metric's name as the Eval-Target trailer spells it."""
    return metric.metric if is_comparison(verdict, metric.suite) else metric.label


def is_comparison(verdict: Verdict, suite: str) -> bool:
    """Return whether the suite stands for the files of `gatebot compare`, so that the user never named it."""
    return suite == "compare" and not verdict.base


def sort_metrics(verdict: Verdict) -> list[MetricVerdict]:
    """Return the metrics with the failed ones first, so that they are never cut, and the watched ones last."""
    return sorted(verdict.metrics, key=lambda metric: (metric.passed is not False, metric.goal == "watch"))


def list_reasons(verdict: Verdict) -> list[Reason]:
    """Return the verdict's reasons, with each piece of advice given once."""
    given_advice: set[str] = set()
    reasons = []
    for reason in verdict.reasons:
        advice = reason.advice
        if reason.code == "protected-change" and list_ways_to_approve(verdict):
            # The short form, because the views set out the ways to approve themselves.
            advice = APPROVAL_ADVICE
        reasons.append(reason.replace(advice="" if advice in given_advice else advice))
        given_advice.add(advice)
    return reasons


def describe_next_step(verdict: Verdict) -> str:
    """Return the one thing that the reader should do next."""
    if verdict.step:
        return verdict.step.next
    if verdict.reasons:
        main_reason = list_reasons(verdict)[0]
        return main_reason.advice or f"Look up `{main_reason.code}` in gatebot's docs/reasons.md."
    if any(metric.far_worse for metric in verdict.metrics):
        return "Look at the cases below that are far worse, before you merge."
    if any(suite.errored.get("candidate") for suite in verdict.suites):
        return "Look at the cases below on which the candidate errored, before you merge."
    return "Review the diff, then merge." if verdict.head else "Nothing stands in the way."


def has_only_mean_moved(metric: MetricVerdict) -> bool:
    """Return whether the mean over the cases moved, while each case stayed within its noise."""
    has_mean_moved = not metric.summary and (metric.low > 0 or metric.high < 0)
    return has_mean_moved and shows_noise(metric) and metric.cases_better == metric.cases_worse == 0


def describe_moves(metric: MetricVerdict) -> str:
    """Return how many cases got better and worse, or what was judged in place of the cases."""
    if metric.summary:
        return "for a whole pass" if metric.summary == "total" else f"{metric.summary} of the cases"
    if has_only_mean_moved(metric):
        return f"the mean moved, {NO_CASE_MOVED}"
    counts = f"{metric.cases_better:,} better, {metric.cases_worse:,} worse"
    return f"{counts} beyond noise" if shows_noise(metric) else counts


def describe_cases(moves: Sequence[CaseMove]) -> str:
    """Return some cases, each with its score in both arms."""
    cases = []
    for move in moves:
        base, candidate = figures.format_pair(move.base, move.candidate)
        cases.append(f"{printable(move.id, 60)} ({base} → {candidate})")
    return ", ".join(cases)


def name_slice(metric: MetricVerdict, part: SliceVerdict) -> str:
    """Return a phrase that says which cases a slice has."""
    return f"where {printable(metric.each or '', 60)} is {printable(part.value, 60)}"


def name_move(metric: MetricVerdict, move: CaseMove) -> Literal["better", "worse"]:
    """Return which way a case went."""
    has_risen = move.candidate > move.base
    return "better" if has_risen == (metric.better == "higher") else "worse"


def shows_noise(metric: MetricVerdict) -> bool:
    """Return whether a metric's rounds differed. One round measures no noise."""
    return metric.rounds > 1 and not metric.noiseless


def name_unmoved(*metrics: MetricVerdict) -> str:
    """Return what to call the cases that are neither better nor worse on these metrics."""
    return "unchanged or within noise" if any(map(shows_noise, metrics)) else "unchanged"


def list_ways_to_approve(verdict: Verdict) -> list[ApprovalInstruction]:
    """Return the ways to approve a change to the exam, if one is waiting for approval."""
    protected = verdict.protected
    is_waiting = any(reason.code == "protected-change" for reason in verdict.reasons)
    if is_waiting and protected and protected.digest and not verdict.step:
        return list_approval_instructions(protected.approvals, protected.digest)
    return []


def format_location(problem: ArtifactFinding) -> str:
    """Return FILE:LINE, or the file alone if the line is not known."""
    return f"{problem.file}:{problem.line}" if problem.line else problem.file


def describe_error_scoring(verdict: Verdict) -> list[str]:
    """Return how errored cases were scored, for each arm that has any."""
    rules: dict[Arm, str] = {
        "candidate": "The candidate's errors take the worst score.",
        "base": "The base's errors earn the candidate no credit.",
    }
    judged = [suite for suite in verdict.suites if not suite.failed]
    return [rule for arm, rule in rules.items() if any(suite.errored.get(arm) for suite in judged)]


def describe_provenance(verdict: Verdict) -> list[str]:
    """Return the lines of a footer: what was proven, about what, and until when."""
    objects = {"base": verdict.base, "head": verdict.head, "merged tree": verdict.tree}
    digests = verdict.digests.model_dump(exclude={"population"})
    codes = dict.fromkeys(reason.code for reason in verdict.reasons)
    lines = {
        "Coverage": "; ".join(describe_coverage(verdict)),
        "Spend": describe_spend(verdict),
        "A pass took": timings.describe_cost(verdict),
        "Judged": _format_hashes(objects),
        "Digests": _format_hashes(digests),
        "Valid until": format_time(verdict.valid_until) if verdict.valid_until else "",
        "Reason code": ", ".join(f"`{code}`" for code in codes),
    }
    return [f"{title}: {line}" for title, line in lines.items() if line]


def describe_spend(verdict: Verdict) -> str:
    """Return what was sent through each gateway, or "" if there is none."""
    return "; ".join(
        f"{counted(spend.calls, 'call')} and {counted(spend.tokens, 'token')} through {name}"
        for name, spend in verdict.spend.items()
    )


def _format_hashes(hashes: Mapping[str, str | None]) -> str:
    """Return the name and first digits of each hash that is known."""
    digits = {name: value.removeprefix("sha256:") for name, value in hashes.items() if value}
    return ", ".join(f"{name} `{value[:12]}`" for name, value in digits.items())


def describe_coverage(verdict: Verdict) -> list[str]:
    """Return what was and was not proven, in a few words each. A question that did not arise is left out."""
    coverage = verdict.coverage
    has_run = coverage.sandboxed is not None  # unlike a comparison of stored results
    phrases = []
    if coverage.skipped:
        phrases.append(f"not measured ({SKIPPED[coverage.skipped]})")
    if has_run:
        phrases.append("sandboxed" if coverage.sandboxed else "not sandboxed")
    if coverage.sandboxed and coverage.network:
        phrases.append("network on")
    if coverage.snapshot_pinned is not None:
        phrases.append("snapshot pinned" if coverage.snapshot_pinned else "no snapshot pinned")
    if coverage.grading:
        phrases.append("graded by the base" if coverage.grading == "base" else "self-reported")
    if coverage.run_noise_measured is not None:
        phrases += confirmation_wording.describe_run_noise(verdict)
    if coverage.approval == "authenticated":
        phrases.append("approval authenticated")
    elif coverage.approval == "recorded":
        phrases.append("approval recorded, not authenticated")
    if has_run:
        phrases += confirmation_wording.describe_holdouts(verdict)
    if coverage.recalled:
        phrases.append("measurements recalled from the ledger")
    if coverage.remembered:
        phrases.append("some passes remembered")
    if coverage.exam_restored:
        changed = "the approved one" if coverage.approval else "the added files"
        phrases.append(f"run with the base's exam, not {changed}")
    if coverage.covers:
        phrases.append(f"exercised: {first_few(coverage.covers, MAX_LAYERS)}")
    if coverage.not_covered:
        phrases.append(f"not exercised: {first_few(coverage.not_covered, MAX_LAYERS)}")
    return phrases


def format_time(time: datetime) -> str:
    """Return a time in UTC, to the minute."""
    return f"{time.astimezone(UTC):%Y-%m-%d %H:%M} UTC"
