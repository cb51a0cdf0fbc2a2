"""Posts a verdict on a pull request: the two commit statuses and the comment."""

from contextlib import suppress
from datetime import UTC, datetime

from gatebot.errors import GateError
from gatebot.freshness.evidence import compute_fingerprint
from gatebot.github.actions.checkout import open_temporary_checkout
from gatebot.github.actions.event import PullRequestEvent
from gatebot.github.actions.job import Job
from gatebot.github.api.client import Client
from gatebot.github.api.comments import write_comment
from gatebot.github.api.pull_requests import read_pull_request
from gatebot.github.api.statuses import (
    GATE,
    CommitStatus,
    EvidenceRecord,
    add_caveats,
    find_newest,
    make_evidence_status,
    make_gate_status,
    make_pending_evidence_status,
    make_stale_status,
    make_untrusted_status,
)
from gatebot.github.publishing.base_branches import BaseBranches, EvidenceCheck
from gatebot.github.publishing.freshness_comment import (
    EVIDENCE_REPLACED,
    FRESHNESS_MARKER,
    render_freshness_comment,
)
from gatebot.model.verdict import Verdict
from gatebot.policy.scope import PullRequest
from gatebot.policy.trust import is_trusted_base
from gatebot.report.wording import describe_caveats

VERDICT_MARKER = "<!-- gatebot:verdict -->"


def repeats_earlier_verdict(verdict: Verdict) -> bool:
    """Return whether a verdict only points to an earlier one, whose comment and statuses must stay."""
    return any(reason.code == "still-blocked" for reason in verdict.reasons)


class VerdictPoster:
    """Posts one verdict on the pull request of one event."""

    def __init__(self, job: Job, client: Client, event: PullRequestEvent, verdict: Verdict) -> None:
        self._job = job
        self._client = client
        self._event = event
        self._verdict = verdict

    def post_comment(self, text: str, *, even_out_of_scope: bool = False) -> None:
        """Write the verdict's comment. Out of scope, an earlier comment is edited but none is created."""
        head: str | None = self._event.commit
        if self._event.queue_base:
            # A pass there says only "no harm", and would replace the gain's evidence.
            if self._verdict.status == "pass":
                return
            head = self._verdict.head
        create = even_out_of_scope or self._verdict.coverage.skipped != "out-of-scope"
        if not write_comment(
            self._client, self._event.number, VERDICT_MARKER, text, head=head, create=create
        ):
            self._job.annotate("notice", "The pull request has a newer head, so its comment was left alone.")

    def post_statuses(self, run_url: str) -> None:
        """Post the statuses, and bring the freshness comment into line with them."""
        commit = self._event.commit
        evidence = make_evidence_status(self._verdict.status, _make_record(self._verdict), run_url)
        if self._event.queue_base:
            # That commit does not live long enough to go stale, but the queue waits for an App's status.
            if self._job.app:
                self._client.post_status(commit, make_gate_status(evidence))
        elif self._verdict.status == "pass":
            self._post_pass(evidence)
        else:
            self._client.post_blocking_statuses(commit, evidence, make_gate_status(evidence))
            self._write_freshness_comment(EVIDENCE_REPLACED, create=False)

    def _post_pass(self, evidence: CommitStatus) -> None:
        commit = self._event.commit
        earlier = self._client.list_statuses(commit)
        is_out_of_scope = self._verdict.coverage.skipped == "out-of-scope"
        if is_out_of_scope and not self._event.hardened and not find_newest(earlier, GATE):
            return
        if make_stale_status(evidence) in earlier:  # only this job was re-run
            self._job.warn("This evidence has been found stale. Re-run all jobs.")
            return
        # The App's status is all that a branch requires, and it would stay green through a change of base.
        if self._job.app and not is_trusted_base(self._client, self._read_pull().base_branch):
            pending = make_pending_evidence_status(evidence.url)
            self._client.post_blocking_statuses(commit, pending, make_untrusted_status(evidence.url))
            return

        # The evidence goes first: a push to the base is then seen either below, or by the sweep that it starts.
        self._client.post_status(commit, evidence)
        pull = self._read_pull()
        if pull.head != commit:
            return
        check = self._check_evidence(pull, evidence)
        self._client.post_status(commit, add_caveats(check.status, describe_caveats(self._verdict)))
        if check.status.state == "success":
            self._write_freshness_comment(EVIDENCE_REPLACED, create=False)
        else:
            self._job.warn(check.status.description)
            self._write_freshness_comment(render_freshness_comment(check), create=True)

    def _check_evidence(self, pull: PullRequest, evidence: CommitStatus) -> EvidenceCheck:
        """Check a pass's own evidence: the base may have moved, and this job may be a re-run from weeks later."""
        fresh = EvidenceCheck(make_gate_status(evidence))
        if EvidenceRecord.parse(evidence) is None:
            return fresh
        valid_until = self._verdict.valid_until
        with open_temporary_checkout(self._job) as checkout:
            with suppress(GateError):  # the full check meets it again, and explains it
                has_same_base = checkout.read_branch_tip(pull.base_branch) == self._verdict.base
                if has_same_base and valid_until and datetime.now(UTC) < valid_until:
                    return fresh
            return BaseBranches(self._client, checkout).fetch_and_check(pull, evidence)

    def _read_pull(self) -> PullRequest:
        return read_pull_request(self._client, self._event.number)

    def _write_freshness_comment(self, text: str, *, create: bool) -> None:
        event = self._event
        write_comment(self._client, event.number, FRESHNESS_MARKER, text, head=event.commit, create=create)


def _make_record(verdict: Verdict) -> EvidenceRecord | None:
    if verdict.status == "pass" and verdict.base and verdict.created_at:
        return EvidenceRecord(verdict.base, verdict.created_at, compute_fingerprint(verdict))
    return None
