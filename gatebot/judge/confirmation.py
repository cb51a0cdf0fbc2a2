"""What a confirmation asks, and what its answer means for the verdict."""

import math
from collections.abc import Mapping
from dataclasses import replace

from gatebot.errors import GateError
from gatebot.judge.findings import findings
from gatebot.judge.rule import looks
from gatebot.judge.terms import Terms, suite_terms
from gatebot.judge.trial import Trial
from gatebot.model.base import Reason, status_of
from gatebot.model.confirmation import Confirmation, Result
from gatebot.model.ledger import Screening
from gatebot.model.metrics import Metric
from gatebot.model.plan import Plan
from gatebot.text import counted


def confirmation_terms(plan: Plan, screening: Screening, ids: Mapping[str, list[str]]) -> list[Terms]:
    """The gain that screening found must show again at alpha / budget, and all else must hold as a guard."""
    confirm = plan.confirm()
    assert plan.config and confirm
    winners = [(row.suite, row.metric) for row in screening.metrics if row.goal == "improve" and row.passed]

    def asked(suite: str, name: str, metric: Metric) -> Metric:
        metric = metric.replace(goal="hold", min=None, max=None)  # bounds were set for the visible cases
        won = (suite, name) in winners
        return metric.replace(goal=confirm.goal, claim=confirm.claim or metric.claim) if won else metric

    terms = []
    for name, cases in ids.items():
        suite = plan.config.suites[name]
        metrics = {key: asked(name, key, each) for key, each in suite.metrics.items() if each.goal != "watch"}
        terms.append(
            replace(
                suite_terms(name, suite, metrics, cases or None),
                looks=looks(1 if suite.is_deterministic() else confirm.rounds),
                attempts=confirm.budget,
            )
        )
    return terms


def require_big_enough(terms: list[Terms], binary: bool) -> None:
    """Refuse to spend an attempt that could not pass. `binary`: the gain is in plain wins and losses."""
    for suite in terms:
        for metric in suite.metrics.values():
            general = metric.claim == "general" or (metric.goal == "improve" and not metric.claim)
            sweep = math.ceil(-math.log2(suite.alpha / suite.attempts))  # wins that the sign test needs
            fewest = sweep if binary and metric.goal == "improve" else 2
            if general and suite.ids and len(suite.ids) < fewest:
                raise GateError(
                    "holdout-too-small",
                    f"{suite.suite} has {counted(len(suite.ids), 'case')} to confirm on, and no result on fewer "
                    f"than {fewest} could pass.",
                    'Add cases, lower the budget, or set `goal = "hold"` under [confirm].',
                )


def result_of(trial: Trial) -> Result:
    status = status_of(findings(trial).reasons)
    return "fail" if status == "blocked" else status


def confirmation_reasons(confirmation: Confirmation | None) -> list[Reason]:
    if confirmation and confirmation.refusal:
        return [confirmation.refusal]
    outcome = confirmation.outcome if confirmation else None
    if outcome == "pass":
        return []
    if outcome == "fail":
        return [
            Reason(
                code="not-confirmed",
                message="It passed on the visible cases, and failed its confirmation.",
                advice="Treat the gain as luck, or as a fit to the visible cases. This tree gets no second try.",
            )
        ]
    if outcome == "error":
        return [
            Reason(
                code="confirmation-failed",
                message="The confirmation could not be run to its end. Its details are withheld.",
                advice="Check that the base can run the holdout. Another try spends another confirmation.",
                status="error",
            )
        ]
    return [
        Reason(
            code="missing-results",
            message="It passed on the visible cases, and its confirmation has not run.",
            advice="Run `gatebot run` once more, without --shard or --look.",
            status="error",
        )
    ]
