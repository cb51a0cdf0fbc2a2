"""The runs of the gate's workflow."""

import time
from contextlib import suppress
from typing import NamedTuple

from github.WorkflowRun import WorkflowRun

from gatebot.errors import GateError
from gatebot.github.api.client import Client
from gatebot.github.api.retries import retried
from gatebot.github.workflows.templates import file_name

POLL_SECONDS, POLLS = 5, 60  # a cancelled run still has its last job to do


class Run(NamedTuple):
    id: int
    attempt: int
    completed: bool
    url: str

    @classmethod
    def of(cls, run: WorkflowRun) -> "Run":
        return cls(run.id, run.run_attempt, run.status == "completed", run.html_url)


def newest_run(client: Client, head: str) -> Run | None:
    workflow = client.repository.get_workflow(file_name("gate"))

    def attempt() -> Run | None:
        runs = (run for run in workflow.get_runs(head_sha=head) if run.event.startswith("pull_request"))
        return max(map(Run.of, runs), default=None)

    return retried(f"list the runs of {file_name('gate')}", attempt)


def read_run(client: Client, identifier: int) -> Run:
    return retried("read the gate's run", lambda: Run.of(client.repository.get_workflow_run(identifier)))


def restart(client: Client, run: Run) -> None:
    """Have all jobs start after this moment. One under way may have read the comments already."""

    def post(action: str) -> None:
        url = f"{client.repository.url}/actions/runs/{run.id}/{action}"
        retried(
            f"{action} the gate's run", lambda: client.repository.requester.requestJsonAndCheck("POST", url)
        )

    if not run.completed:
        with suppress(GateError):  # it may just have ended
            post("cancel")
    for _ in range(POLLS):
        now = read_run(client, run.id)
        if now.attempt > run.attempt:  # another comment's job got there first
            return None
        if now.completed:
            try:
                return post("rerun")
            except GateError:
                if read_run(client, run.id).attempt > run.attempt:  # it landed, and its answer was lost
                    return None
                raise
        time.sleep(POLL_SECONDS)
    raise GateError("github-failed", "The gate's run did not stop when it was cancelled.")
