"""Finds and restarts runs of the gate's workflow, and finds the run that uploaded an artifact."""

import time
from contextlib import suppress
from typing import NamedTuple

import github.WorkflowRun

from gatebot.errors import GateError
from gatebot.github.api.client import Client
from gatebot.github.api.retries import call_with_retries
from gatebot.github.workflows.templates import name_workflow_file

# A cancelled run still has its last job to do.
POLL_SECONDS = 5
MAX_POLLS = 60


class WorkflowRun(NamedTuple):
    """The latest attempt of a run. A newer one sorts later."""

    id: int
    attempt: int
    completed: bool
    url: str


def find_newest_run(client: Client, head: str) -> WorkflowRun | None:
    """Return the gate's newest run for a pull request with this head."""
    name = name_workflow_file("gate")
    workflow = client.repository.get_workflow(name)

    def attempt() -> WorkflowRun | None:
        runs = workflow.get_runs(head_sha=head)
        return max((_convert(run) for run in runs if run.event.startswith("pull_request")), default=None)

    return call_with_retries(f"list the runs of {name}", attempt)


def read_run(client: Client, run_id: int) -> WorkflowRun:
    """Return a run as it is now."""
    return call_with_retries(
        "read the gate's run", lambda: _convert(client.repository.get_workflow_run(run_id))
    )


def restart_run(client: Client, run: WorkflowRun) -> None:
    """Have all of a run's jobs start after this moment. One under way may have read the comments already."""
    if not run.completed:
        with suppress(GateError):  # it may just have ended
            client.post("cancel the gate's run", f"/actions/runs/{run.id}/cancel")
    for _ in range(MAX_POLLS):
        current = read_run(client, run.id)
        if current.attempt > run.attempt:  # another comment's job got there first
            return
        if current.completed:
            _rerun(client, run)
            return
        time.sleep(POLL_SECONDS)
    raise GateError("github-failed", "The gate's run did not stop when it was cancelled.")


def find_run_with_artifact(client: Client, name: str, branch: str) -> int | None:
    """Return the id of the newest run on one of the repository's own branches that has this artifact.

    Any run can upload an artifact of that name, a fork's too.
    """
    for artifact in client.get(f"/actions/artifacts?name={name}&per_page=100")["artifacts"]:
        run = artifact["workflow_run"]
        is_own = run["head_repository_id"] == run["repository_id"]
        if is_own and run["head_branch"] == branch and not artifact["expired"]:
            return int(run["id"])
    return None


def _rerun(client: Client, run: WorkflowRun) -> None:
    try:
        client.post("rerun the gate's run", f"/actions/runs/{run.id}/rerun")
    except GateError:
        # The request may have landed, and only its answer been lost.
        if read_run(client, run.id).attempt <= run.attempt:
            raise


def _convert(run: github.WorkflowRun.WorkflowRun) -> WorkflowRun:
    return WorkflowRun(run.id, run.run_attempt, run.status == "completed", run.html_url)
