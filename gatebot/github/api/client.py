"""Connects a job to its repository on GitHub, through PyGithub."""

import math
import time
from contextlib import ExitStack
from typing import Any

import github
import github.CommitStatus
from github.GithubObject import NonCompletableGithubObject
from github.PaginatedList import PaginatedList
from github.Requester import Requester

from gatebot.github.actions.job import Job
from gatebot.github.api.retries import call_with_retries
from gatebot.github.api.rulesets import read_rules
from gatebot.github.api.statuses import CommitStatus
from gatebot.policy.logins import BOT_SUFFIX
from gatebot.policy.slash_commands import WORKFLOW_LOGIN
from gatebot.text import printable

WRITE_PAUSE = 1  # seconds between the writes of a sweep: GitHub allows 80 a minute
# GraphQL reports an error with a 200. These are the statuses that REST would give.
STATUS_OF_GRAPHQL_ERROR = {"RATE_LIMITED": 429, "FORBIDDEN": 403, "NOT_FOUND": 404}


class _Item(NonCompletableGithubObject):
    """An item of any list, as its JSON. PyGithub's own classes lack the fields that GitHub added lately."""

    def _initAttributes(self) -> None:
        pass

    def _useAttributes(self, attributes: object) -> None:
        pass


class Client:
    """A job's connection to its repository. A paced one waits between writes.

    `repository` is PyGithub's object, and is for the modules of this package alone.
    """

    def __init__(self, job: Job, paced: bool = False) -> None:
        api = _connect(job, job.token)
        self._name = job.require_variable("GITHUB_REPOSITORY")
        self._requester = api.requester
        self._paced = paced
        self.repository = api.get_repo(self._name)
        self.writes = 0
        if job.app:
            self._status_repository = _connect(job, job.app.token).get_repo(self._name)
            self.status_login = job.app.slug + BOT_SUFFIX
        else:
            self._status_repository = self.repository
            self.status_login = WORKFLOW_LOGIN

    @property
    def remaining_requests(self) -> float:
        """Return how many more requests the last reply allowed."""
        remaining, _ = self._requester.rate_limiting
        return math.inf if remaining < 0 else remaining

    def count_write(self) -> None:
        """Count a write that is about to be made. A paced client first waits for its turn."""
        if self._paced and self.writes:
            time.sleep(WRITE_PAUSE)
        self.writes += 1

    def get(self, path: str, *absent: int) -> Any:
        """Return the JSON at a path beneath the repository, or None for one of the `absent` statuses."""
        return call_with_retries(
            f"read {printable(self._name + path)}",
            lambda: get_json(self._requester, self._name, path, *absent),
        )

    def get_all(self, purpose: str, path: str) -> list[Any]:
        """Return the JSON of every item of a paged list beneath the repository."""
        url = f"/repos/{self._name}{path}"
        return call_with_retries(
            purpose, lambda: [item.raw_data for item in PaginatedList(_Item, self._requester, url, None)]
        )

    def post(self, purpose: str, path: str) -> None:
        """Send a POST without a body to a path beneath the repository."""
        url = self.repository.url + path
        call_with_retries(purpose, lambda: self._requester.requestJsonAndCheck("POST", url))

    def query(self, purpose: str, query: str, **variables: object) -> dict[str, Any]:
        """Run a GraphQL query on the repository. Unlike PyGithub's own, it keeps a reply with a few errors."""
        owner, name = self._name.split("/")
        body = {"query": query, "variables": {"owner": owner, "name": name, **variables}}
        url = self._requester.graphql_url

        def attempt() -> dict[str, Any]:
            headers, reply = self._requester.requestJsonAndCheck("POST", url, input=body)
            data = reply.get("data") or {}
            if data.get("repository"):
                return dict(reply)
            errors = reply.get("errors") or [{}]
            status = STATUS_OF_GRAPHQL_ERROR.get(errors[0].get("type", ""), 502)
            raise github.GithubException(status, errors[0], headers)

        return call_with_retries(purpose, attempt)

    @property
    def default_branch(self) -> str:
        """Return the name of the default branch, as it is now."""
        return str(self.get("")["default_branch"])

    def list_required_checks(self, branch: str) -> list[str]:
        """Return the checks that must pass before a merge into a branch."""
        return read_rules(self.get, branch).checks

    def list_statuses(self, commit: str) -> list[CommitStatus]:
        """Return the statuses that gatebot itself posted on a commit, newest first."""
        url = f"/repos/{self._name}/commits/{commit}/statuses"  # PyGithub's own is a legacy route

        def attempt() -> list[CommitStatus]:
            statuses = PaginatedList(github.CommitStatus.CommitStatus, self._requester, url, None)
            return [
                CommitStatus(status.context, status.state, status.description or "", status.target_url or "")
                for status in statuses
                if status.creator and status.creator.login == self.status_login
            ]

        return call_with_retries(f"read the statuses of {commit[:12]}", attempt)

    def read_status_time(self, commit: str, context: str) -> str | None:
        """Return when gatebot last posted a status with this context, in ISO 8601, or None if it never has."""
        for status in self.get_all(f"read the statuses of {commit[:12]}", f"/commits/{commit}/statuses"):
            creator = status["creator"] or {}
            if status["context"] == context and creator.get("login") == self.status_login:
                return str(status["created_at"])
        return None

    def post_status(self, commit: str, status: CommitStatus) -> None:
        """Post a status, as the App if the job has one."""
        self.count_write()
        target = self._status_repository.get_commit(commit)
        call_with_retries(
            f"post the {status.context} status",
            lambda: target.create_status(status.state, status.url, status.description, status.context),
        )

    def post_blocking_statuses(self, commit: str, *statuses: CommitStatus) -> None:
        """Post statuses in order, even after one has failed: each of them helps to stop a merge."""
        with ExitStack() as stack:
            for status in reversed(statuses):
                stack.callback(self.post_status, commit, status)


def get_json(requester: Requester, repository: str, path: str, *absent: int) -> Any:
    """Request a path beneath the repository once. Return its JSON, or None for one of the `absent` statuses."""
    try:
        _, document = requester.requestJsonAndCheck("GET", f"/repos/{repository}{path}")
    except github.GithubException as error:
        if error.status in absent and not isinstance(error, github.RateLimitExceededException):
            return None
        raise
    return document


def _connect(job: Job, token: str) -> github.Github:
    return github.Github(
        base_url=job.require_variable("GITHUB_API_URL"),
        auth=github.Auth.Token(token) if token else None,
        per_page=100,
        lazy=True,
        retry=None,  # its own would repeat a POST blindly, and wait for a rate limit without end
        seconds_between_requests=None,
        seconds_between_writes=None,
    )
