"""Checks whether a pull request's evidence is still valid against its base branch as that is now."""

from collections.abc import Sequence
from contextlib import suppress
from datetime import UTC, datetime
from typing import NamedTuple

from gatebot.errors import GateError
from gatebot.freshness.check import check_freshness, reject_for_other_base
from gatebot.freshness.commit_state import CommitState
from gatebot.freshness.evidence import Evidence
from gatebot.github.actions.checkout import JobCheckout
from gatebot.github.api.client import Client
from gatebot.github.api.statuses import (
    CommitStatus,
    EvidenceRecord,
    make_gate_status,
    make_stale_status,
    make_unproven_status,
)
from gatebot.model.base import Reason
from gatebot.model.config import Config
from gatebot.model.freshness import FreshnessReport
from gatebot.plan.inspection import load_base_policy
from gatebot.policy.scope import PullRequest, find_commit_demand
from gatebot.policy.trust import exports_cases, require_trusted_base


class EvidenceCheck(NamedTuple):
    """The outcome of checking one pull request's evidence."""

    status: CommitStatus  # what the gate status should be
    report: FreshnessReport | None = None
    unproven: Reason | None = None  # why nothing could be proven


class _BaseBranch(NamedTuple):
    config: Config | None
    current: CommitState


class BaseBranches:
    """The base branches of some pull requests. Call `fetch` before asking about one of them."""

    def __init__(self, client: Client, checkout: JobCheckout) -> None:
        self._client = client
        self._checkout = checkout
        self._branches: dict[str, _BaseBranch | GateError] = {}
        self._fetched_pairs: set[tuple[str, str]] = set()

    def fetch(self, pulls: Sequence[tuple[PullRequest, CommitStatus | None]]) -> None:
        """Fetch at once what is needed to check these pull requests, each given with its evidence status."""
        for branch in sorted({pull.base_branch for pull, _ in pulls}):
            try:
                self._branches[branch] = self._fetch_branch(branch)
            except GateError as error:
                self._branches[branch] = error
        pairs = set()
        for pull, evidence in pulls:
            record = EvidenceRecord.parse(evidence) if evidence else None
            if record:
                pairs.add((record.base, pull.head))
        if pairs:
            with suppress(GateError):  # `check_evidence` then fetches for each alone
                self._checkout.fetch_history(*pairs)
                self._fetched_pairs |= pairs

    def is_in_scope(self, pull: PullRequest) -> bool | None:
        """Return whether the base demands anything of a pull request, or None if it has no usable configuration."""
        base = self._branches[pull.base_branch]
        if isinstance(base, GateError) or base.config is None:
            return None
        return find_commit_demand(base.config, [pull]) is not None

    def check_evidence(self, pull: PullRequest, evidence: CommitStatus) -> EvidenceCheck:
        """Return whether the evidence is fresh, stale or unproven."""
        record = EvidenceRecord.parse(evidence)
        if record is None:
            return EvidenceCheck(make_gate_status(evidence))
        try:
            report = self._check_record(pull, record)
        except GateError as error:
            return EvidenceCheck(make_unproven_status(evidence), unproven=Reason.of(error))
        if report.status == "pass":
            return EvidenceCheck(make_gate_status(evidence), report)
        if all(reason.code == "unproven" for reason in report.reasons):  # an outage should cost no new run
            return EvidenceCheck(make_unproven_status(evidence), report, unproven=report.reasons[0])
        return EvidenceCheck(make_stale_status(evidence), report)

    def fetch_and_check(self, pull: PullRequest, evidence: CommitStatus) -> EvidenceCheck:
        """Check evidence that may be newer than the last `fetch`."""
        self.fetch([(pull, evidence)])
        return self.check_evidence(pull, evidence)

    def _fetch_branch(self, branch: str) -> _BaseBranch:
        commit = self._checkout.fetch_branch(branch)
        policy = load_base_policy(self._checkout.repository, commit)
        config = policy.config if policy else None
        if config and exports_cases(config):
            require_trusted_base(
                self._client, branch, "its export command is not run in a job that can write statuses"
            )
        return _BaseBranch(config, CommitState(self._checkout.repository, commit))

    def _check_record(self, pull: PullRequest, record: EvidenceRecord) -> FreshnessReport:
        base = self._branches[pull.base_branch]
        if isinstance(base, GateError):
            raise base
        if (record.base, pull.head) not in self._fetched_pairs:
            self._checkout.fetch_history((record.base, pull.head))
        evidence = Evidence.from_status(record.base, pull.head, record.created_at, record.fingerprint)
        # Not the time at which the sweep began: a verdict that has landed since would lie in the future.
        report = check_freshness(base.current, evidence, datetime.now(UTC))
        if not self._checkout.is_ancestor(record.base, base.current.commit):
            return reject_for_other_base(report)
        return report
