"""Posts the verdict of a run whose own token could not write: a fork's, or Dependabot's.

A fork supplies its workflow, so this proves no more than that run's check. It lets the sweep see a fork's
evidence, and a new verdict replace a failing status. The verdict file is data, and is rendered anew.
"""

import tempfile
import zipfile
import zlib
from collections.abc import Sequence
from pathlib import Path

from gatebot.errors import GateError
from gatebot.files import MIB
from gatebot.github.actions.event import PullRequestEvent
from gatebot.github.actions.job import Job
from gatebot.github.api.client import Client
from gatebot.github.api.pull_requests import list_pull_requests_with_head
from gatebot.github.api.statuses import EVIDENCE, GATE, CommitStatus, find_newest
from gatebot.github.api.workflow_runs import WorkflowRun, find_newest_run, locate_artifact
from gatebot.github.publishing.posting import VerdictPoster, repeats_earlier_verdict
from gatebot.judge.workflow_verdict import judge_relayed_run
from gatebot.model.parse import parse_document
from gatebot.model.verdict import Verdict
from gatebot.policy.logins import DEPENDABOT
from gatebot.policy.scope import PullRequest
from gatebot.report import markdown
from gatebot.snapshot.download import download

MAX_VERDICT_BYTES = 16 * MIB
VERDICT_ARTIFACT = "gatebot-verdict"
VERDICT_FILE = "verdict.json"
UNREADABLE_ZIP = (zipfile.BadZipFile, zlib.error, KeyError, EOFError, RuntimeError)


def post_relayed_verdict(
    job: Job, client: Client, pulls: Sequence[PullRequest], run: WorkflowRun, uploaded: Verdict | None
) -> Verdict | None:
    """Post a run's verdict on pull requests that share a head, and return it. None if an earlier one stands."""
    head = pulls[0].head
    verdict = judge_relayed_run(uploaded, head, run_passed=run.passed)
    if repeats_earlier_verdict(verdict):
        return None
    for pull in pulls:
        poster = VerdictPoster(
            job, client, PullRequestEvent(pull.number, head, hardened=run.hardened), verdict
        )
        poster.post_statuses(run.url)
        poster.post_comment(markdown.render(verdict, details_url=run.url))
    return verdict


def may_lack_verdict(pull: PullRequest, statuses: list[CommitStatus]) -> bool:
    """Return whether a pull request may be held up by a verdict that no job has posted."""
    gate = find_newest(statuses, GATE)
    if gate is None:
        return pull.author == DEPENDABOT
    return gate.state != "success" and (pull.fork or pull.author == DEPENDABOT)


def relay_unposted_verdict(job: Job, client: Client, pull: PullRequest) -> Verdict | None:
    """Post the verdict of the newest run if no job has, and return it.

    GitHub may not announce the end of a re-run, and the hardened workflow has no relay job.
    """
    run = find_newest_run(client, pull.head)
    if run is None or not run.completed or not _is_left_to_sweep(job, pull, run):
        return None
    # Evidence from after the run's start is its own verdict, or the withdrawal of what it rested on.
    posted_at = client.read_status_time(pull.head, EVIDENCE)
    if posted_at and posted_at > run.started_at:
        return None
    pulls = list_pull_requests_with_head(client, pull.head)
    # A fork must not answer for a branch of this repository that has the same commit.
    if not pulls or any(other.fork != pull.fork for other in pulls):
        return None
    return post_relayed_verdict(job, client, pulls, run, _download_verdict(job, client, run))


def _is_left_to_sweep(job: Job, pull: PullRequest, run: WorkflowRun) -> bool:
    if pull.fork:  # an App never vouches for a workflow that a pull request supplied
        return run.attempt > 1 and not run.hardened and not job.app
    return run.hardened


def _download_verdict(job: Job, client: Client, run: WorkflowRun) -> Verdict | None:
    """Return the verdict that a run uploaded, or None if it left none that can be read."""
    url = locate_artifact(client, run, VERDICT_ARTIFACT)
    if url is None:
        return None
    with tempfile.TemporaryDirectory(prefix="gatebot-") as folder:
        path = Path(folder, "verdict.zip")
        download(url, path, token=job.token, announce=lambda _: None, limit=MAX_VERDICT_BYTES)
        try:
            with zipfile.ZipFile(path) as archive, archive.open(VERDICT_FILE) as file:
                return parse_document(Verdict, file.read(MAX_VERDICT_BYTES), VERDICT_FILE)
        except (GateError, *UNREADABLE_ZIP):
            return None
