"""The relay job: post the verdict of a fork's run, whose own token cannot write.

A fork supplies its workflow, so this proves no more than that run's check. It lets the sweep see a fork's
evidence, and a new verdict replace a failing status. The verdict file is data, and is rendered anew.
"""

from pathlib import Path

from gatebot.errors import GateError
from gatebot.files import MIB, read_untrusted
from gatebot.github.actions.event import Event, payload
from gatebot.github.actions.job import Job
from gatebot.github.api.client import Client
from gatebot.github.api.workflow_runs import newest_run
from gatebot.github.reporting import is_repetition, post_comment, post_statuses
from gatebot.model.base import Reason
from gatebot.model.parse import parse_document
from gatebot.model.verdict import Verdict
from gatebot.report import markdown


def relay(job: Job, path: Path) -> str:
    """Returns what it did."""
    with payload(job, "workflow_run") as sent:
        ended = sent["workflow_run"]
        head, conclusion, which = ended["head_sha"], ended["conclusion"], (ended["id"], ended["run_attempt"])
    if conclusion in ("action_required", "skipped"):
        return "The gate did not run."
    client = Client(job)
    pulls = [pull for pull in client.open_pull_requests() if pull.head == head]
    # A fork must not answer for a branch of this repository that has the same commit.
    if not pulls or not all(pull.fork for pull in pulls):
        return "That commit is not the head of forks' pull requests alone."
    run = newest_run(client, head)
    if not (run and run.completed and (run.id, run.attempt) == which):
        return "A newer run has replaced that one."
    verdict = _verdict(path, head, passed=conclusion == "success")
    if is_repetition(verdict):
        return "The earlier verdict stands."
    for pull in pulls:
        event = Event(pull.number, head)
        post_statuses(job, client, event, verdict, run.url)
        post_comment(job, client, event, verdict, markdown.render(verdict, details_url=run.url))
    return f"Posted the verdict: {verdict.status}."


def _verdict(path: Path, head: str, passed: bool) -> Verdict:
    try:
        verdict = parse_document(Verdict, read_untrusted(path, path.name, 16 * MIB), path.name)
        if verdict.head in (head, None) and (verdict.status == "pass") == passed:
            return verdict
    except GateError:
        pass
    return Verdict.stopped(
        Reason(
            code="job-failed",
            message="The gate's run left no verdict that agrees with its result.",
            advice="Read its log, then re-run all jobs.",
            status="error",
        )
    )
