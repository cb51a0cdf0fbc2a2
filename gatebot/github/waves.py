"""Dealing a plan's shards out to a matrix, one wave for each look."""

import json

from pydantic import BaseModel, PositiveInt, TypeAdapter, ValidationError

from gatebot.errors import GateError
from gatebot.github.actions.needs import WORKFLOW_ADVICE
from gatebot.judge.replay import LOOKS
from gatebot.run.rounds import Share
from gatebot.run.status import next_wave
from gatebot.run_folder import RunFolder

NOTHING = {"evaluate": "false", "matrix": json.dumps({"shard": [1]})}  # an empty matrix is an error


class Cell(BaseModel):
    """A job's `matrix` context. Without one, the job takes every shard to the end."""

    look: PositiveInt = LOOKS
    shard: PositiveInt | None = None


def wave_outputs(folder: RunFolder) -> dict[str, str]:
    if not (wave := next_wave(folder)):
        return NOTHING
    # A lone shard sees every result, so it stops early by itself.
    look = wave.look if len(folder.read_plan().shard_numbers()) > 1 else LOOKS
    return {"evaluate": "true", "matrix": json.dumps({"look": [look], "shard": wave.shards})}


def share_of(matrix: str) -> Share:
    """It always names a look, and so never goes on to confirm."""
    try:
        cell = TypeAdapter[Cell | None](Cell | None).validate_json(matrix or "null") or Cell()
    except ValidationError as error:
        raise GateError(
            "invalid-workflow",
            "The action's `matrix` input is not the job's matrix as JSON.",
            WORKFLOW_ADVICE,
        ) from error
    return Share(shard=cell.shard, look=cell.look)
