"""The steps of gatebot's action: one module for each, named after it."""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

from gatebot.github.actions.job import Job
from gatebot.model.base import Reason


class StepResult(NamedTuple):
    """What a step prints: `text`, or `fields` under --json. It fails if there are reasons."""

    text: str
    fields: Mapping[str, Any] = {}
    reasons: Sequence[Reason] = ()


def finish_with_outputs(job: Job, text: str, outputs: dict[str, str]) -> StepResult:
    """Set the step's outputs, and return a result that has them as its fields."""
    job.set_outputs(**outputs)
    return StepResult(text, outputs)
