"""The entries of the ledger."""

from typing import Annotated, Literal

from pydantic import AwareDatetime, Field

from gatebot.model.base import Digest, Model, ObjectId, Reason
from gatebot.model.confirmation import Confirmation, Findings, Result
from gatebot.model.verdict import Coverage, MetricVerdict, SuiteVerdict

Marks = list[Annotated[str, Field(pattern=r"^[0-9a-f]{12}$")]]  # one short hash for each case


class GainEstimate(Model):
    """A mean paired difference, oriented so that higher is better. On the log scale it is of logarithms."""

    mean: float
    standard_error: float = Field(description="From the choice of cases and from run noise.")


class Screening(Model):
    """What was measured on the visible cases."""

    kind: Literal["screening"] = "screening"
    created_at: AwareDatetime
    target: str | None
    reasons: list[Reason]
    metrics: list[MetricVerdict]
    suites: list[SuiteVerdict]
    coverage: Coverage
    results: Digest
    binary: bool = Field(description="Whether the gain was in plain wins and losses, with no run noise.")
    named: dict[str, Marks] = Field(description="The cases of each suite that has no cases file.")
    estimates: dict[str, GainEstimate] = Field(
        default={}, description="Each SUITE/METRIC that gained, for comparing with the holdout."
    )

    def list_gains(self) -> list[str]:
        """List each SUITE/METRIC that had to improve, and did."""
        return [row.label for row in self.metrics if row.goal == "improve" and row.passed]


class Attempt(Model):
    """A confirmation, recorded before it runs."""

    kind: Literal["attempt"] = "attempt"
    plan: Digest
    pools: list[Digest] = Field(description="The sets of cases that it draws on.")
    cases: dict[Digest, Marks] = Field(description="Each of those sets that no earlier attempt has listed.")
    base: ObjectId | None = None
    exam: Digest | None = Field(
        default=None, description="Of all that decides the pools. Attempts that share it drew on the same."
    )
    no_harm: bool = Field(default=False, description="No gain was asked for, so only a failure spends it.")


class Outcome(Model):
    kind: Literal["outcome"] = "outcome"
    attempt: int
    outcome: Result
    digest: Digest | None
    findings: Findings | None = Field(default=None, description="Null from 0.1.0, whose passes stay spent.")


Event = Screening | Attempt | Outcome


class Entry(Model):
    schema_: Literal["gatebot/ledger/1"] = Field(default="gatebot/ledger/1", alias="schema")
    number: int = Field(ge=1)
    previous: Digest | None = Field(description="The digest of the previous entry's file.")
    at: AwareDatetime
    subject: Digest = Field(description="Of the tree, base, exam, snapshots and populations together.")
    head: ObjectId
    tree: ObjectId
    event: Event = Field(discriminator="kind")
    mac: str | None = Field(default=None, description="HMAC-SHA256 of the rest, under GATEBOT_LEDGER_KEY.")


class Recalled(Model):
    """What the ledger already holds about a plan's tree."""

    entry: int
    screening: Screening
    confirmation: Confirmation | None = None
