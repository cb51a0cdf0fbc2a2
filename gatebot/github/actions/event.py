"""The event that started the workflow."""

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
class Event:
    number: int  # of the pull request
    commit: str  # what the check attaches to: the head, or the merge queue's commit
    queue_base: str | None = None  # set in the merge queue only
    hardened: bool = False  # pull_request_target, under which a fork's run has the repository's secrets
    reworded: bool = False  # only the title or the description has changed


@dataclass(frozen=True)
class Tag:
    """A pushed tag, which is gated as a release."""

    name: str
    commit: str


def read_event(job: Job) -> Event | Tag:
    name, ref = job.variable("GITHUB_EVENT_NAME"), job.variables.get("GITHUB_REF", "")
    if name == "push" and ref.startswith("refs/tags/"):
        return Tag(ref.removeprefix("refs/tags/"), job.variable("GITHUB_SHA"))
    if name not in ("pull_request", "pull_request_target", "merge_group"):
        raise GateError(
            "unsupported-event",
            f"gatebot gates pull requests, the merge queue and pushed tags, and this run is for {printable(name)}.",
            "Remove that trigger from the workflow's `on`.",
        )
    with payload(job, name) as sent:
        if name == "merge_group":
            group = sent[name]
            return Event(_queued_number(group["head_ref"]), group["head_sha"], group["base_sha"])
        pull = sent["pull_request"]
        return Event(
            int(pull["number"]),
            pull["head"]["sha"],
            hardened=name == "pull_request_target",
            reworded=sent.get("action") == "edited" and "base" not in sent["changes"],
        )


@contextmanager
def payload(job: Job, name: str) -> Iterator[dict[str, Any]]:
    """What GitHub sent for the event, which must be `name`. A field that is missing inside is explained."""
    if (actual := job.variable("GITHUB_EVENT_NAME")) != name:
        raise GateError(
            "unsupported-event",
            f"This step is for the {name} event, and this run is for {printable(actual)}.",
            "Check the job's `if`.",
        )
    try:
        yield json.loads(read_bytes(Path(job.variable("GITHUB_EVENT_PATH"))))
    except (ValueError, KeyError, TypeError) as error:
        raise GateError(
            "unsupported-event", f"The {name} event is not as GitHub sends it: {printable(repr(error))}."
        ) from error


def _queued_number(ref: str) -> int:
    if found := QUEUE_REF.fullmatch(ref):
        return int(found[1])
    raise GateError("unsupported-event", f"The merge queue's branch {printable(ref)} names no pull request.")
