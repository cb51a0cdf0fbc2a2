"""The files by which a run's workers claim shards and learn of a cancellation."""

from typing import Literal

from pydantic import AwareDatetime, Field

from gatebot.model.base import Model, Reason


class Claim(Model):
    """workers/shard-K.json. Its owner holds a lock on it, and touches it while alive."""

    schema_: Literal["gatebot/claim/1"] = Field(default="gatebot/claim/1", alias="schema")
    token: str
    host: str
    pid: int
    failure: Reason | None = Field(default=None, description="Why the owner gave up, if it did.")


class Cancellation(Model):
    """cancelled.json."""

    schema_: Literal["gatebot/cancellation/1"] = Field(default="gatebot/cancellation/1", alias="schema")
    at: AwareDatetime
