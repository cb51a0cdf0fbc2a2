"""Gathers what the other jobs did and what the comments say now, and asks the judge for the verdict."""

from contextlib import suppress
from typing import NamedTuple

from gatebot import pipeline
from gatebot.confirmation import attempts
from gatebot.errors import Blocked, GateError
from gatebot.github.actions.checkout import open_temporary_checkout
from gatebot.github.actions.confirmation_outputs import (
    read_confirmation_outage,
    read_confirmation_spend,
    read_outcome,
    read_reservation,
)
from gatebot.github.actions.event import PullRequestEvent, read_gate_event
from gatebot.github.actions.job import Job
from gatebot.github.actions.job_artifacts import ErrorExplainer, JobArtifacts
from gatebot.github.actions.needs import (
    FIRST_POLICY,
    OUT_OF_SCOPE,
    STILL_BLOCKED,
    Needs,
    get_plan_output,
    parse_needs,
)
from gatebot.github.api.client import Client
from gatebot.github.api.discussion import GitHubDiscussion
from gatebot.github.api.pull_requests import read_pull_request
from gatebot.judge import workflow_verdict
from gatebot.model.base import Reason
from gatebot.model.config import Protect
from gatebot.model.plan import Plan
from gatebot.model.verdict import Verdict
from gatebot.policy import required_jobs
from gatebot.policy.approvals import Discussion, find_waiver, find_withdrawn
from gatebot.policy.trust import require_same_base
from gatebot.run.spending import CONFIRMATION_ACCOUNT
from gatebot.run.status import find_next_wave
from gatebot.run_folder import RunFolder


class WorkflowOutcome(NamedTuple):
    """The verdict of a workflow run."""

    verdict: Verdict
    brings_first_policy: bool = False  # the base has no gatebot.toml, so nothing was run


def decide_outcome(job: Job, folder: RunFolder, needs_json: str, explain: ErrorExplainer) -> WorkflowOutcome:
    """Return the verdict. Any error becomes one too, because it must replace an older, passing comment."""
    try:
        return _decide(job, folder, parse_needs(needs_json, "plan", "evaluate"))
    except Exception as error:
        return WorkflowOutcome(workflow_verdict.judge_stopped_run([Reason.of(explain(error))]))


def _decide(job: Job, folder: RunFolder, needs: Needs) -> WorkflowOutcome:
    event = read_gate_event(job)
    artifacts = JobArtifacts(job, folder)
    if needs["plan"].result != "success":
        return _report_unfinished_job(artifacts, needs, "plan", plan=None)
    plan_output = get_plan_output(needs)
    if plan_output == STILL_BLOCKED:
        raise Blocked(
            "still-blocked",
            "This commit was blocked, and a new title or description does not change that.",
            "Read gatebot's comment. To evaluate it again, re-run all jobs.",
        )
    if isinstance(event, PullRequestEvent):
        _check_base_branch(job, event, planned=needs["plan"].get_output("base"))

    plan = None if plan_output in (OUT_OF_SCOPE, FIRST_POLICY) else artifacts.receive_plan(needs)
    results = {name: earlier.result for name, earlier in needs.items()}
    unfinished = required_jobs.find_unfinished_job(results, has_suites=bool(plan and plan.suites()))
    if unfinished is not None:
        return _report_unfinished_job(artifacts, needs, unfinished, plan)
    if plan is None:
        verdict = workflow_verdict.judge_out_of_scope(event.commit)
        return WorkflowOutcome(verdict, brings_first_policy=plan_output == FIRST_POLICY)

    artifacts.receive_results(needs)
    terms = plan.confirm()
    if terms:
        required_jobs.require_reserve_job(results)
        _record_confirmation(job, folder, needs, terms.branch)
    verdict = _judge_results(folder, needs)
    if isinstance(event, PullRequestEvent) and plan.config:
        discussion = GitHubDiscussion(Client(job), event.number)
        verdict = _apply_comments(discussion, plan.config.protect, plan.head, verdict)
    return WorkflowOutcome(verdict, brings_first_policy=plan.config is None)


def _check_base_branch(job: Job, event: PullRequestEvent, planned: str) -> None:
    """Raise an error if the pull request's base branch has been changed since the plan job."""
    if not planned:
        raise GateError(
            "invalid-workflow", "The plan job has no output named `base`.", required_jobs.REWRITE_WORKFLOW
        )
    try:
        pull = read_pull_request(Client(job), event.number)
    except GateError:  # the verdict must survive an outage, and the sweep compares it with the base as it is
        return
    require_same_base(planned, pull.base_branch)


def _report_unfinished_job(
    artifacts: JobArtifacts, needs: Needs, name: str, plan: Plan | None
) -> WorkflowOutcome:
    result = needs[name].result
    reasons = []
    if result == "failure" and name == "confirm":  # it uploads nothing
        reasons = read_confirmation_outage(needs)
    elif result == "failure":
        reasons = artifacts.read_failure(needs, name)
    if not reasons:
        reasons = [required_jobs.explain_unfinished_job(name, result)]
    accounts = artifacts.read_spend(needs) if plan else []
    if name == "confirm":
        accounts.append(read_confirmation_spend(needs))
    return WorkflowOutcome(workflow_verdict.judge_stopped_run(reasons, plan, accounts))


def _record_confirmation(job: Job, folder: RunFolder, needs: Needs, ledger_branch: str) -> None:
    """Put the confirmation where the judge finds it, and in the ledger. It counts only if this returns."""
    reserved = read_reservation(needs).confirmation
    if reserved is None:
        return
    if not reserved.attempt or reserved.outcome:  # refused, or settled by another run of the same tree
        folder.write_confirmation(reserved)
        return
    folder.write_confirmation(read_outcome(needs, reserved))
    spend = read_confirmation_spend(needs)
    if spend:
        folder.write_account(CONFIRMATION_ACCOUNT, spend)
    with open_temporary_checkout(job) as checkout:
        attempts.record(folder, checkout.open_ledger(ledger_branch))


def _judge_results(folder: RunFolder, needs: Needs) -> Verdict:
    verdict = pipeline.judge(folder)
    if not workflow_verdict.lacks_results(verdict):
        return verdict
    wave = find_next_wave(folder)
    advice = required_jobs.advise_on_missing_rounds(wave.look if wave else None, jobs=needs)
    return workflow_verdict.advise_on_missing_results(verdict, advice)


def _apply_comments(discussion: Discussion, terms: Protect, head: str, verdict: Verdict) -> Verdict:
    """Return the verdict in the light of the comments as they are now, which may be long after the plan."""
    if verdict.status == "pass":
        waived_head = head if verdict.waiver else None
        withdrawn = find_withdrawn(discussion, terms, protection=verdict.protected, waived_head=waived_head)
        if withdrawn:
            return workflow_verdict.block_for_withdrawal(verdict, withdrawn)
    elif workflow_verdict.is_waivable(verdict):
        problems: list[str] = []
        with suppress(GateError):  # the block stands without them
            _, problems = find_waiver(discussion, head, terms)
        return workflow_verdict.offer_waiver(verdict, head, problems)
    return verdict
