"""The report on whether evidence is still valid for one commit at one instant."""

from typing import Literal

from pydantic import AwareDatetime, Field

from gatebot.model.base import Model, ObjectId, Reason


class PopulationChange(Model):
    """Counts of cases, over the suites that have `cases`. Null where they cannot be known."""

    added: int | None = None
    removed: int | None = None
    changed: int | None = None
    unchanged: int | None = None


class FreshnessReport(Model):
    schema_: Literal["gatebot/freshness/1"] = Field(default="gatebot/freshness/1", alias="schema")
    status: Literal["pass", "blocked"] = Field(description="Fresh, or stale.")
    reasons: list[Reason] = Field(default=[], description="Why it is stale.")
    evaluated_at: AwareDatetime = Field(description="When the evidence was made.")
    valid_until: AwareDatetime
    checked_at: AwareDatetime = Field(description="The instant at which it was held against the commit.")
    against: ObjectId
    population: PopulationChange = Field(default_factory=PopulationChange)
    outdated: int | None = Field(default=None, description="Cases whose quote is gone. Null if not checked.")
