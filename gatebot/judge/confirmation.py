"""Set the terms of a confirmation, and say what its outcome means for the verdict.

Of many empty candidates, some pass on the visible cases by luck. A confirmation tests the gain again, on cases or
rounds that the candidate was not chosen on. All the attempts in the budget share one alpha.
"""

import math
from collections.abc import Mapping
from dataclasses import replace

from gatebot.errors import GateError
from gatebot.judge.schedule import CONFIRMATION_LINE, schedule_looks
from gatebot.judge.terms import Terms, build_suite_terms
from gatebot.model.base import Reason
from gatebot.model.case import Case
from gatebot.model.confirmation import Confirm, Confirmation, HoldoutGain
from gatebot.model.groups import cluster_cases
from gatebot.model.ledger import Screening
from gatebot.model.metrics import Metric
from gatebot.model.plan import Plan
from gatebot.model.suite import Suite
from gatebot.model.verdict import Confirmed, MetricVerdict
from gatebot.text import counted, first_few


def build_confirmation_terms(plan: Plan, screening: Screening, ids: Mapping[str, list[str]]) -> list[Terms]:
    """Return the terms for the suites in `ids`: the gain must show again at alpha / budget, and all else hold."""
    confirm = plan.confirm()
    assert plan.config and confirm
    gains = screening.list_gains()

    all_terms = []
    for name, cases in ids.items():
        suite = plan.config.suites[name]
        metrics = {}
        for key, metric in suite.metrics.items():
            if metric.goal != "watch":
                metrics[key] = _set_goal(metric, confirm, has_gained=f"{name}/{key}" in gains)
        terms = build_suite_terms(name, suite, metrics, cases or None, plan.rule)
        rounds = 1 if suite.is_deterministic() else confirm.rounds
        looks = schedule_looks(rounds, plan.rule)
        all_terms.append(
            replace(
                terms,
                looks=looks,
                give_up=CONFIRMATION_LINE,
                attempts=confirm.budget,
                anchors=plan.list_anchors(name),
                tests=plan.find_changed_tests(name),
            )
        )
    return all_terms


def _set_goal(metric: Metric, confirm: Confirm, has_gained: bool) -> Metric:
    """Return the metric with its goal in a confirmation."""
    unbounded = metric.replace(min=None, max=None)  # bounds were set for the visible cases
    if has_gained:
        return unbounded.replace(goal=confirm.goal, claim=confirm.claim or metric.claim)
    return unbounded.replace(goal="hold")


def require_big_enough(
    terms: list[Terms], cases: Mapping[str, list[Case]], binary: bool, repeats: Mapping[str, int]
) -> None:
    """Raise if a suite has so few cases or clusters that no result could pass, which would waste an attempt.

    `binary` says that the gain is in plain wins and losses, the only kind that rule 1 gives the sign test.
    """
    for suite in terms:
        clusters = cluster_cases(cases[suite.suite], suite.cluster)
        size = len(cases[suite.suite]) - sum(len(cluster) - 1 for cluster in clusters)
        unit = "cluster" if clusters else "case"
        fewest = max(
            (_count_cases_needed(suite, metric, binary) for metric in suite.metrics.values()), default=0
        )
        if 0 < size < fewest:
            repeated = repeats.get(suite.suite)
            note = f" Another {repeated:,} repeated a visible input, and did not count." if repeated else ""
            raise GateError(
                "holdout-too-small",
                f"{suite.suite} has {counted(size, unit)} to confirm on, and no result on fewer "
                f"than {fewest} could pass.{note}",
                f'Add {unit}s, lower the budget, or set `goal = "hold"` under [confirm].',
            )


def _count_cases_needed(terms: Terms, metric: Metric, binary: bool) -> int:
    """Return the fewest cases on which the best possible result would pass."""
    is_general = metric.claim == "general" or (metric.goal == "improve" and not metric.claim)
    if not is_general:
        return 1
    if (binary or terms.rule > 1) and metric.goal == "improve":
        # In the sign test, k wins and no loss have a p-value of 2^-k.
        return math.ceil(-math.log2(terms.alpha / terms.attempts))
    return 2


def mark_confirmed_metrics(
    plan: Plan, metrics: list[MetricVerdict], confirmation: Confirmation | None
) -> list[MetricVerdict]:
    """Return the rows, each with what a passed confirmation showed of it."""
    settings = plan.confirm()
    if not (settings and confirmation and confirmation.outcome == "pass"):
        return metrics
    winners = [row.label for row in metrics if row.goal == "improve" and row.passed]
    gains: Mapping[str, HoldoutGain | None] = {}
    if confirmation.findings:
        gains = confirmation.findings.gains
    elif settings.goal == "improve" and len(winners) == 1:  # of several, 0.1.0 did not record which repeated
        gains = dict.fromkeys(winners)
    suites = plan.confirming_suites()
    marked = []
    for row in metrics:
        shown = None
        if row.suite in suites and row.goal != "watch":
            shown = _classify_shown(suites[row.suite], row.metric, has_repeated=row.label in gains)
        marked.append(row.replace(confirmation=shown, holdout=gains.get(row.label)))
    return marked


def _classify_shown(suite: Suite, metric: str, has_repeated: bool) -> Confirmed:
    if not suite.has_holdout():
        return "repeated" if has_repeated else "no-harm-again"
    if has_repeated:
        return "confirmed"
    return "no-harm-shown" if suite.metrics[metric].inconclusive == "pass" else "no-harm"


def explain_confirmation(plan: Plan, confirmation: Confirmation | None) -> list[Reason]:
    """Return why a confirmation that was required stands in the way. There is no reason only if it passed."""
    if confirmation and confirmation.refusal:
        return [confirmation.refusal]
    outcome = confirmation.outcome if confirmation else None
    if outcome == "pass":
        return []
    findings = confirmation.findings if confirmation else None
    if findings and findings.unusable:
        return [findings.unusable]
    if findings and findings.overfit:
        reason = Reason(
            code="overfit",
            message=f"{first_few(findings.overfit)} gained far more on the visible cases than on the holdout.",
            advice="Take out whatever fits the visible cases in particular, such as stored answers or rules for "
            "single inputs, and submit the rest. This tree gets no second try.",
        )
    elif outcome == "fail" and plan.holds_on_holdout:
        reason = Reason(
            code="not-confirmed",
            message="It did no harm on the visible cases, and could not show the same on the holdout.",
            advice="Look for inputs that it harms and the visible cases lack. This tree gets no second try.",
        )
    elif outcome == "fail":
        reason = Reason(
            code="not-confirmed",
            message="It passed on the visible cases, and failed its confirmation.",
            advice="Treat the gain as luck, or as a fit to the visible cases. This tree gets no second try.",
        )
    elif outcome == "error":
        reason = Reason(
            code="confirmation-failed",
            message="The confirmation could not be run to its end. Its details are withheld.",
            advice="Check that the base runs the holdout reliably. Another try needs another attempt.",
            status="error",
        )
    else:
        reason = Reason(
            code="missing-results",
            message="It passed on the visible cases, and its confirmation has not run.",
            advice="Run `gatebot run` once more, without --shard or --look.",
            status="error",
        )
    return [reason]
