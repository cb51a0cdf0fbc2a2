"""GitHub's API, through PyGithub, with retries that are safe for writes and that end."""

import math
import time
from contextlib import ExitStack
from typing import Any, NamedTuple, Self

import github
import github.CommitStatus
import github.PullRequest
from github.PaginatedList import PaginatedList
from github.Requester import Requester

from gatebot.github.actions.job import Job
from gatebot.github.api.retries import retried
from gatebot.github.api.statuses import CommitStatus
from gatebot.text import printable

IDENTITY = "github-actions[bot]"  # the author of whatever a workflow's own token writes
WRITE_PAUSE = 1  # seconds between the writes of a sweep: GitHub allows 80 a minute


class PullRequest(NamedTuple):
    number: int
    author: str
    branch: str
    head: str
    base_branch: str
    fork: bool = False

    @classmethod
    def of(cls, pull: github.PullRequest.PullRequest) -> Self:
        author = pull.user.login if pull.user else ""  # a deleted account
        fork = not pull.head.repo or pull.head.repo.full_name != pull.base.repo.full_name
        return cls(pull.number, author, pull.head.ref, pull.head.sha, pull.base.ref, fork)


class Client:
    def __init__(self, job: Job, paced: bool = False) -> None:
        api = _connect(job, job.token)
        self._name, self._paced, self._requester = job.variable("GITHUB_REPOSITORY"), paced, api.requester
        self.repository = api.get_repo(self._name)
        self._poster = _connect(job, job.app.token).get_repo(self._name) if job.app else self.repository
        self.status_identity = f"{job.app.slug}[bot]" if job.app else IDENTITY
        self.writes = 0

    @property
    def remaining(self) -> float:
        """How many more requests the last reply allowed."""
        remaining, _ = self._requester.rate_limiting
        return math.inf if remaining < 0 else remaining

    def pull_request(self, number: int) -> PullRequest:
        return retried(f"read pull request #{number}", lambda: self._pull_request(number))

    def open_pull_requests(self) -> list[PullRequest]:
        return retried(
            "list the open pull requests",
            lambda: [PullRequest.of(pull) for pull in self.repository.get_pulls(state="open")],
        )

    def get(self, path: str, *absent: int) -> Any:
        """For what PyGithub has no call."""
        return retried(
            f"read {printable(self._name + path)}",
            lambda: get_json(self._requester, self._name, path, *absent),
        )

    def can_write(self, login: str) -> bool:
        def attempt() -> bool:
            try:
                return self.repository.get_collaborator_permission(login) in ("admin", "write")
            except github.UnknownObjectException:
                return False

        return retried(f"read the permission of {printable(login)}", attempt)

    def query(self, purpose: str, query: str, **variables: object) -> dict[str, Any]:
        """A GraphQL query on the repository. Unlike PyGithub's own, it keeps a reply with a few errors."""
        owner, name = self._name.split("/")
        body = {"query": query, "variables": {"owner": owner, "name": name, **variables}}

        def attempt() -> dict[str, Any]:
            headers, reply = self._requester.requestJsonAndCheck(
                "POST", self._requester.graphql_url, input=body
            )
            if not (reply.get("data") or {}).get("repository"):  # GraphQL says so with a 200
                error = (reply.get("errors") or [{}])[0]
                status = {"RATE_LIMITED": 429, "FORBIDDEN": 403, "NOT_FOUND": 404}.get(error.get("type"), 502)
                raise github.GithubException(status, error, headers)
            return dict(reply)

        return retried(purpose, attempt)

    def statuses(self, commit: str) -> list[CommitStatus]:
        """Those that the gate's own identity made, newest first."""
        url = f"/repos/{self._name}/commits/{commit}/statuses"  # PyGithub's own is a legacy route
        return retried(
            f"read the statuses of {commit[:12]}",
            lambda: [
                CommitStatus(each.context, each.state, each.description or "", each.target_url or "")
                for each in PaginatedList(github.CommitStatus.CommitStatus, self._requester, url, None)
                if each.creator and each.creator.login == self.status_identity
            ],
        )

    def post_status(self, commit: str, status: CommitStatus) -> None:
        self._count_write()
        target = self._poster.get_commit(commit)
        retried(
            f"post the {status.context} status",
            lambda: target.create_status(status.state, status.url, status.description, status.context),
        )

    def post_against(self, commit: str, *statuses: CommitStatus) -> None:
        """Statuses that each help to stop a merge, so each is tried whatever became of the last."""
        with ExitStack() as each:
            for status in reversed(statuses):
                each.callback(self.post_status, commit, status)

    def keep_comment(
        self, number: int, marker: str, text: str, head: str | None, create: bool = True
    ) -> bool:
        """Write the one comment that starts with `marker`. False if the pull request has left `head`."""
        body = f"{marker}\n{text}"

        # A retry looks again first: a POST that was answered with 502 may still have landed.
        def attempt() -> bool:
            issue = self.repository.get_issue(number)
            ours = (c for c in issue.get_comments() if c.user and c.user.login == IDENTITY)
            comment = next((c for c in ours if c.body.startswith(marker)), None)
            if (comment and comment.body == body) or not (comment or create):
                return True
            if head and self._pull_request(number).head != head:
                return False
            self._count_write()
            if comment is None:
                issue.create_comment(body)
            else:
                comment.edit(body)
            return True

        return retried(f"comment on pull request #{number}", attempt)

    def _count_write(self) -> None:
        if self._paced and self.writes:
            time.sleep(WRITE_PAUSE)
        self.writes += 1

    def _pull_request(self, number: int) -> PullRequest:
        return PullRequest.of(self.repository.get_pull(number))


def get_json(requester: Requester, repository: str, path: str, *absent: int) -> Any:
    """One try at a path beneath the repository. None if the answer has one of the `absent` statuses."""
    try:
        return requester.requestJsonAndCheck("GET", f"/repos/{repository}{path}")[1]
    except github.GithubException as error:
        if error.status in absent and not isinstance(error, github.RateLimitExceededException):
            return None
        raise


def login_of(actor: dict[str, str] | None) -> str:
    """As the REST API and `scope.authors` spell it. GraphQL leaves a bot's suffix off."""
    if not actor:  # a deleted account
        return ""
    return actor["login"].removesuffix("[bot]") + ("[bot]" if actor["__typename"] == "Bot" else "")


def _connect(job: Job, token: str) -> github.Github:
    return github.Github(
        base_url=job.variable("GITHUB_API_URL"),
        auth=github.Auth.Token(token) if token else None,
        per_page=100,
        lazy=True,
        retry=None,  # its own would repeat a POST blindly, and wait for a rate limit without end
        seconds_between_requests=None,
        seconds_between_writes=None,
    )
