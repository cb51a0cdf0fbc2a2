"""What is recorded of a loop's steps, and what `gatebot history` makes of a branch."""

from typing import Literal

from pydantic import AwareDatetime, Field

from gatebot.model.base import Digest, Model, ObjectId, Reason, Status
from gatebot.model.confirmation import HoldoutGain
from gatebot.model.metrics import Better, Scale
from gatebot.model.step import Decision
from gatebot.model.verdict import MetricVerdict


class StepRecord(Model):
    """One commit measured against another, kept in the repository's git folder."""

    schema_: Literal["gatebot/step/1"] = Field(default="gatebot/step/1", alias="schema")
    at: AwareDatetime
    exam: Digest
    conditions: Digest = Field(description="Of the cases, the snapshots and the mounts.")
    commit: ObjectId
    subject: str
    tree: ObjectId
    against_tree: ObjectId = Field(description="The tree that it was compared with.")
    decision: Decision | None = Field(description="What `try` said. Null if `history` measured it.")
    is_complete: bool = Field(description="Whether every suite was measured, or the commit itself failed.")
    failed: Literal["base", "candidate"] | None = Field(description="The arm that gave no usable scores.")
    reasons: list[Reason]
    metrics: list[MetricVerdict]
    seconds: float = Field(description="How long measuring it took.")


class DiscardedTry(Model):
    """A step that was tried, and is not on the branch."""

    commit: ObjectId
    subject: str
    after: int = Field(description="How many of the branch's commits came before it.")
    reasons: list[Reason]
    metrics: list[MetricVerdict]
    seconds: float


class HistoryStep(Model):
    commit: ObjectId
    subject: str
    against: ObjectId = Field(description="Its parent or, if that crashed, the last commit that ran.")
    protected: list[str] = Field(
        description="The paths of the exam that it changed. It ran without those changes."
    )
    crashed: bool = Field(description="It gave no usable scores.")
    decision: Decision | None = Field(description="What `try` said of it. Null if it was never tried.")
    reasons: list[Reason] = Field(
        description="Why it crashed or could not be compared, or why `try` discarded it."
    )
    metrics: list[MetricVerdict]
    seconds: float = Field(description="How long measuring it took, now or in `try`.")


class HistoryTotal(Model):
    """What the branch did to one metric, on the visible cases. It is no claim: the steps were chosen on them."""

    suite: str
    metric: str
    better: Better
    scale: Scale
    start: float
    end: float
    main_commits: list[ObjectId] = Field(
        description="The fewest that made four fifths of the gain, largest first."
    )
    main_share: float | None = Field(description="Their share of it. Null if there is no gain.")
    confirmed_at: ObjectId | None = Field(
        default=None, description="The newest commit whose gain the ledger confirmed."
    )
    holdout: HoldoutGain | None = Field(default=None, description="That gain, as measured on the holdout.")

    @property
    def label(self) -> str:
        return f"{self.suite}/{self.metric}"


class History(Model):
    """The `--json` of `gatebot history`."""

    schema_: Literal["gatebot/history/1"] = Field(default="gatebot/history/1", alias="schema")
    status: Status
    reasons: list[Reason]
    base: ObjectId
    head: ObjectId
    steps: list[HistoryStep] = Field(description="Oldest first.")
    discarded: list[DiscardedTry]
    totals: list[HistoryTotal] = Field(description="Those that must improve come first.")
    measured_now: int = Field(description="How many steps had no record, and were run.")
    notes: list[str] = []

    def count_tries(self) -> int:
        return len(self.discarded) + sum(step.decision is not None for step in self.steps)

    def sum_seconds(self) -> float:
        """Return how long all the measuring took, that of the discarded tries included."""
        return sum(step.seconds for step in self.steps) + sum(each.seconds for each in self.discarded)
