"""Read what `go test -bench` prints. The lines of one `-count` share a process, so they are one round."""

import re
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field
from statistics import median
from typing import IO

from gatebot.errors import FileError
from gatebot.formats.rows import Row
from gatebot.formats.timings import convert_to_seconds, read_printed_lines

NAME = re.compile(r"Benchmark(?![a-z])\S*")
# The iterations, then pairs of a value and its unit.
MEASUREMENTS = re.compile(r"\d++((?:\s++(?:[-+]?\d++(?:\.\d++)?(?:e[-+]?\d++)?|NaN|[-+]Inf)\s++\S++)++)")
FAILED_CASE = re.compile(r"--- FAIL: (\S+)")
END_OF_PACKAGE = re.compile(r"(ok|FAIL)\s+(\S+)\s+(\d[\d.]*s|\(cached\)|\[\w+ failed\])")
PROCESSORS = re.compile(r"-\d+$")


@dataclass
class GoBenchmark:
    package: str
    name: str  # as printed, with any number of processors
    line: int
    values: dict[str, list[float]] = field(default_factory=lambda: defaultdict(list))  # by metric
    failed: bool = False


class GoOutput:
    """Collects the benchmarks from the lines, which are mixed with whatever the benchmarks print."""

    def __init__(self, name: str) -> None:
        self.benchmarks: dict[tuple[str, str], GoBenchmark] = {}
        self.failed_packages: dict[str, int] = {}  # with no failed case to blame; the value is the line
        self._name = name
        self._package = ""
        self._running = ""  # a benchmark whose own output has come between its name and its figures
        self._has_failed_case = False

    def add_line(self, line: int, text: str) -> None:
        if text.startswith("pkg: "):
            self._package = text.removeprefix("pkg: ").strip()
        elif ending := END_OF_PACKAGE.match(text):
            if ending[1] == "FAIL" and not self._has_failed_case:
                self.failed_packages[ending[2]] = line
            self._package = self._running = ""
            self._has_failed_case = False
        elif failure := FAILED_CASE.search(text):
            self._find_benchmark(failure[1], line).failed = True
            self._running = ""
            self._has_failed_case = True
        else:
            self._add_measurements(line, text)

    def _add_measurements(self, line: int, text: str) -> None:
        if benchmark := NAME.match(text):
            self._running = benchmark[0]
            text = text[benchmark.end() :].lstrip()
        figures = MEASUREMENTS.fullmatch(text)
        # On a line of their own, figures need the usual unit, or "3 10 items" would pass for them.
        if not (figures and self._running and (benchmark or "ns/op" in text)):
            return
        values = self._find_benchmark(self._running, line).values
        self._running = ""
        words = figures[1].split()
        for value, unit in zip(words[::2], words[1::2], strict=True):
            if unit == "ns/op":
                values["seconds"].append(convert_to_seconds(float(value), "ns", self._name))
            else:
                values[unit].append(float(value))

    def _find_benchmark(self, name: str, line: int) -> GoBenchmark:
        return self.benchmarks.setdefault((self._package, name), GoBenchmark(self._package, name, line))


def read(data: bytes | IO[bytes], name: str) -> Iterator[Row]:
    """Yield each benchmark's medians, as benchstat takes them, and an errored row for each failure."""
    output = GoOutput(name)
    for line, text in read_printed_lines(data, name):
        output.add_line(line, text)
    benchmarks = list(output.benchmarks.values())
    if not benchmarks and not output.failed_packages:
        advice = "Give it what `go test -bench .` prints, without -json."
        raise FileError("no-cases", name, "has no benchmark results", advice)

    suffix = _find_processors_suffix(benchmarks)
    rows: dict[str, Row] = {}
    # A failure may be printed without the suffix, and replaces the times from before it.
    for benchmark in sorted(benchmarks, key=lambda benchmark: benchmark.failed):
        row = _build_row(benchmark, suffix)
        rows[row.id] = row
    yield from rows.values()
    for package, line in output.failed_packages.items():
        yield Row(package, line, error="the package failed outside its benchmarks")


def _find_processors_suffix(benchmarks: list[GoBenchmark]) -> str:
    """Return the `-N` that ends every name, if one does.

    Go prints none for one processor, so `size-10` may be a whole name. Under `-cpu 1,2` it tells cases apart.
    """
    endings = [PROCESSORS.search(benchmark.name) for benchmark in benchmarks if benchmark.values]
    suffixes = {ending[0] if ending else "" for ending in endings}
    return suffixes.pop() if len(suffixes) == 1 else ""


def _build_row(benchmark: GoBenchmark, suffix: str) -> Row:
    name = benchmark.name.removesuffix(suffix)
    family, *parts = name.split("/")
    parameters = dict(part.split("=", 1) for part in parts if "=" in part)
    return Row(
        f"{benchmark.package}::{name}" if benchmark.package else name,
        benchmark.line,
        scores={metric: median(values) for metric, values in benchmark.values.items()},
        metadata={"pkg": benchmark.package, "benchmark": family, **parameters},
        error="it failed" if benchmark.failed else None,
    )
