"""The file of `pytest --benchmark-json FILE`. Its samples share one process, so they are one round."""

from collections.abc import Iterator

from pydantic import BaseModel, Field

from gatebot.formats.rows import Row
from gatebot.formats.shapes import Id, parse


class Stats(BaseModel):
    mean: float = Field(ge=0, allow_inf_nan=False)


class Benchmark(BaseModel):
    fullname: Id
    stats: Stats


class Report(BaseModel):
    benchmarks: list[Benchmark]


def read(data: bytes, name: str) -> Iterator[Row]:
    for benchmark in parse(Report, data, name).benchmarks:
        yield Row(benchmark.fullname, scores={"seconds": benchmark.stats.mean})
