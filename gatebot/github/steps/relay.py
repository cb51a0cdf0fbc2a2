"""The relay step: post the verdict of a fork's run, whose own token cannot write."""

from pathlib import Path

from gatebot.errors import GateError
from gatebot.files import read_untrusted
from gatebot.github.actions.event import read_run_ended_event
from gatebot.github.actions.job import Job
from gatebot.github.api.client import Client
from gatebot.github.api.pull_requests import list_pull_requests_with_head
from gatebot.github.api.workflow_runs import find_newest_run
from gatebot.github.publishing.relaying import MAX_VERDICT_BYTES, post_relayed_verdict
from gatebot.github.steps import StepResult
from gatebot.model.parse import parse_document
from gatebot.model.verdict import Verdict
from gatebot.run_folder import RunFolder


def relay_verdict(job: Job, folder: RunFolder) -> StepResult:
    """Post the verdict of the run that has ended, if it is a fork's newest, and say what was done."""
    ended = read_run_ended_event(job)
    if ended.conclusion in ("action_required", "skipped"):
        return StepResult("The gate did not run.")
    client = Client(job)
    pulls = list_pull_requests_with_head(client, ended.head)
    # A fork must not answer for a branch of this repository that has the same commit.
    if not pulls or not all(pull.fork for pull in pulls):
        return StepResult("That commit is not the head of forks' pull requests alone.")
    run = find_newest_run(client, ended.head)
    if run is None or not run.completed or (run.id, run.attempt) != (ended.run_id, ended.attempt):
        return StepResult("A newer run has replaced that one.")

    uploaded = _read_uploaded_verdict(folder.verdict_path)
    verdict = post_relayed_verdict(job, client, pulls, run._replace(conclusion=ended.conclusion), uploaded)
    if verdict is None:
        return StepResult("The earlier verdict stands.")
    return StepResult(f"Posted the verdict: {verdict.status}.")


def _read_uploaded_verdict(path: Path) -> Verdict | None:
    try:
        return parse_document(Verdict, read_untrusted(path, path.name, MAX_VERDICT_BYTES), path.name)
    except GateError:
        return None
