"""Running a confirmation. It runs, grades and judges in one place, and keeps nothing but the answer."""

import secrets
import tempfile
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

from gatebot.arm.trees import ArmSpec
from gatebot.confirmation.confirming_cases import ConfirmingCases
from gatebot.errors import GraderOutage, Outage
from gatebot.judge.holdout import decide_confirmation
from gatebot.judge.replay import Replay
from gatebot.judge.terms import Terms
from gatebot.model.base import Reason, digest_json
from gatebot.model.confirmation import Findings, Result
from gatebot.model.ledger import Screening
from gatebot.model.plan import new_seed
from gatebot.run.experiment import Experiment
from gatebot.run.planned import make_planned_arms
from gatebot.run.spending import load_confirmation_budget
from gatebot.run.stage import Worker

NO_SANDBOX = Reason(
    code="no-sandbox",
    message="The screening ran in a sandbox, and this machine has none for the holdout. No attempt was spent.",
    advice="Run it where the sandbox works. `gatebot doctor` says what is missing here.",
    status="error",
)


class Answer(NamedTuple):
    """All that comes out of a confirmation."""

    outcome: Result
    findings: Findings
    digest: str | None = None  # of the results, salted


def try_base_on_holdout(
    worker: Worker, terms: list[Terms], confirming: ConfirmingCases, screening: Screening
) -> Reason | None:
    """Run one pass of the base alone on each holdout. Return why one cannot be used, if so, without naming a case."""
    suites = worker.loop.conditions.policy.config.suites
    for each in terms:
        if not suites[each.suite].has_holdout():
            continue
        alone = replace(each, looks={1: 1.0}, whole=True, judged_arm="base")
        try:
            replay = _run_privately(worker, [worker.loop.conditions.base], [alone], confirming)
        except GraderOutage as outage:
            return _explain_unusable(each.suite, f"its grader failed with {outage.code}")
        failure = replay.trial.suites[0].failure
        if failure:
            return _explain_unusable(each.suite, failure.code)
        if screening.coverage.sandboxed and not replay.sandboxed:  # the verdict would call the holdout sealed
            return NO_SANDBOX
    return None


def _explain_unusable(suite: str, cause: str) -> Reason:
    return Reason(
        code="confirmation-failed",
        message=f"The base itself cannot run the holdout of {suite} ({cause}). "
        "No attempt was spent, and the details are withheld.",
        advice="This is not the pull request's fault. Check that `run` answers the cases in the file that "
        "GATEBOT_CASES names, and that the holdout's cases have the same fields as the visible ones.",
        status="error",
    )


def run_confirmation(
    worker: Worker, terms: list[Terms], confirming: ConfirmingCases, screening: Screening
) -> Answer:
    """Run both arms on the cases, and judge them."""
    plan = worker.folder.read_plan()
    try:
        replay = _run_privately(worker, make_planned_arms(worker.repository, plan), terms, confirming)
    except GraderOutage as outage:  # its message may quote a case
        raise Outage(
            "confirmation-failed",
            f"The grader failed during the confirmation ({outage.code}). Its details are withheld.",
            "Check that it can grade any answer. `gatebot run` tries again, and spends another attempt.",
        ) from None
    holdouts = [name for name, suite in plan.confirming_suites().items() if suite.has_holdout()]
    visible = screening.estimates if plan.rule > 1 else {}  # rule 1 has no test for overfitting
    outcome, findings = decide_confirmation(replay.trial, visible, holdouts)
    passes = [each.model_dump_json() for result in replay.rounds for each in result.passes.values()]
    digest = digest_json([secrets.token_hex(16), *passes])
    return Answer(outcome, findings.replace(repeats=confirming.repeats), digest)


def _run_privately(
    worker: Worker, arms: Sequence[ArmSpec], terms: list[Terms], confirming: ConfirmingCases
) -> Replay:
    """Run until the terms are settled, and leave no log, no progress line and nothing in the cache."""
    with tempfile.TemporaryDirectory(dir=worker.loop.conditions.holdout_logs) as logs:
        experiment = Experiment(
            arms=arms,
            cases={each.suite: confirming.cases[each.suite] for each in terms},
            seed=new_seed(),  # the plan's is public, and the candidate was chosen on it
            logs=Path(logs),
            announce=lambda _: None,  # even the number of rounds says how close it was
            recall=None,
            budget=load_confirmation_budget(worker.folder),
        )
        return worker.loop.run_in_memory(experiment, terms)
