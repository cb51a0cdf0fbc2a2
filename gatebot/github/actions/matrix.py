"""Spreads a plan's shards over a matrix of jobs, one wave for each look."""

import json

from pydantic import BaseModel, PositiveInt, TypeAdapter, ValidationError

from gatebot.errors import GateError
from gatebot.github.actions.needs import WORKFLOW_ADVICE
from gatebot.judge.replay import LOOKS
from gatebot.run.stage import Share
from gatebot.run.status import find_next_wave
from gatebot.run_folder import RunFolder

NO_WAVE_OUTPUTS = {"evaluate": "false", "matrix": json.dumps({"shard": [1]})}  # an empty matrix is an error


class MatrixCell(BaseModel):
    """A job's `matrix` context. Without one, the job takes every shard to the end."""

    look: PositiveInt = LOOKS
    shard: PositiveInt | None = None


def build_wave_outputs(folder: RunFolder) -> dict[str, str]:
    """Return the outputs that say whether there is another wave, and give its matrix."""
    wave = find_next_wave(folder)
    if not wave:
        return NO_WAVE_OUTPUTS
    is_sharded = len(folder.read_plan().shard_numbers()) > 1
    # A lone shard sees every result, so it stops early by itself.
    look = wave.look if is_sharded else LOOKS
    return {"evaluate": "true", "matrix": json.dumps({"look": [look], "shard": wave.shards})}


def parse_matrix(text: str) -> Share:
    """Return this job's share of the rounds. It always names a look, and so never goes on to confirm."""
    try:
        cell = TypeAdapter[MatrixCell | None](MatrixCell | None).validate_json(text or "null")
    except ValidationError as error:
        raise GateError(
            "invalid-workflow",
            "The action's `matrix` input is not the job's matrix as JSON.",
            WORKFLOW_ADVICE,
        ) from error
    cell = cell or MatrixCell()
    return Share(shard=cell.shard, look=cell.look)
