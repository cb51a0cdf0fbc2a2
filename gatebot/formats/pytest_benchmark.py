"""Read the file of `pytest --benchmark-json FILE`. Its samples share one process, so they are one round."""

from collections.abc import Iterator
from typing import Any

from pydantic import BaseModel, Field

from gatebot.formats.rows import Row
from gatebot.formats.tool_json import Id, parse_json

PROCESSOR_TIMERS = ("process_time", "thread_time")


class PytestBenchmarkStats(BaseModel):
    mean: float = Field(ge=0, allow_inf_nan=False)


class PytestBenchmarkOptions(BaseModel):
    timer: str = ""


class PytestBenchmark(BaseModel):
    fullname: Id
    group: Any = None
    params: dict[str, Any] | None = None
    extra_info: dict[str, Any] = {}
    options: PytestBenchmarkOptions = PytestBenchmarkOptions()
    stats: PytestBenchmarkStats


class PytestBenchmarkReport(BaseModel):
    benchmarks: list[PytestBenchmark]


def read(data: bytes, name: str) -> Iterator[Row]:
    """Yield each benchmark's mean time."""
    for benchmark in parse_json(PytestBenchmarkReport, data, name).benchmarks:
        timer = benchmark.options.timer
        yield Row(
            benchmark.fullname,
            scores={"seconds": benchmark.stats.mean},
            metadata={"group": benchmark.group, **(benchmark.params or {}), **benchmark.extra_info},
            unit="processor time" if timer.endswith(PROCESSOR_TIMERS) else "",
        )
