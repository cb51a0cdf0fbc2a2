"""Read the JSON of Google Benchmark. Its repetitions share a process, so they are one round."""

from collections import defaultdict
from collections.abc import Iterator

from pydantic import BaseModel

from gatebot.formats.namesakes import tell_namesakes_apart
from gatebot.formats.rows import NO_MESSAGE, Row
from gatebot.formats.timings import convert_to_seconds
from gatebot.formats.tool_json import Id, parse_json


class GoogleRun(BaseModel):
    name: Id
    run_name: Id | None = None  # old versions have only `name`
    family_index: int | None = None  # tells apart benchmarks that were registered under one name
    aggregate_name: str | None = None
    real_time: float | None = None  # an estimate of complexity has none
    time_unit: str = "ns"
    error_occurred: bool = False
    error_message: str | None = None
    skipped: bool = False


class GoogleReport(BaseModel):
    context: dict[str, object]
    benchmarks: list[GoogleRun]


def read(data: bytes, name: str) -> Iterator[Row]:
    """Yield each benchmark's mean real time."""
    runs_by_benchmark = defaultdict(list)
    for run in parse_json(GoogleReport, data, name).benchmarks:
        if run.aggregate_name in (None, "mean") and not run.skipped:
            runs_by_benchmark[run.run_name or run.name, run.family_index].append(run)
    rows = [_build_row(case, runs, name) for (case, _), runs in runs_by_benchmark.items()]
    yield from tell_namesakes_apart(rows)


def _build_row(case: str, runs: list[GoogleRun], name: str) -> Row:
    row = Row(case, metadata={"benchmark": case.partition("/")[0]})
    # Under --benchmark_report_aggregates_only, the mean is all there is.
    repetitions = [run for run in runs if run.aggregate_name is None] or runs
    times = []
    for run in repetitions:
        if run.error_occurred:
            row.error = run.error_message or NO_MESSAGE
        elif run.real_time is None or run.real_time < 0:
            row.error = "it has no real_time"
        else:
            times.append(convert_to_seconds(run.real_time, run.time_unit, name))
    if row.error is None:
        row.scores = {"seconds": sum(times) / len(times)}
    return row
