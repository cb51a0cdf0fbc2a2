"""The sentences that views share. They are plain text, and may quote what a candidate wrote."""

from collections.abc import Iterator
from datetime import UTC, datetime

from gatebot.model.artifacts import ArtifactFinding
from gatebot.model.base import Arm, Reason
from gatebot.model.verdict import MetricVerdict, Verdict
from gatebot.protect.instructions import ADVICE, Way, ways_to_approve
from gatebot.report import figures
from gatebot.text import counted, first_few, printable

SKIPPED = {
    "stopped": "stopped before any run",
    "exam-only": "only the exam changed",
    "protect-only": "only protection was checked",
    "no-suites": "the base has no suites",
    "out-of-scope": "out of scope",
}


def headline(verdict: Verdict) -> str:
    """The verdict's reason in one sentence."""
    return printable(verdict.reasons[0].message if verdict.reasons else _passed(verdict))


def _passed(verdict: Verdict) -> str:
    if verdict.waiver:
        return f"{verdict.waiver.by} waived what stood in the way: {verdict.waiver.reason}"
    if verdict.metrics:
        return _measured(verdict) + (" That was confirmed." if verdict.confirmation else "")
    if verdict.coverage.skipped == "out-of-scope":
        return "This pull request is out of scope, so nothing was checked."
    if verdict.protected and verdict.protected.approval:
        return f"The change to the exam is approved by {verdict.protected.approval.by}; nothing was measured."
    return "The exam is untouched; nothing was measured."


def _measured(verdict: Verdict) -> str:
    gated = [metric for metric in verdict.metrics if metric.goal != "watch"]
    gains = [metric for metric in gated if metric.goal == "improve" and metric.outcome == "improved"]
    if len(gains) == 1:
        base, candidate = figures.pair(gains[0].base, gains[0].candidate)
        return f"{name(verdict, gains[0])} improved from {base} to {candidate}."
    if gains:
        return f"{first_few([name(verdict, metric) for metric in gains], 3)} improved."
    if not gated:
        return "Every metric is only watched, so none had to improve or hold."
    names = first_few([name(verdict, metric) for metric in gated], 3)
    if all(metric.outcome in ("improved", "held") for metric in gated):
        return f"{names} held."
    return f"No harm beyond the margin was shown in {names}."


def name(verdict: Verdict, metric: MetricVerdict) -> str:
    """As the Eval-Target trailer spells it."""
    return metric.metric if is_comparison(verdict, metric.suite) else f"{metric.suite}/{metric.metric}"


def is_comparison(verdict: Verdict, suite: str) -> bool:
    """The files given to `gatebot compare` belong to no suite that the user named."""
    return suite == "compare" and not verdict.base


def reasons(verdict: Verdict) -> list[Reason]:
    """The verdict's reasons, with each piece of advice given once."""
    given: set[str] = set()
    told = []
    for reason in verdict.reasons:
        advice = reason.advice
        if reason.code == "protected-change" and approvals(verdict):  # which the views set out
            advice = ADVICE
        told.append(reason.replace(advice="" if advice in given else advice))
        given.add(advice)
    return told


def next_step(verdict: Verdict) -> str:
    if verdict.reasons:
        main = reasons(verdict)[0]
        return main.advice or f"Look up `{main.code}` in gatebot's docs/reasons.md."
    if any(suite.errored.get("candidate") for suite in verdict.suites):
        return "Look at the cases below on which the candidate errored, before you merge."
    return "Review the diff, then merge." if verdict.head else "Nothing stands in the way."


def settling(verdict: Verdict) -> Iterator[str]:
    """What would settle each inconclusive metric that stands in the way."""
    for metric in verdict.metrics:
        if metric.passed or metric.goal == "watch":
            continue
        if metric.more_rounds:
            more = counted(metric.more_rounds, "more round")
        elif metric.more_cases:
            more = counted(metric.more_cases, "more case")
        else:
            continue
        yield f"About {more} would settle {name(verdict, metric)}, if the difference is real."


def approvals(verdict: Verdict) -> list[Way]:
    """The ways to approve a change to the exam that is waiting for it."""
    protected = verdict.protected
    if (
        protected
        and protected.digest
        and any(reason.code == "protected-change" for reason in verdict.reasons)
    ):
        return ways_to_approve(protected.approvals, protected.digest)
    return []


def place(finding: ArtifactFinding) -> str:
    return f"{finding.file}:{finding.line}" if finding.line else finding.file


def error_rules(verdict: Verdict) -> list[str]:
    """How errored cases were scored, for each arm that has any."""
    rules: dict[Arm, str] = {
        "candidate": "The candidate's errors take the worst score.",
        "base": "The base's errors earn the candidate no credit.",
    }
    judged = [suite for suite in verdict.suites if not suite.failed]
    return [rule for arm, rule in rules.items() if any(suite.errored.get(arm) for suite in judged)]


def provenance(verdict: Verdict) -> Iterator[str]:
    """The lines of a footer: what was proven, about what, and until when."""
    names = {"base": verdict.base, "head": verdict.head, "merged tree": verdict.tree}
    digests = {
        name: digest and digest.removeprefix("sha256:")
        for name, digest in verdict.digests
        if name != "population"
    }
    lines = {
        "Coverage": "; ".join(coverage(verdict)),
        "Judged": ", ".join(f"{name} `{value[:12]}`" for name, value in names.items() if value),
        "Digests": ", ".join(f"{name} `{value[:12]}`" for name, value in digests.items() if value),
        "Valid until": moment(verdict.valid_until) if verdict.valid_until else "",
        "Reason code": ", ".join(dict.fromkeys(f"`{reason.code}`" for reason in verdict.reasons)),
    }
    return (f"{title}: {line}" for title, line in lines.items() if line)


def coverage(verdict: Verdict) -> list[str]:
    """What was and was not proven, in a few words each."""
    covered = verdict.coverage
    ran = covered.sandboxed is not None  # unlike a comparison of stored results
    said = [
        f"not measured ({SKIPPED[covered.skipped]})" if covered.skipped else "",
        {True: "sandboxed", False: "not sandboxed", None: ""}[covered.sandboxed],
        "network on" if covered.sandboxed and covered.network else "",
        {True: "snapshot pinned", False: "no snapshot pinned", None: ""}[covered.snapshot_pinned],
        {"base": "graded by the base", "self-reported": "self-reported", None: ""}[covered.grading],
        {True: "run noise measured", False: "run noise not measured", None: ""}[covered.run_noise_measured],
        {
            "authenticated": "approval authenticated",
            "recorded": "approval recorded, not authenticated",
            None: "",
        }[covered.approval],
        {"sealed": "holdout sealed", "procedural": "holdout procedural", None: ""}[covered.holdout],
        "no holdout" if ran and not covered.holdout else "",
        "measurements recalled from the ledger" if covered.recalled else "",
        "run with the base's exam, not the approved one" if covered.exam_restored else "",
    ]
    return [words for words in said if words]


def moment(time: datetime) -> str:
    return f"{time.astimezone(UTC):%Y-%m-%d %H:%M} UTC"
