"""Reads pull requests."""

import github.PullRequest

from gatebot.github.api.client import Client
from gatebot.github.api.retries import call_with_retries
from gatebot.policy.scope import PullRequest


def read_pull_request(client: Client, number: int) -> PullRequest:
    """Return a pull request as it is now."""
    return call_with_retries(
        f"read pull request #{number}", lambda: _convert(client.repository.get_pull(number))
    )


def list_pull_requests_with_head(client: Client, head: str) -> list[PullRequest]:
    """Return the open pull requests whose head is this commit."""
    pulls = call_with_retries(
        "list the open pull requests",
        lambda: [_convert(pull) for pull in client.repository.get_pulls(state="open")],
    )
    return [pull for pull in pulls if pull.head == head]


def _convert(pull: github.PullRequest.PullRequest) -> PullRequest:
    author = pull.user.login if pull.user else ""  # a deleted account
    fork = not pull.head.repo or pull.head.repo.full_name != pull.base.repo.full_name
    return PullRequest(pull.number, author, pull.head.ref, pull.head.sha, pull.base.ref, fork)
