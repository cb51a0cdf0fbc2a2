"""The stored result of one round: one pass of each arm."""

from typing import Literal, Self

from pydantic import Field, model_validator

from gatebot.model.base import Digest, Model, Reason
from gatebot.model.outputs import CaseOutput


class Pass(Model):
    """One arm over the cases once. Scores are columns, in the order of `ids`."""

    ids: list[str] = []
    scores: dict[str, list[float | None]] = {}
    errors: dict[str, str] = Field(default={}, description="The message of each case that errored.")
    failed: list[str] = Field(
        default=[], description="The cases that errored, or that the tool calls failed."
    )
    full_ids: dict[str, str] = Field(
        default={},
        description="All that tells a case from others, by id. Both arms' cases pair by this first.",
    )
    numbered: bool = Field(
        default=False, description="The ids are positions, so cases pair by `full_ids` alone."
    )
    unit: str = Field(default="", description="How the tool measured, if not in its usual way.")
    exempt: dict[str, list[str]] = Field(default={}, description="The cases that a metric does not apply to.")
    groups: dict[str, dict[str, list[str]]] = Field(
        default={}, description="For each field that `cluster` or `each` names, its values by case."
    )
    self_reported: list[str] = Field(default=[], description="The metrics that rest on the arm's own word.")
    totals: list[str] = Field(
        default=[],
        description="The metrics that count something in the whole pass. Each case has that total.",
    )
    measured: list[str] = Field(default=[], description="The metrics that gatebot measured of `run`.")
    seconds: float | None = Field(default=None, ge=0, description="How long the arm took to answer.")
    outputs: dict[str, CaseOutput] = Field(
        default={}, description="For the report: the texts of cases that the arms scored differently on."
    )
    dry_run: int = Field(default=0, ge=0, description="Rows marked as a dry run.")
    unconfirmed: int = Field(default=0, ge=0, description='Rows marked "confirmed": false.')
    remembered: bool = Field(default=False, description="It was taken from the cache, and did not run.")
    failure: Reason | None = Field(default=None, description="Why the whole pass failed.")

    @model_validator(mode="after")
    def _require_one_score_each(self) -> Self:
        if len(set(self.ids)) != len(self.ids):
            raise ValueError("an id is repeated")
        if any(len(column) != len(self.ids) for column in self.scores.values()):
            raise ValueError("each metric needs one score for each id")
        return self

    def has_same_scores(self, other: Self) -> bool:
        """Say whether both passes gave every case the same scores, in whatever order."""
        return self._index_scores() == other._index_scores() and self.failure == other.failure

    def _index_scores(self) -> dict[str, dict[str, float | None]]:
        return {metric: dict(zip(self.ids, column, strict=True)) for metric, column in self.scores.items()}


class Round(Model):
    schema_: Literal["gatebot/round/1"] = Field(default="gatebot/round/1", alias="schema")
    plan: Digest = Field(description="The digest of the plan.json that this round belongs to.")
    suite: str
    shard: int = Field(default=1, ge=1)
    round: int = Field(ge=1)
    sandboxed: bool
    base: Pass
    candidate: Pass
    anchors: dict[str, Pass] = Field(
        default={}, description="The pass of each anchor, by the name of its arm."
    )
    digest: Digest | None = Field(default=None, description="The digest of the rest of this document.")

    @property
    def passes(self) -> dict[str, Pass]:
        return {**self.anchors, "base": self.base, "candidate": self.candidate}
