"""The relay step: post the verdict of a fork's run, whose own token cannot write.

A fork supplies its workflow, so this proves no more than that run's check. It lets the sweep see a fork's
evidence, and a new verdict replace a failing status. The verdict file is data, and is rendered anew.
"""

from pathlib import Path

from gatebot.errors import GateError
from gatebot.files import MIB, read_untrusted
from gatebot.github.actions.event import PullRequestEvent, read_run_ended_event
from gatebot.github.actions.job import Job
from gatebot.github.api.client import Client
from gatebot.github.api.pull_requests import list_pull_requests_with_head
from gatebot.github.api.workflow_runs import find_newest_run
from gatebot.github.publishing.posting import VerdictPoster, repeats_earlier_verdict
from gatebot.github.steps import StepResult
from gatebot.judge.workflow_verdict import judge_relayed_run
from gatebot.model.parse import parse_document
from gatebot.model.verdict import Verdict
from gatebot.report import markdown
from gatebot.run_folder import RunFolder

MAX_VERDICT_BYTES = 16 * MIB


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
    verdict = judge_relayed_run(uploaded, ended.head, run_passed=ended.conclusion == "success")
    if repeats_earlier_verdict(verdict):
        return StepResult("The earlier verdict stands.")
    for pull in pulls:
        poster = VerdictPoster(job, client, PullRequestEvent(pull.number, ended.head), verdict)
        poster.post_statuses(run.url)
        poster.post_comment(markdown.render(verdict, details_url=run.url))
    return StepResult(f"Posted the verdict: {verdict.status}.")


def _read_uploaded_verdict(path: Path) -> Verdict | None:
    try:
        return parse_document(Verdict, read_untrusted(path, path.name, MAX_VERDICT_BYTES), path.name)
    except GateError:
        return None
