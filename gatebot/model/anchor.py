"""An earlier commit against which a metric must also hold."""

from typing import Literal

from pydantic import Field

from gatebot.model.base import Model, ObjectId

AnchorKind = Literal["confirmed", "configured", "start"]
KIND = "What happened there: a gain was confirmed, gatebot.toml changed, or a loop's branch started."


class Anchor(Model):
    suite: str
    metric: str
    commit: ObjectId
    kind: AnchorKind = Field(description=KIND)
    arm: str = Field(pattern=r"^(base|anchor-[0-9a-f]{12})$", description="`base` if it has the base's tree.")


class AnchorVerdict(Model):
    """A metric against its anchor."""

    commit: ObjectId
    kind: AnchorKind = Field(description=KIND)
    anchor: float = Field(description="The anchor's mean.")
    delta: float = Field(description="Candidate minus anchor. On the log scale, the relative change.")
    low: float
    high: float
    left: float = Field(description="What is left of the margin after this candidate, in the unit of delta.")
    base_past_margin: bool = Field(description="If so, the candidate had only to lose no more than the base.")
    passed: bool | None = Field(description="Null if the run stopped before that was settled.")
