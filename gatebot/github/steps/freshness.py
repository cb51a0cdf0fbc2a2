"""The freshness step: sweep the open pull requests, and fail the status of each whose evidence is stale."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import asdict, dataclass, field
from typing import NamedTuple

from gatebot.errors import GateError
from gatebot.github.actions.checkout import open_temporary_checkout
from gatebot.github.actions.job import Job
from gatebot.github.api.client import Client
from gatebot.github.api.comments import mark_text, write_comment
from gatebot.github.api.open_pulls import ListedPull, list_open_pulls
from gatebot.github.api.pull_requests import read_pull_request
from gatebot.github.api.retries import RateLimited
from gatebot.github.api.statuses import (
    EVIDENCE,
    GATE,
    CommitStatus,
    EvidenceRecord,
    add_caveats,
    find_caveats,
    find_newest,
    is_freshness_status,
    make_no_verdict_status,
    make_stale_status,
)
from gatebot.github.publishing.base_branches import BaseBranches, EvidenceCheck
from gatebot.github.publishing.freshness_comment import FRESHNESS_MARKER, render_freshness_comment
from gatebot.github.publishing.relaying import may_lack_verdict, relay_unposted_verdict
from gatebot.github.steps import StepResult
from gatebot.model.base import Reason
from gatebot.policy.scope import PullRequest
from gatebot.report.escaping import escape_prose
from gatebot.text import counted, first_few

# The token has 500 writes and 1,000 requests an hour, and the gate's own runs need some of both.
MAX_WRITES = 300
RESERVED_REQUESTS = 200
MAX_NAMED_PULLS = 20
WORST_FIRST = ("failure", "error", "success")


def sweep_pull_requests(job: Job) -> StepResult:
    """Check each open pull request's last pass, and update its status and its freshness comment."""
    client = Client(job, paced=True)
    with open_temporary_checkout(job) as checkout:
        sweep = Sweep(job, client, BaseBranches(client, checkout))
        sweep.run()
    lines = sweep.summary.format_lines()
    reason_lines = [escape_prose(f"{reason.message} {reason.advice}") for reason in sweep.reasons]
    job.add_summary("\n\n".join(["### gatebot: freshness", *lines, *reason_lines]))
    return StepResult("\n".join(lines), asdict(sweep.summary), sweep.reasons)


@dataclass
class SweepSummary:
    """The numbers of the pull requests, by what became of them. These are the fields of --json."""

    fresh: list[int] = field(default_factory=list)
    stale: list[int] = field(default_factory=list)
    unproven: list[int] = field(default_factory=list)
    unrecorded: list[int] = field(default_factory=list)
    relayed: list[int] = field(default_factory=list)
    deferred_statuses: list[int] = field(default_factory=list)
    deferred_comments: list[int] = field(default_factory=list)

    def format_lines(self) -> list[str]:
        """Return one line for each group that has a pull request."""
        groups = {
            "Fresh": self.fresh,
            "Stale": self.stale,
            "Could not be checked": self.unproven,
            "Set to pending, with no verdict on record": self.unrecorded,
            "Verdict posted for a run that could not post it": self.relayed,
            "Status left for the next sweep by the token's limits": self.deferred_statuses,
            "Comment left for the next sweep by the token's limits": self.deferred_comments,
        }
        lines = []
        for title, numbers in groups.items():
            if numbers:
                names = [f"#{number}" for number in numbers]
                lines.append(f"{title}: {first_few(names, MAX_NAMED_PULLS)}.")
        return lines or ["No open pull request in scope has passing evidence on record."]


class _PassedPull(NamedTuple):
    """A pull request that has a pass on record, with its gate status and freshness comment."""

    pull: PullRequest
    evidence: CommitStatus
    gate: CommitStatus | None
    comment: str | None


class _UnrecordedPull(NamedTuple):
    """A pull request with no pass on record, whose gate status does not stop a merge."""

    pull: PullRequest
    evidence: CommitStatus | None


class _AllowanceSpent(Exception):
    """The token's limits leave this work for the next sweep."""


class Sweep:
    """One pass over the open pull requests. `run` fills in `summary` and `reasons`."""

    def __init__(self, job: Job, client: Client, bases: BaseBranches) -> None:
        self._job = job
        self._client = client
        self._bases = bases
        self._awaiting_verdict: list[PullRequest] = []
        self._is_rate_limited = False
        self.summary = SweepSummary()
        self.reasons: list[Reason] = []

    def run(self) -> None:
        """Check every pull request, then write the statuses, then the comments."""
        # Records first, then bases: no record can then be newer than the base that it is compared with.
        passed, unrecorded = self._list_pulls()
        self._bases.fetch([(entry.pull, entry.evidence) for entry in passed] + list(unrecorded))
        checks = self._check_pulls(passed)
        # Only a status stops a merge, so those get the token's allowance first.
        self._update_statuses(checks)
        self._mark_unrecorded(unrecorded)
        for entry, check in checks:
            self._update_comment(entry, check)
        self._relay_verdicts()
        if self.summary.deferred_statuses:
            self.reasons.append(_explain_deferral(len(self.summary.deferred_statuses)))

    def _list_pulls(self) -> tuple[list[_PassedPull], list[_UnrecordedPull]]:
        passed = []
        unrecorded = []
        for listed in list_open_pulls(self._client, FRESHNESS_MARKER):
            if listed is None:
                message = "GitHub could not give one of the open pull requests."
                self.reasons.append(Reason(code="github-failed", message=message, status="error"))
                continue
            statuses = self._read_statuses(listed)
            if statuses is None:
                continue
            if may_lack_verdict(listed.pull, statuses):
                self._awaiting_verdict.append(listed.pull)
            evidence = find_newest(statuses, EVIDENCE)
            gate = find_newest(statuses, GATE)
            if evidence and EvidenceRecord.parse(evidence):
                passed.append(_PassedPull(listed.pull, evidence, gate, listed.comment))
            elif gate is None or gate.state == "success":
                unrecorded.append(_UnrecordedPull(listed.pull, evidence))
        return passed, unrecorded

    def _read_statuses(self, listed: ListedPull) -> list[CommitStatus] | None:
        """Return gatebot's statuses, asking for them if the listing cannot tell, or None if that fails."""
        statuses = listed.statuses
        if statuses is None:
            with self._isolate_errors(listed.pull, self.summary.deferred_statuses):
                self._require_allowance()
                statuses = self._client.list_statuses(listed.pull.head)
        return statuses

    def _check_pulls(self, passed: list[_PassedPull]) -> list[tuple[_PassedPull, EvidenceCheck]]:
        """Check the evidence of those that are not known to be out of scope, and return the worst first."""
        groups = {
            "success": self.summary.fresh,
            "failure": self.summary.stale,
            "error": self.summary.unproven,
        }
        checks = []
        for entry in passed:
            if self._bases.is_in_scope(entry.pull) is False:
                continue
            check = self._bases.check_evidence(entry.pull, entry.evidence)
            stale = make_stale_status(entry.evidence)
            if entry.gate == stale:  # only a new verdict clears it
                check = check._replace(status=stale)
            groups[check.status.state].append(entry.pull.number)
            if check.unproven:
                self._add_reason(entry.pull, check.unproven)
            checks.append((entry, check))
        return sorted(checks, key=lambda pair: WORST_FIRST.index(pair[1].status.state))

    def _update_statuses(self, checks: list[tuple[_PassedPull, EvidenceCheck]]) -> None:
        # A status belongs to a commit, so where pull requests share a head the first and worst check counts.
        seen_heads = set()
        for entry, check in checks:
            if entry.pull.head in seen_heads:
                continue
            seen_heads.add(entry.pull.head)
            if _needs_posting(check.status, entry.gate):
                self._post_status(entry.pull, entry.evidence, check.status)

    def _mark_unrecorded(self, unrecorded: list[_UnrecordedPull]) -> None:
        """Set those in scope to pending. A check may be green from before that, or with its record lost."""
        for pull, evidence in unrecorded:
            if self._bases.is_in_scope(pull):
                self.summary.unrecorded.append(pull.number)
                self._post_status(pull, evidence, make_no_verdict_status(self._job.run_url))

    def _post_status(self, pull: PullRequest, evidence: CommitStatus | None, status: CommitStatus) -> None:
        """Post a gate status that was worked out from `evidence`, and correct it if that has been replaced."""
        with self._isolate_errors(pull, self.summary.deferred_statuses):
            self._require_allowance()
            self._post_with_caveats(pull, status)
            # A verdict that landed since the listing may just have been covered up.
            while (latest := self._read_evidence(pull)) and latest != evidence:
                evidence = latest
                current = read_pull_request(self._client, pull.number)._replace(head=pull.head)
                check = self._bases.fetch_and_check(current, evidence)
                self._post_with_caveats(pull, check.status)

    def _post_with_caveats(self, pull: PullRequest, status: CommitStatus) -> None:
        """Post a gate status. A pass gets its caveats back from the earlier statuses, as the record has none."""
        if status.state == "success":
            status = add_caveats(status, find_caveats(self._client.list_statuses(pull.head)))
        self._client.post_status(pull.head, status)

    def _update_comment(self, entry: _PassedPull, check: EvidenceCheck) -> None:
        pull = entry.pull
        text = render_freshness_comment(check)
        if entry.comment == mark_text(FRESHNESS_MARKER, text):
            return
        with self._isolate_errors(pull, self.summary.deferred_comments):
            self._require_allowance(keep_requests=RESERVED_REQUESTS)
            if self._read_evidence(pull) == entry.evidence:
                write_comment(self._client, pull.number, FRESHNESS_MARKER, text, head=pull.head)

    def _relay_verdicts(self) -> None:
        """Post the verdicts that no job could. Nothing merges for lack of one, so a failure only warns."""
        for pull in reversed(self._awaiting_verdict):  # the newest first, in case the allowance runs out
            try:
                self._require_allowance(keep_requests=RESERVED_REQUESTS)
                if relay_unposted_verdict(self._job, self._client, pull):
                    self.summary.relayed.append(pull.number)
            except (_AllowanceSpent, RateLimited):
                return
            except GateError as error:
                self._job.warn(
                    f"Pull request #{pull.number} may have a verdict that is not posted. {error.message} "
                    "Check that this job has `actions: read`."
                )

    def _read_evidence(self, pull: PullRequest) -> CommitStatus | None:
        return find_newest(self._client.list_statuses(pull.head), EVIDENCE)

    def _require_allowance(self, keep_requests: int = 0) -> None:
        if self._is_rate_limited or self._client.writes >= MAX_WRITES:
            raise _AllowanceSpent
        if self._client.remaining_requests <= keep_requests:
            raise _AllowanceSpent

    @contextmanager
    def _isolate_errors(self, pull: PullRequest, deferred: list[int]) -> Iterator[None]:
        """Keep what goes wrong with one pull request from stopping the rest. A limit adds it to `deferred`."""
        try:
            yield
        except _AllowanceSpent:
            deferred.append(pull.number)
        except RateLimited:
            self._is_rate_limited = True
            deferred.append(pull.number)
        except GateError as error:
            self._add_reason(pull, Reason.of(error))

    def _add_reason(self, pull: PullRequest, cause: Reason) -> None:
        message = f"Pull request #{pull.number}: {cause.message}"
        self.reasons.append(Reason(code=cause.code, message=message, advice=cause.advice, status="error"))


def _needs_posting(wanted: CommitStatus, current: CommitStatus | None) -> bool:
    """Return whether to replace the gate status. A sweep posts success only over a freshness check's status."""
    if wanted == current:
        return False
    if wanted.state != "success":
        return True
    return current is not None and is_freshness_status(current)


def _explain_deferral(count: int) -> Reason:
    return Reason(
        code="sweep-deferred",
        message=f"The token's limits left the status of {counted(count, 'pull request')} as it was.",
        advice="Hold those back until the next sweep, which goes on from here.",
        status="error",
    )
