"""Reads pull requests."""

from typing import Any

from gatebot.github.actions.event import is_from_fork
from gatebot.github.api.client import Client
from gatebot.github.api.retries import call_with_retries
from gatebot.policy.logins import BOT_SUFFIX
from gatebot.policy.scope import PullRequest


def read_pull_request(client: Client, number: int) -> PullRequest:
    """Return a pull request as it is now."""
    return call_with_retries(
        f"read pull request #{number}", lambda: _convert(client.repository.get_pull(number).raw_data)
    )


def list_pull_requests(client: Client) -> list[PullRequest]:
    """Return the open pull requests."""
    return [_convert(pull) for pull in client.get_all("list the open pull requests", "/pulls?state=open")]


def list_pull_requests_with_head(client: Client, head: str) -> list[PullRequest]:
    """Return the open pull requests whose head is this commit."""
    return [pull for pull in list_pull_requests(client) if pull.head == head]


def _convert(pull: dict[str, Any]) -> PullRequest:
    head = pull["head"]
    user = pull.get("user") or {}  # none for a deleted account
    # GitHub holds every layer of a stack to the rules of the branch that the whole stack merges into.
    target = (pull.get("stack") or pull)["base"]
    return PullRequest(
        number=pull["number"],
        author=user.get("login", ""),
        branch=head["ref"],
        head=head["sha"],
        base_branch=target["ref"],
        fork=is_from_fork(pull),
        author_app=_read_app_login(user),
        state="merged" if pull.get("merged_at") else pull["state"],
    )


def _read_app_login(user: dict[str, Any]) -> str:
    """Return SLUG[bot] for an App, and "" for a person. Only the address of its page has the slug."""
    _, marker, slug = user.get("html_url", "").rpartition("/apps/")
    return slug + BOT_SUFFIX if marker else ""
