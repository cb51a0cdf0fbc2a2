"""The run step: run both arms, for a share of the rounds or for the confirmation. It runs candidate code."""

from collections.abc import Callable
from contextlib import AbstractContextManager

from gatebot import pipeline
from gatebot.confirmation import attempts
from gatebot.confirmation.ledger_branch import LEDGER_KEY_VARIABLE
from gatebot.errors import GateError, Outage
from gatebot.git import Repository
from gatebot.github.actions.checkout import open_workspace
from gatebot.github.actions.confirmation_outputs import format_outcome, read_reservation
from gatebot.github.actions.job import Job
from gatebot.github.actions.job_artifacts import ErrorExplainer, JobArtifacts, name_artifact
from gatebot.github.actions.matrix import parse_matrix
from gatebot.github.actions.needs import Needs, parse_needs
from gatebot.github.steps import StepResult, finish_with_outputs
from gatebot.policy.required_jobs import RERUN_CONFIRMATION
from gatebot.run.spending import CONFIRMATION_ACCOUNT
from gatebot.run.stage import Progress, Share, open_worker
from gatebot.run_folder import RunFolder


def run_arms(
    job: Job,
    folder: RunFolder,
    needs_json: str,
    matrix_json: str,
    explain: ErrorExplainer,
    show_progress: Callable[[], AbstractContextManager[Progress]],
) -> StepResult:
    """Run this job's share of the rounds or, in a job that needs the reserve job, the confirmation."""
    needs = parse_needs(needs_json, "plan")
    share = parse_matrix(matrix_json)
    artifacts = JobArtifacts(job, folder)
    if "reserve" in needs:
        repository = _prepare_workspace(job, artifacts, needs)
        return _run_confirmation(job, repository, folder, needs)
    name = name_artifact(needs, f"look-{share.look}-shard-{share.shard or 'all'}")
    with artifacts.send(name, explain):
        repository = _prepare_workspace(job, artifacts, needs)
        with show_progress() as progress:
            pipeline.run(repository, folder, progress, share)
    return StepResult("The results are stored. The gatebot job gives the verdict.")


def _prepare_workspace(job: Job, artifacts: JobArtifacts, needs: Needs) -> Repository:
    """Get the plan, the earlier results and the commits, and return the repository that has those."""
    if job.variables.get(LEDGER_KEY_VARIABLE):
        raise GateError(
            "invalid-workflow",
            f"{LEDGER_KEY_VARIABLE} is set in a job that runs the pull request's code.",
            "Set it on the plan, reserve and report steps only.",
        )
    plan = artifacts.receive_plan(needs)
    artifacts.receive_results(needs)
    checkout = open_workspace(job)
    checkout.fetch_history((plan.base, plan.head))
    for anchor in plan.anchors:
        if not checkout.repository.has_commit(anchor.commit):
            checkout.fetch_commit(anchor.commit)
    return checkout.repository


def _run_confirmation(job: Job, repository: Repository, folder: RunFolder, needs: Needs) -> StepResult:
    run_attempt, reserved = read_reservation(needs)
    # "Re-run failed jobs" keeps the outputs of the jobs that succeeded.
    if reserved is None or run_attempt != job.run_attempt:
        raise GateError(
            "no-run", "No confirmation is reserved for this attempt of the workflow.", RERUN_CONFIRMATION
        )
    folder.write_confirmation(reserved)
    try:
        with open_worker(repository, folder, Share()) as worker:
            attempts.confirm(worker, has_tried_base=False)
    except Outage:  # the job fails, and the verdict still needs the cause and the spend
        job.set_outputs(**_build_confirmation_outputs(folder))
        raise
    text = "The confirmation has run. The gatebot job gives the verdict."
    return finish_with_outputs(job, text, _build_confirmation_outputs(folder))


def _build_confirmation_outputs(folder: RunFolder) -> dict[str, str]:
    confirmation = folder.read_confirmation()
    assert confirmation
    spend = folder.read_accounts().get(CONFIRMATION_ACCOUNT, {})
    return {"confirmation": format_outcome(confirmation, spend)}
