"""Finds and restarts runs of the gate's workflow, and finds the run that uploaded an artifact."""

import time
from contextlib import suppress
from typing import Any, NamedTuple
from urllib.parse import quote

from gatebot.errors import GateError
from gatebot.github.api.client import Client
from gatebot.github.api.rulesets import JsonGetter
from gatebot.github.workflows.templates import name_workflow_file

# A cancelled run still has its last job to do.
POLL_SECONDS = 5
MAX_POLLS = 60
MAX_QUEUED_POLLS = 4  # the only runner may be the one that is waiting
RED_CONCLUSIONS = ("failure", "cancelled", "timed_out")


class WorkflowRun(NamedTuple):
    """The latest attempt of a run. A newer one sorts later."""

    id: int
    attempt: int
    status: str
    conclusion: str | None
    hardened: bool  # the workflow file was the default branch's
    started_at: str  # in ISO 8601
    url: str

    @property
    def completed(self) -> bool:
        """Return whether the run has ended."""
        return self.status == "completed"

    @property
    def passed(self) -> bool:
        """Return whether the run has ended in success."""
        return self.conclusion == "success"

    @property
    def is_red(self) -> bool:
        """Return whether the run has ended with a check that fails."""
        return self.conclusion in RED_CONCLUSIONS


def list_runs(client: Client, head: str) -> list[WorkflowRun]:
    """Return the gate's runs for pull requests with this head, oldest first."""
    page = client.get(f"/actions/workflows/{name_workflow_file('gate')}/runs?head_sha={head}&per_page=100")
    return sorted(_convert(run) for run in page["workflow_runs"] if run["event"].startswith("pull_request"))


def find_newest_run(client: Client, head: str) -> WorkflowRun | None:
    """Return the gate's newest run for a pull request with this head."""
    return max(list_runs(client, head), default=None)


def read_run(client: Client, run_id: int) -> WorkflowRun:
    """Return a run as it is now."""
    return _convert(client.get(f"/actions/runs/{run_id}"))


def wait_for_run(client: Client, run_id: int) -> None:
    """Wait a few minutes for a short run to end, or a few seconds if no runner takes it."""
    for poll in range(MAX_POLLS):
        run = read_run(client, run_id)
        if run.completed or (run.status != "in_progress" and poll >= MAX_QUEUED_POLLS):
            return
        time.sleep(POLL_SECONDS)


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


def locate_artifact(client: Client, run: WorkflowRun, name: str) -> str | None:
    """Return the URL of the zip of a run's newest artifact with this name, or None if it has none."""
    artifacts = client.get(f"/actions/runs/{run.id}/artifacts?name={name}")["artifacts"]
    kept = [artifact for artifact in artifacts if not artifact["expired"]]
    if not kept:
        return None
    return str(max(kept, key=lambda artifact: artifact["id"])["archive_download_url"])


def is_workflow_disabled(get: JsonGetter, file_name: str) -> bool:
    """Return whether GitHub says that a workflow is disabled, as it is after 60 idle days in a public repository."""
    workflow = get(f"/actions/workflows/{quote(file_name)}", 403, 404)
    return bool(workflow) and workflow["state"].startswith("disabled")


def _rerun(client: Client, run: WorkflowRun) -> None:
    try:
        client.post("rerun the gate's run", f"/actions/runs/{run.id}/rerun")
    except GateError:
        # The request may have landed, and only its answer been lost.
        if read_run(client, run.id).attempt <= run.attempt:
            raise


def _convert(run: dict[str, Any]) -> WorkflowRun:
    return WorkflowRun(
        id=run["id"],
        attempt=run["run_attempt"],
        status=run["status"],
        conclusion=run.get("conclusion"),
        hardened=run["event"] == "pull_request_target",
        started_at=run.get("run_started_at", ""),
        url=run["html_url"],
    )
