"""Reads the event that started the workflow."""

import json
import re
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from gatebot.errors import GateError
from gatebot.files import read_bytes
from gatebot.github.actions.job import Job
from gatebot.text import printable

QUEUE_REF = re.compile(r"(?:refs/heads/)?gh-readonly-queue/.+/pr-([0-9]+)-[0-9a-f]+")


@dataclass(frozen=True)
class PullRequestEvent:
    """A change to a pull request, or its turn in the merge queue."""

    number: int
    commit: str  # what the check attaches to: the head, or the merge queue's commit
    queue_base: str | None = None  # set in the merge queue only
    hardened: bool = False  # pull_request_target, under which a fork's run has the repository's secrets
    reworded: bool = False  # only the title or the description has changed
    in_public_repository: bool = False
    fork: bool = False


@dataclass(frozen=True)
class TagEvent:
    """A pushed tag, which is gated as a release."""

    name: str
    commit: str


@dataclass(frozen=True)
class CommentEvent:
    """A comment that was created, edited or deleted."""

    number: int
    on_open_pull_request: bool
    action: str
    by: str  # empty for a deleted account
    old_body: str  # empty for a new comment
    new_body: str  # empty for a deleted comment


@dataclass(frozen=True)
class RunEndedEvent:
    """The end of another workflow's run."""

    run_id: int
    attempt: int
    head: str
    conclusion: str


def read_gate_event(job: Job) -> PullRequestEvent | TagEvent:
    """Return the event of a run of the gate, or raise an error for one that gatebot does not gate."""
    name = job.require_variable("GITHUB_EVENT_NAME")
    ref = job.variables.get("GITHUB_REF", "")
    if name == "push" and ref.startswith("refs/tags/"):
        return TagEvent(ref.removeprefix("refs/tags/"), job.require_variable("GITHUB_SHA"))
    if name == "merge_group":
        with _open_payload(job, name) as payload:
            group = payload["merge_group"]
            number = _parse_queued_number(group["head_ref"])
            return PullRequestEvent(number, group["head_sha"], queue_base=group["base_sha"])
    if name in ("pull_request", "pull_request_target"):
        with _open_payload(job, name) as payload:
            pull = payload["pull_request"]
            return PullRequestEvent(
                int(pull["number"]),
                pull["head"]["sha"],
                hardened=name == "pull_request_target",
                reworded=payload.get("action") == "edited" and "base" not in payload["changes"],
                in_public_repository=payload.get("repository", {}).get("private") is False,
                fork=is_from_fork(pull),
            )
    raise GateError(
        "unsupported-event",
        f"gatebot gates pull requests, the merge queue and pushed tags, and this run is for {printable(name)}.",
        "Remove that trigger from the workflow's `on`.",
    )


def is_from_fork(pull: dict[str, Any]) -> bool:
    """Return whether a pull request's head is in another repository, which may have been deleted."""
    head = pull["head"].get("repo")
    return not head or head["full_name"] != pull["base"]["repo"]["full_name"]


def read_comment_event(job: Job) -> CommentEvent:
    """Return the issue_comment event."""
    with _open_payload(job, "issue_comment") as payload:
        issue = payload["issue"]
        comment = payload["comment"]
        if payload["action"] == "deleted":
            old_body = comment["body"]
            new_body = ""
        else:
            old_body = payload.get("changes", {}).get("body", {}).get("from")
            new_body = comment["body"]
        return CommentEvent(
            number=int(issue["number"]),
            on_open_pull_request=issue["state"] == "open" and "pull_request" in issue,
            action=payload["action"],
            by=(comment["user"] or {}).get("login", ""),
            old_body=old_body or "",
            new_body=new_body or "",
        )


def read_run_ended_event(job: Job) -> RunEndedEvent:
    """Return the workflow_run event."""
    with _open_payload(job, "workflow_run") as payload:
        run = payload["workflow_run"]
        return RunEndedEvent(
            head=run["head_sha"], conclusion=run["conclusion"], run_id=run["id"], attempt=run["run_attempt"]
        )


@contextmanager
def _open_payload(job: Job, name: str) -> Iterator[dict[str, Any]]:
    """Yield what GitHub sent for the event, which must be `name`. A field that is missing inside is explained."""
    actual = job.require_variable("GITHUB_EVENT_NAME")
    if actual != name:
        raise GateError(
            "unsupported-event",
            f"This step is for the {name} event, and this run is for {printable(actual)}.",
            "Check the job's `if`.",
        )
    try:
        yield json.loads(read_bytes(Path(job.require_variable("GITHUB_EVENT_PATH"))))
    except (ValueError, KeyError, TypeError) as error:
        raise GateError(
            "unsupported-event", f"The {name} event is not as GitHub sends it: {printable(repr(error))}."
        ) from error


def _parse_queued_number(ref: str) -> int:
    match = QUEUE_REF.fullmatch(ref)
    if match is None:
        raise GateError(
            "unsupported-event", f"The merge queue's branch {printable(ref)} names no pull request."
        )
    return int(match[1])
