"""Read the result files of other tools into rows.

Each format has a module of its name, with `read(data, name)`, and an entry in `READERS`.
"""

import importlib
import itertools
from collections.abc import Collection, Iterable, Iterator
from typing import IO, NamedTuple

from gatebot.errors import FileError, GateError
from gatebot.files import MIB
from gatebot.formats.guessing import guess_format
from gatebot.formats.repeats import average_repeats
from gatebot.formats.rows import Row, refuse_bad_ids
from gatebot.model.suite import Format

SAMPLE_BYTES = 4 * MIB  # of a stream, to guess its format from
MAX_ROWS = 1_000_000  # as many as a suite may have cases


class FormatReader(NamedTuple):
    """The reader of one format, and what gatebot must know about the tool that writes it."""

    format: Format
    extension: str
    exit_codes: tuple[int, ...] = ()  # besides 0: those that mean only that cases failed
    repeats: bool = False  # whether the tool can run a case several times in one go
    metrics: tuple[str, ...] = ()  # what `compare` judges by default, if not every score
    streams: bool = False  # whether the module's `read` also takes an open file

    def read(self, data: bytes, name: str) -> Iterator[Row]:
        """Yield a row for each case and repeat. `name` stands for the file in messages."""
        return self._parse(data, name, sample=data)

    def read_file(self, file: IO[bytes], name: str) -> Iterator[Row]:
        """Do as `read`. A format that `streams` is read no further than the rows that are asked for."""
        if not self.streams:
            return self.read(file.read(), name)
        sample = file.read(SAMPLE_BYTES)
        file.seek(0)
        return self._parse(file, name, sample)

    def _parse(self, data: bytes | IO[bytes], name: str, sample: bytes) -> Iterator[Row]:
        # Imported on demand: building every tool's models would slow each start.
        module = importlib.import_module(f"{__name__}.{self.format.replace('-', '_')}")
        try:
            yield from module.read(data, name)
        except GateError as error:
            likely = guess_format(sample)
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
        FormatReader("jsonl", ".jsonl", streams=True),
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


def read_pass(format: Format, file: IO[bytes], name: str, known: Collection[str] | None = None) -> list[Row]:
    """Return the rows of one pass of a suite, with a tool's repeats averaged.

    Raise at the first row whose id comes twice, or is not among the `known` ones where those are given.
    """
    reader = READERS[format]
    rows: Iterable[Row] = reader.read_file(file, name)
    if reader.repeats:
        rows = average_repeats(list(rows), name)
    accepted = list(itertools.islice(refuse_bad_ids(rows, name, known), MAX_ROWS + 1))
    if len(accepted) > MAX_ROWS:
        raise FileError("too-large", name, f"has more than the limit of {MAX_ROWS:,} cases")
    return accepted
