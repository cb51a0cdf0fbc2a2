"""The freshness sweep: fail the status of each open pull request whose evidence has gone stale."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field

from gatebot.errors import GateError
from gatebot.github import freshness_comment
from gatebot.github.api import open_pulls
from gatebot.github.api.client import Client, PullRequest
from gatebot.github.api.retries import RateLimited
from gatebot.github.api.statuses import (
    GATE,
    RECORD,
    STALE,
    UNPROVEN,
    CommitStatus,
    Record,
    awaited_status,
    newest,
    stale_status,
)
from gatebot.github.bases import Bases, Finding
from gatebot.model.base import Reason
from gatebot.text import counted, first_few

# The token has 500 writes and 1,000 requests an hour, and the gate's own runs need some of both.
MAX_WRITES = 300
RESERVED_REQUESTS = 200
NOTHING = "No open pull request in scope has passing evidence on record."
WORST_FIRST = ("failure", "error", "success")


@dataclass
class Tally:
    """Pull requests by number."""

    fresh: list[int] = field(default_factory=list)
    stale: list[int] = field(default_factory=list)
    unproven: list[int] = field(default_factory=list)
    unrecorded: list[int] = field(default_factory=list)
    deferred_statuses: list[int] = field(default_factory=list)
    deferred_comments: list[int] = field(default_factory=list)

    def lines(self) -> list[str]:
        groups = {
            "Fresh": self.fresh,
            "Stale": self.stale,
            "Could not be checked": self.unproven,
            "Set to pending, with no verdict on record": self.unrecorded,
            "Status left for the next sweep by the token's limits": self.deferred_statuses,
            "Comment left for the next sweep by the token's limits": self.deferred_comments,
        }
        named = {
            title: first_few([f"#{n}" for n in numbers], 20) for title, numbers in groups.items() if numbers
        }
        return [f"{title}: {numbers}." for title, numbers in named.items()] or [NOTHING]


@dataclass
class _Subject:
    pull: PullRequest
    recorded: CommitStatus
    status: CommitStatus | None
    comment: str | None


class Sweep:
    def __init__(self, client: Client, bases: Bases, url: str) -> None:
        self._client, self._bases = client, bases
        self._limited = False
        self._url = url
        self._unrecorded: list[tuple[PullRequest, CommitStatus | None]] = []
        self.tally = Tally()
        self.problems: list[Reason] = []

    def run(self) -> None:
        # Records first, then bases: no record can then be newer than the base that it is held against.
        subjects = list(self._subjects())
        self._bases.fetch([(subject.pull, subject.recorded) for subject in subjects] + self._unrecorded)
        findings = [(subject, finding) for subject in subjects if (finding := self._check(subject))]
        findings.sort(key=lambda pair: WORST_FIRST.index(pair[1].status.state))
        # A status belongs to a commit, so where pull requests share a head the worst finding counts.
        worst: dict[str, tuple[_Subject, Finding]] = {}
        for subject, finding in findings:
            worst.setdefault(subject.pull.head, (subject, finding))
        # Only a status stops a merge, so those get the token's allowance first.
        for subject, finding in worst.values():
            self._keep_status(subject, finding)
        # Its check may be green all the same: from before it came into scope, or with its record lost.
        for pull, recorded in self._unrecorded:
            if self._bases.needs_evidence(pull):
                self.tally.unrecorded.append(pull.number)
                self._post(pull, recorded, awaited_status(self._url))
        for subject, finding in findings:
            self._keep_comment(subject, finding)
        if late := self.tally.deferred_statuses:
            self.problems.append(
                Reason(
                    code="sweep-deferred",
                    message=f"The token's limits left the status of {counted(len(late), 'pull request')} as it was.",
                    advice="Hold those back until the next sweep, which goes on from here.",
                    status="error",
                )
            )

    def _subjects(self) -> Iterator[_Subject]:
        for listed in list(open_pulls.open_pull_requests(self._client)):
            if listed is None:
                message = "GitHub could not give one of the open pull requests."
                self.problems.append(Reason(code="github-failed", message=message, status="error"))
                continue
            pull, statuses, comment = listed
            if statuses is None:
                with self._apart(pull, self.tally.deferred_statuses):
                    self._require_allowance(reserve=0)
                    statuses = self._client.statuses(pull.head)
            if statuses is None:
                continue
            recorded, status = newest(statuses, RECORD), newest(statuses, GATE)
            if recorded and Record.read(recorded):
                yield _Subject(pull, recorded, status, comment)
            elif not status or status.state == "success":
                self._unrecorded.append((pull, recorded))

    def _check(self, subject: _Subject) -> Finding | None:
        pull = subject.pull
        if self._bases.out_of_scope(pull):
            return None
        finding = self._bases.check(pull, subject.recorded)
        if subject.status == stale_status(subject.recorded):  # only a new verdict clears it
            finding = finding._replace(status=subject.status)
        kinds = {"success": self.tally.fresh, "failure": self.tally.stale, "error": self.tally.unproven}
        kinds[finding.status.state].append(pull.number)
        if finding.problem:
            self._report(pull, finding.problem)
        return finding

    def _keep_status(self, subject: _Subject, finding: Finding) -> None:
        pull, recorded, status = subject.pull, subject.recorded, finding.status
        marked = subject.status and subject.status.description.startswith((STALE, UNPROVEN))
        if status == subject.status or (status.state == "success" and not marked):
            return
        self._post(pull, recorded, status)

    def _post(self, pull: PullRequest, recorded: CommitStatus | None, status: CommitStatus) -> None:
        with self._apart(pull, self.tally.deferred_statuses):
            self._require_allowance(reserve=0)
            self._client.post_status(pull.head, status)
            # A verdict that landed since the listing may just have been covered up.
            while (latest := self._record(pull)) and latest != recorded:
                recorded, pull = latest, self._client.pull_request(pull.number)._replace(head=pull.head)
                self._client.post_status(pull.head, self._bases.check_now(pull, recorded).status)

    def _keep_comment(self, subject: _Subject, finding: Finding) -> None:
        pull, text = subject.pull, freshness_comment.render(finding)
        if subject.comment == f"{freshness_comment.MARKER}\n{text}":
            return
        with self._apart(pull, self.tally.deferred_comments):
            self._require_allowance(RESERVED_REQUESTS)
            if self._record(pull) == subject.recorded:
                self._client.keep_comment(pull.number, freshness_comment.MARKER, text, pull.head)

    def _record(self, pull: PullRequest) -> CommitStatus | None:
        return newest(self._client.statuses(pull.head), RECORD)

    def _require_allowance(self, reserve: int) -> None:
        if self._limited or self._client.writes >= MAX_WRITES or self._client.remaining <= reserve:
            raise _Deferred

    @contextmanager
    def _apart(self, pull: PullRequest, deferred: list[int]) -> Iterator[None]:
        """What goes wrong with one pull request does not stop the rest."""
        try:
            yield
        except (_Deferred, RateLimited) as limit:
            self._limited |= isinstance(limit, RateLimited)
            deferred.append(pull.number)
        except GateError as error:
            self._report(pull, Reason.of(error))

    def _report(self, pull: PullRequest, reason: Reason) -> None:
        message = f"Pull request #{pull.number}: {reason.message}"
        self.problems.append(reason.replace(message=message, status="error"))


class _Deferred(Exception):
    """Left for the next sweep."""
