"""Read the result files of other tools into rows.

Each format has a module of its name, with `read(data, name)`, and an entry in `READERS`.
"""

import importlib
from collections.abc import Iterator
from typing import NamedTuple

from gatebot.errors import FileError, GateError
from gatebot.formats.guessing import guess_format
from gatebot.formats.repeats import average_repeats
from gatebot.formats.rows import Row
from gatebot.model.suite import Format


class FormatReader(NamedTuple):
    """The reader of one format, and what gatebot must know about the tool that writes it."""

    format: Format
    extension: str
    exit_codes: tuple[int, ...] = ()  # besides 0: those that mean only that cases failed
    repeats: bool = False  # whether the tool can run a case several times in one go
    metrics: tuple[str, ...] = ()  # what `compare` judges by default, if not every score

    def read(self, data: bytes, name: str) -> Iterator[Row]:
        """Yield a row for each case and repeat. `name` stands for the file in messages."""
        # Imported on demand: building every tool's models would slow each start.
        module = importlib.import_module(f"{__name__}.{self.format.replace('-', '_')}")
        try:
            yield from module.read(data, name)
        except GateError as error:
            likely = guess_format(data)
            if likely in (None, self.format):
                raise
            raise FileError(
                "wrong-format",
                name,
                f"looks like the {likely} format, and was read as {self.format}",
                f'Give `compare` --format {likely}, or the suite format = "{likely}".',
            ) from error


READERS: dict[Format, FormatReader] = {
    reader.format: reader
    for reader in (
        FormatReader("jsonl", ".jsonl"),
        FormatReader("csv", ".csv"),
        # A named score exists only for the cases that assert it.
        FormatReader("promptfoo", ".json", exit_codes=(100,), repeats=True, metrics=("score", "success")),
        FormatReader("inspect", ".eval", repeats=True),
        FormatReader("lm-eval", ".jsonl"),
        FormatReader("deepeval", ".json", exit_codes=(1,)),
        FormatReader("junit", ".xml", exit_codes=(1,)),
        # No exit code 1: a test that fails after it was timed keeps its time, so a quick wrong answer would gain.
        FormatReader("pytest-benchmark", ".json"),
        FormatReader("hyperfine", ".json"),
        FormatReader("trec", ".run", metrics=("ndcg@10", "mrr", "map")),
        FormatReader("swe-bench", ".json"),
        FormatReader("tau-bench", ".json", repeats=True),
    )
}


def read_pass(format: Format, data: bytes, name: str) -> list[Row]:
    """Return the rows of one pass of a suite, with a tool's repeats averaged. The caller checks the ids."""
    reader = READERS[format]
    rows = list(reader.read(data, name))
    return average_repeats(rows, name) if reader.repeats else rows
