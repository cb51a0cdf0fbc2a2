"""Read the file of JMH's `-rf json`. Its forks follow one another closely, so they are one round."""

import math
from collections.abc import Iterator

from pydantic import BaseModel, RootModel

from gatebot.formats.namesakes import tell_namesakes_apart
from gatebot.formats.rows import Row
from gatebot.formats.timings import convert_to_seconds
from gatebot.formats.tool_json import Id, parse_json


class JmhMetric(BaseModel):
    score: float  # may be the text "NaN" or "+INF"
    scoreUnit: str

    def compute_seconds(self, name: str) -> float:
        """Return the time of one operation, from a time ("us/op") or from a rate ("ops/ms")."""
        if self.scoreUnit.startswith("ops/"):
            return convert_to_seconds(1 / self.score, self.scoreUnit.removeprefix("ops/"), name)
        return convert_to_seconds(self.score, self.scoreUnit.removesuffix("/op"), name)


class JmhResult(BaseModel):
    benchmark: Id
    mode: Id
    threads: int = 1
    measurementBatchSize: int = 1
    params: dict[str, str | int | float] = {}
    primaryMetric: JmhMetric


def read(data: bytes, name: str) -> Iterator[Row]:
    """Yield the time of one operation, for each benchmark and its settings."""
    results = parse_json(RootModel[list[JmhResult]], data, name).root
    yield from tell_namesakes_apart([_build_row(result, name) for result in results])


def _build_row(result: JmhResult, name: str) -> Row:
    parameters = [f"{key}={value}" for key, value in sorted(result.params.items())]
    # JMH adds up the rates of threads and counts a batch as one operation, so both change what a score means.
    if result.threads != 1:
        parameters.append(f"{result.threads} threads")
    if result.measurementBatchSize != 1:
        parameters.append(f"batches of {result.measurementBatchSize}")
    row = Row(
        f"{result.benchmark} ({', '.join([result.mode, *parameters])})",
        metadata={**result.params, "benchmark": result.benchmark, "mode": result.mode},
    )
    metric = result.primaryMetric
    if 0 < metric.score < math.inf:
        row.scores = {"seconds": metric.compute_seconds(name)}
    else:
        row.error = f"its score is {metric.score}"
    return row
