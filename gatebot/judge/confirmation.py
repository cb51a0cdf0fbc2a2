"""Set the terms of a confirmation, and say what its outcome means for the verdict.

Of many empty candidates, some pass on the visible cases by luck. A confirmation tests the gain again, on cases or
rounds that the candidate was not chosen on. All the attempts in the budget share one alpha.
"""

import math
from collections.abc import Mapping
from dataclasses import replace

from gatebot.errors import GateError
from gatebot.judge.rule import schedule_looks
from gatebot.judge.summary import summarise_trial
from gatebot.judge.terms import Terms, build_suite_terms
from gatebot.judge.trial import Trial
from gatebot.model.base import Reason, compute_status
from gatebot.model.confirmation import Confirm, Confirmation, Result
from gatebot.model.ledger import Screening
from gatebot.model.metrics import Metric
from gatebot.model.plan import Plan
from gatebot.text import counted


def build_confirmation_terms(plan: Plan, screening: Screening, ids: Mapping[str, list[str]]) -> list[Terms]:
    """Return the terms for the suites in `ids`: the gain must show again at alpha / budget, and all else hold."""
    confirm = plan.confirm()
    assert plan.config and confirm
    gains = {(row.suite, row.metric) for row in screening.metrics if row.goal == "improve" and row.passed}

    all_terms = []
    for name, cases in ids.items():
        suite = plan.config.suites[name]
        metrics = {}
        for key, metric in suite.metrics.items():
            if metric.goal != "watch":
                metrics[key] = _set_goal(metric, confirm, has_gained=(name, key) in gains)
        terms = build_suite_terms(name, suite, metrics, cases or None)
        rounds = 1 if suite.is_deterministic() else confirm.rounds
        all_terms.append(replace(terms, looks=schedule_looks(rounds), attempts=confirm.budget))
    return all_terms


def _set_goal(metric: Metric, confirm: Confirm, has_gained: bool) -> Metric:
    """Return the metric with its goal in a confirmation."""
    unbounded = metric.replace(min=None, max=None)  # bounds were set for the visible cases
    if has_gained:
        return unbounded.replace(goal=confirm.goal, claim=confirm.claim or metric.claim)
    return unbounded.replace(goal="hold")


def require_big_enough(terms: list[Terms], binary: bool) -> None:
    """Raise if a suite has so few cases that no result could pass, which would waste an attempt.

    `binary` says that the gain is in plain wins and losses, so that the sign test will apply.
    """
    for suite in terms:
        for metric in suite.metrics.values():
            fewest = _count_cases_needed(suite, metric, binary)
            if suite.ids and len(suite.ids) < fewest:
                raise GateError(
                    "holdout-too-small",
                    f"{suite.suite} has {counted(len(suite.ids), 'case')} to confirm on, and no result on fewer "
                    f"than {fewest} could pass.",
                    'Add cases, lower the budget, or set `goal = "hold"` under [confirm].',
                )


def _count_cases_needed(terms: Terms, metric: Metric, binary: bool) -> int:
    """Return the fewest cases on which the best possible result would pass."""
    is_general = metric.claim == "general" or (metric.goal == "improve" and not metric.claim)
    if not is_general:
        return 1
    if binary and metric.goal == "improve":
        # In the sign test, k wins and no loss have a p-value of 2^-k.
        return math.ceil(-math.log2(terms.alpha / terms.attempts))
    return 2


def decide_confirmation(trial: Trial) -> Result:
    """Return the outcome of a confirmation's finished trial, and nothing else about its cases."""
    status = compute_status(summarise_trial(trial).reasons)
    return "fail" if status == "blocked" else status


def explain_confirmation(confirmation: Confirmation | None) -> list[Reason]:
    """Return why a confirmation that was required stands in the way. There is no reason only if it passed."""
    if confirmation and confirmation.refusal:
        return [confirmation.refusal]
    outcome = confirmation.outcome if confirmation else None
    if outcome == "pass":
        return []
    if outcome == "fail":
        reason = Reason(
            code="not-confirmed",
            message="It passed on the visible cases, and failed its confirmation.",
            advice="Treat the gain as luck, or as a fit to the visible cases. This tree gets no second try.",
        )
    elif outcome == "error":
        reason = Reason(
            code="confirmation-failed",
            message="The confirmation could not be run to its end. Its details are withheld.",
            advice="Check that the base can run the holdout. Another try spends another confirmation.",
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
