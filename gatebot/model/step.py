"""What `gatebot try` tells the loop that called it."""

from typing import Literal

from pydantic import Field

from gatebot.model.base import Model, ObjectId

Decision = Literal["keep", "discard", "undecided"]


class WorseCase(Model):
    suite: str
    metric: str
    id: str
    base: float = Field(description="Its score in the parent.")
    candidate: float


class StepVerdict(Model):
    """A verdict with this is no claim. It can become neither a release artifact nor a status."""

    parent: ObjectId = Field(description="The commit that the step was compared with.")
    decision: Decision
    next: str = Field(description="What to do now.")
    worse: list[WorseCase] = Field(
        description="The visible cases that got worse, each metric's largest loss first."
    )
