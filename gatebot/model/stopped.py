"""What is kept of a round that an outage stopped, so that the run can go on from there."""

from typing import Literal

from pydantic import Field

from gatebot.model.base import Digest, Model, Reason
from gatebot.model.results import Pass


class StoppedRound(Model):
    """stopped/SUITE/shard-K/round-N.json. Once the round is finished, only `restarts` is left in it."""

    schema_: Literal["gatebot/stopped/1"] = Field(default="gatebot/stopped/1", alias="schema")
    plan: Digest
    cause: Reason | None = None
    sandboxed: bool = True
    passes: dict[str, Pass] = Field(default={}, description="The passes that were finished, by arm.")
    answers: dict[str, str] = Field(default={}, description="The rows that await grading, as JSON, by arm.")
    restarts: int = Field(
        default=0, description="How often the candidate was stopped before it had answered."
    )
