"""The canary step: run the nightly canary. The alert step, in another job, publishes its report."""

from contextlib import suppress
from pathlib import Path

from gatebot.canary.measure import run_canary
from gatebot.errors import GateError
from gatebot.github.actions.checkout import open_workspace
from gatebot.github.actions.job import Job
from gatebot.github.actions.job_artifacts import CANARY_ARTIFACT, CANARY_HISTORY_ARTIFACT, declare_upload
from gatebot.github.api.client import Client
from gatebot.github.api.workflow_runs import find_run_with_artifact
from gatebot.github.steps import StepResult, finish_with_outputs
from gatebot.text import Announce


def run_nightly_canary(job: Job, run_path: Path, announce: Announce) -> StepResult:
    """Run the canary on the checked-out commit. The report and the logs go in the job's artifact."""
    artifact = declare_upload(job, run_path, CANARY_ARTIFACT)
    with suppress(GateError):  # without the history the plot starts anew, and no result changes
        branch = job.require_variable("GITHUB_REF_NAME")
        run_id = find_run_with_artifact(Client(job), CANARY_HISTORY_ARTIFACT, branch)
        job.set_outputs(history=str(run_id or ""))
    report = run_canary(open_workspace(job).repository, "HEAD", artifact, announce)
    text = "The canary has run. The alert job gives the result."
    return finish_with_outputs(job, text, {"report": report.file})
