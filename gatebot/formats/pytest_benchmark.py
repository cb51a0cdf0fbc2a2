"""Read the file of `pytest --benchmark-json FILE`. Its samples share one process, so they are one round."""

from collections.abc import Iterator

from pydantic import BaseModel, Field

from gatebot.formats.rows import Row
from gatebot.formats.tool_json import Id, parse_json


class PytestBenchmarkStats(BaseModel):
    mean: float = Field(ge=0, allow_inf_nan=False)


class PytestBenchmark(BaseModel):
    fullname: Id
    stats: PytestBenchmarkStats


class PytestBenchmarkReport(BaseModel):
    benchmarks: list[PytestBenchmark]


def read(data: bytes, name: str) -> Iterator[Row]:
    """Yield each benchmark's mean time."""
    for benchmark in parse_json(PytestBenchmarkReport, data, name).benchmarks:
        yield Row(benchmark.fullname, scores={"seconds": benchmark.stats.mean})
