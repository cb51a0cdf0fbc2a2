"""The results of tau-bench: one entry for each task and trial."""

from collections.abc import Iterator

from pydantic import BaseModel, RootModel

from gatebot.formats.rows import Row
from gatebot.formats.shapes import NO_MESSAGE, Id, parse


class Info(BaseModel):
    error: str | None = None


class Result(BaseModel):
    task_id: Id
    trial: int
    reward: float
    info: Info


def read(data: bytes, name: str) -> Iterator[Row]:
    for result in parse(RootModel[list[Result]], data, name).root:
        error = None if result.info.error is None else result.info.error or NO_MESSAGE
        yield Row(result.task_id, scores={"reward": result.reward}, error=error, round=result.trial)
