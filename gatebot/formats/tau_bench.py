"""Read the results of tau-bench."""

from collections.abc import Iterator

from pydantic import BaseModel, RootModel

from gatebot.formats.rows import NO_MESSAGE, Row
from gatebot.formats.tool_json import Id, parse_json


class TauBenchInfo(BaseModel):
    error: str | None = None


class TauBenchResult(BaseModel):
    task_id: Id
    trial: int
    reward: float
    info: TauBenchInfo


def read(data: bytes, name: str) -> Iterator[Row]:
    """Yield a row for each task and trial."""
    for result in parse_json(RootModel[list[TauBenchResult]], data, name).root:
        error = NO_MESSAGE if result.info.error == "" else result.info.error
        yield Row(result.task_id, scores={"reward": result.reward}, error=error, round=result.trial)
