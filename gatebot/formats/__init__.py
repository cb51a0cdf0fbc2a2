"""One reader for each format of results."""

import importlib
from collections.abc import Iterator
from typing import NamedTuple

from gatebot.errors import GateError
from gatebot.formats.likeness import likely_format
from gatebot.formats.repeats import averaged
from gatebot.formats.rows import Row
from gatebot.model.suite import Format


class Reader(NamedTuple):
    format: Format
    extension: str
    exit_codes: tuple[int, ...] = ()  # besides 0: those that mean only that cases failed
    repeats: bool = False  # whether the tool can run a case several times in one go
    metrics: tuple[str, ...] = ()  # what `compare` judges by default, if not every score

    def read(self, data: bytes, name: str) -> Iterator[Row]:
        """A row for each case and repeat. `name` stands for the file in messages."""
        module = importlib.import_module(f"{__name__}.{self.format.replace('-', '_')}")
        try:
            yield from module.read(data, name)
        except GateError as error:
            likely = likely_format(data)
            if likely in (None, self.format):
                raise
            raise GateError(
                "wrong-format",
                f"{name} looks like the {likely} format, and was read as {self.format}.",
                f'Give `compare` --format {likely}, or the suite format = "{likely}".',
            ) from error


READERS: dict[Format, Reader] = {
    reader.format: reader
    for reader in (
        Reader("jsonl", ".jsonl"),
        Reader("csv", ".csv"),
        # A named score exists only for the cases that assert it.
        Reader("promptfoo", ".json", exit_codes=(100,), repeats=True, metrics=("score", "success")),
        Reader("inspect", ".eval", repeats=True),
        Reader("lm-eval", ".jsonl"),
        Reader("deepeval", ".json", exit_codes=(1,)),
        Reader("junit", ".xml", exit_codes=(1,)),
        # Not 1: a test that fails after it was timed keeps its time, so a quick wrong answer would gain.
        Reader("pytest-benchmark", ".json"),
        Reader("hyperfine", ".json"),
        Reader("trec", ".run", metrics=("ndcg@10", "mrr", "map")),
        Reader("swe-bench", ".json"),
        Reader("tau-bench", ".json", repeats=True),
    )
}


def read_pass(format: Format, data: bytes, name: str) -> list[Row]:
    """One pass of a suite, with a tool's repeats averaged. The caller checks the ids."""
    reader = READERS[format]
    rows = list(reader.read(data, name))
    return averaged(rows, name) if reader.repeats else rows
