"""plan.json: the frozen description of a run."""

import heapq
import secrets
from collections.abc import Sequence
from datetime import UTC, datetime, timedelta
from typing import Literal, Self

from pydantic import AwareDatetime, Field, model_validator

from gatebot.model.anchor import Anchor
from gatebot.model.artifacts import ArtifactReport
from gatebot.model.base import Digest, Model, ObjectId, Reason, parse_duration
from gatebot.model.changed_tests import ChangedTests
from gatebot.model.config import Config, Freshness
from gatebot.model.confirmation import Confirm
from gatebot.model.ledger import Recalled
from gatebot.model.protection import Protection, Waiver
from gatebot.model.rule_version import RuleVersion
from gatebot.model.sealed import PlannedSeal
from gatebot.model.suite import Suite
from gatebot.model.tool_change import ToolChange
from gatebot.model.verdict import Skipped

# What is asked of a pull request: its goals as configured, no harm, or only to leave the exam alone.
# A release is a trusted head that must do no harm, by its own exam.
Demand = Literal["improve", "hold", "protect", "release"]
MAX_SEED = 2**31 - 1

Population = dict[str, Digest]


def new_seed() -> int:
    return secrets.randbelow(MAX_SEED + 1)


def deal_into_shards(ids: list[str], most: int, clusters: Sequence[list[str]] = ()) -> list[list[str]]:
    """Deal the ids out in turn, so that a run of slow cases is spread. No ids make one empty shard.

    Each of the `clusters` stays whole: the largest go first, each to the shard that has the fewest cases.
    """
    clustered = {case for cluster in clusters for case in cluster}
    units = sorted(clusters, key=len, reverse=True) + [[case] for case in ids if case not in clustered]
    shards: list[list[str]] = [[] for _ in range(max(1, min(most, len(units))))]
    sizes = [(0, number) for number in range(len(shards))]
    for unit in units:
        size, number = sizes[0]
        shards[number] += unit
        heapq.heapreplace(sizes, (size + len(unit), number))
    return shards


class Bands(Model):
    """What the band rule takes from a suite's calibration."""

    population: Digest | None
    widths: dict[str, float] = Field(description="Each metric's half-width.")


class Plan(Model):
    schema_: Literal["gatebot/plan/1"] = Field(default="gatebot/plan/1", alias="schema")
    created_at: AwareDatetime
    base: ObjectId
    head: ObjectId
    tree: ObjectId | None = Field(default=None, description="The merge result; null if there is none.")
    seed: int = Field(ge=0, le=MAX_SEED)
    rule: RuleVersion = Field(default=1, description="The version of the rule that judges this run.")
    demand: Demand = "improve"
    target: str | None = Field(default=None, description="The SUITE/METRIC that the head commit bets on.")
    config: Config | None = Field(default=None, description="The base's configuration.")
    exam: Digest | None = Field(default=None, description="The digest of the base's protected files.")
    protected: Protection | None = None
    waiver: Waiver | None = None
    artifacts: ArtifactReport | None = None
    deadline: AwareDatetime | None = Field(
        default=None, description="The earliest `valid_until` in a new or changed artifact."
    )
    exam_restored: bool = Field(
        default=False, description="The candidate's tree has the base's exam in place of an approved change."
    )
    tests: ChangedTests | None = Field(
        default=None, description="The tests that the pull request adds, or changes with approval."
    )
    tool_changes: list[ToolChange] = Field(
        default=[], description="Where the arms' dependencies differ in a tool that does the measuring."
    )
    populations: dict[str, Population] = Field(
        default={}, description="For each suite with a cases file, the digest of each case by id."
    )
    clusters: dict[str, list[list[str]]] = Field(
        default={}, description="For each suite with `cluster`, the ids of the cases that share a shard."
    )
    holdouts: dict[str, Digest] = Field(
        default={}, description="For each suite with a split, one digest of all the cases that it holds out."
    )
    sealed: dict[str, PlannedSeal] = Field(
        default={}, description="For each suite whose holdout is a sealed file in the repository."
    )
    snapshots: dict[str, Digest] = Field(default={}, description="The digest of each replica's snapshot.")
    mounts: Digest | None = Field(
        default=None,
        description="Of the folders in `sandbox.mounts`. Null if they were not seen, as in a workflow.",
    )
    holds_on_holdout: bool = Field(
        default=False, description="It need only do no harm, and must show that on each holdout too."
    )
    bands: dict[str, Bands] = Field(default={}, description="For each suite under the band rule.")
    anchors: list[Anchor] = Field(
        default=[], description="The earlier commits against which metrics must also hold."
    )
    parent: ObjectId | None = Field(
        default=None,
        description="Only for `gatebot try`: the head's first parent, which runs in the base's place.",
    )
    recalled: Recalled | None = Field(
        default=None, description="The ledger's measurements of this same tree."
    )
    reasons: list[Reason] = Field(default=[], description="What stopped the pull request before any run.")
    skipped: Skipped | None = Field(default=None, description="Why there is nothing to run, if so.")

    @model_validator(mode="after")
    def _require_complete(self) -> Self:
        """Refuse a plan that was edited into asking for nothing, which would read as a pass."""
        if (self.skipped == "stopped") != bool(self.reasons):
            raise ValueError("a plan has reasons exactly when it was stopped")
        if not self.skipped and not (self.tree and self.config and self.config.suites):
            raise ValueError("a plan that is not skipped needs a tree and a suite")
        for name, suite in self.suites().items():
            if suite.has_cases() and not self.populations.get(name):
                raise ValueError(f"the suite {name} has no population")
            if suite.replica and suite.replica not in self.snapshots:
                raise ValueError(f"the suite {name} has no snapshot")
            if suite.holdout and suite.holdout.key_env and name not in self.sealed:
                raise ValueError(f"the suite {name} has no sealed file")
            widths = self.bands[name].widths if name in self.bands else {}
            if suite.rule == "band" and not self.skipped and widths.keys() != suite.metrics.keys():
                raise ValueError(f"the suite {name} lacks a band")
        return self

    def exam_commit(self) -> str:
        """Return the commit that the configuration and the exam come from."""
        return self.head if self.demand == "release" else self.base

    def valid_until(self, start: datetime | None = None) -> datetime:
        """Return when a pass expires. It counts from the plan, so that judging old results does not renew them."""
        freshness = self.config.freshness if self.config else Freshness()
        aged = (start or self.created_at) + timedelta(seconds=parse_duration(freshness.max_age))
        return min(aged, self.deadline or aged).astimezone(UTC)

    def suites(self) -> dict[str, Suite]:
        """Return the suites to run. If only the exam changed, they are those whose tests may have changed."""
        if not self.config or self.recalled:
            return {}
        if self.skipped == "exam-only":
            return {
                name: suite for name, suite in self.config.suites.items() if self.find_changed_tests(name)
            }
        return {} if self.skipped else self.config.suites

    def find_changed_tests(self, suite: str) -> ChangedTests | None:
        """Return the pull request's own tests, if this suite is to run with them."""
        return self.tests if self.tests and suite in self.tests.suites else None

    def confirm(self) -> Confirm | None:
        """Return the settings of confirmation, if a pass would need one."""
        return self.config.confirm if self.config and self.confirming_suites() else None

    def confirming_suites(self) -> dict[str, Suite]:
        """Return the suites that a confirmation would run. No harm is checked again only where there is a holdout."""
        if not (self.config and self.config.confirm) or self.skipped or self.parent:
            return {}
        gating = {name: suite for name, suite in self.config.suites.items() if suite.gates()}
        if self.holds_on_holdout:
            return {name: suite for name, suite in gating.items() if suite.has_holdout()}
        return gating if self.demand == "improve" else {}

    def has_unseen_mounts(self) -> bool:
        """Say whether the arms get folders whose content the plan does not pin."""
        return bool(self.config and self.config.sandbox.mounts) and not self.mounts

    def list_ratchets(self) -> list[tuple[str, str]]:
        """List the suite and name of each metric that needs an anchor. A release is held to the last one alone."""
        if not self.config or self.skipped or self.demand == "release":
            return []
        return self.config.list_ratchets()

    def list_anchors(self, suite: str) -> list[Anchor]:
        return [anchor for anchor in self.anchors if anchor.suite == suite]

    def shards(self, suite: str) -> list[list[str]]:
        """Return the ids of each of the suite's shards."""
        ids = list(self.populations.get(suite, {}))
        return deal_into_shards(ids, self.suites()[suite].shards, self.clusters.get(suite, []))

    def shard_numbers(self) -> list[int]:
        """Return the shards' numbers. Shard K is the Kth part of every suite that has one."""
        most = max((len(self.shards(suite)) for suite in self.suites()), default=0)
        return list(range(1, most + 1))
