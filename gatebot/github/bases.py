"""The base branches as they are now, and whether a pull request's evidence still holds against its own."""

from collections.abc import Sequence
from contextlib import suppress
from datetime import UTC, datetime
from typing import NamedTuple

from gatebot.errors import GateError
from gatebot.freshness.check import Current, Evidence, check_freshness
from gatebot.freshness.lifetime import RENEW
from gatebot.github.actions.checkout import Checkout
from gatebot.github.api.client import Client, PullRequest
from gatebot.github.api.statuses import CommitStatus, Record, stale_status, unproven_status, verdict_status
from gatebot.github.trust import exports_cases, require_trusted
from gatebot.model.base import Reason
from gatebot.model.config import Config
from gatebot.model.freshness import FreshnessReport
from gatebot.plan.inspection import load_base_policy
from gatebot.plan.scope import demand_of

OTHER_BASE = Reason(
    code="base-changed", message="The run's base is not in the history of the base branch.", advice=RENEW
)


class Finding(NamedTuple):
    status: CommitStatus  # what the `gatebot` status should be
    report: FreshnessReport | None = None
    problem: Reason | None = None  # why nothing could be proven


class _Base(NamedTuple):
    config: Config | None
    current: Current


class Bases:
    def __init__(self, client: Client, checkout: Checkout) -> None:
        self._client, self._checkout = client, checkout
        self._bases: dict[str, _Base | GateError] = {}
        self._fetched: set[tuple[str, str]] = set()

    def fetch(self, subjects: Sequence[tuple[PullRequest, CommitStatus | None]]) -> None:
        """Get what `check` needs for all of them at once. If that fails, it fetches for each alone."""
        for branch in sorted({pull.base_branch for pull, _ in subjects}):
            try:
                self._bases[branch] = self._open(branch)
            except GateError as error:
                self._bases[branch] = error
        records = ((Record.read(status), pull) for pull, status in subjects if status)
        pairs = {(record.base, pull.head) for record, pull in records if record}
        if pairs:
            with suppress(GateError):
                self._checkout.fetch_history(*pairs)
                self._fetched |= pairs

    def out_of_scope(self, pull: PullRequest) -> bool:
        base = self._bases[pull.base_branch]
        if isinstance(base, GateError) or not base.config:
            return False
        return demand_of(base.config.scope, pull.branch, pull.author) is None

    def needs_evidence(self, pull: PullRequest) -> bool:
        base = self._bases[pull.base_branch]
        return not isinstance(base, GateError) and base.config is not None and not self.out_of_scope(pull)

    def check(self, pull: PullRequest, recorded: CommitStatus) -> Finding:
        record, base = Record.read(recorded), self._bases[pull.base_branch]
        if record is None:
            return Finding(verdict_status(recorded))
        try:
            if isinstance(base, GateError):
                raise base
            if (record.base, pull.head) not in self._fetched:
                self._checkout.fetch_history((record.base, pull.head))
            evidence = Evidence.of_record(record.base, pull.head, record.created_at, record.fingerprint)
            # Not the time at which the sweep began: a verdict that has landed since would lie in the future.
            report = check_freshness(base.current, evidence, datetime.now(UTC))
            if not self._checkout.descends(base.current.commit, record.base):
                report = report.replace(status="blocked", reasons=[OTHER_BASE])
        except GateError as error:
            return Finding(unproven_status(recorded), problem=Reason.of(error))
        if report.status == "pass":
            return Finding(verdict_status(recorded), report)
        if all(reason.code == "unproven" for reason in report.reasons):  # an outage should cost no new run
            return Finding(unproven_status(recorded), report, report.reasons[0])
        return Finding(stale_status(recorded), report)

    def check_now(self, pull: PullRequest, recorded: CommitStatus) -> Finding:
        """For a record that may be newer than the last `fetch`."""
        self.fetch([(pull, recorded)])
        return self.check(pull, recorded)

    def _open(self, branch: str) -> _Base:
        commit = self._checkout.fetch_tip(f"refs/heads/{branch}")
        policy = load_base_policy(self._checkout.repository, commit)
        config = policy.config if policy else None
        if config and exports_cases(config):
            require_trusted(
                self._client, branch, "its export command is not run in a job that can write statuses"
            )
        return _Base(config, Current(self._checkout.repository, commit))
