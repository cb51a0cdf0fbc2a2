"""Read the result files of other tools into rows.

Each format has a module of its name, with `read(data, name)`, and an entry in `READERS`.
"""

import contextlib
import importlib
import itertools
from collections.abc import Collection, Iterable, Iterator
from types import ModuleType
from typing import IO, NamedTuple

from gatebot.errors import FileError, GateError
from gatebot.files import MIB
from gatebot.formats.guessing import explain_wrong_file
from gatebot.formats.outputs import build_output_rows
from gatebot.formats.repeats import average_repeats
from gatebot.formats.rows import Row, refuse_bad_ids
from gatebot.model.suite import Format

SAMPLE_BYTES = 4 * MIB  # of a stream, to guess its format from
MAX_ROWS = 1_000_000  # as many as a suite may have cases


class FormatReader(NamedTuple):
    """The reader of one format, and what gatebot must know about the tool that writes it."""

    format: Format
    extension: str
    fails_with_cases: bool = False  # whether the tool exits with an error when a case fails
    repeats: bool = False  # whether the tool can run a case several times in one go
    metrics: tuple[str, ...] = ()  # what `compare` judges by default, if not every score
    streams: bool = False  # whether the module's `read` also takes an open file
    has_details: bool = False  # whether the module's `read` takes `details`, which keeps texts and metadata
    reads_folders: bool = False  # whether a folder of reports may stand for the file
    may_be_printed: bool = False  # whether the command's own output may stand for the file

    def read(self, data: bytes, name: str, details: bool = True) -> Iterator[Row]:
        """Yield a row for each case and repeat. `name` stands for the file in messages.

        Without `details`, rows may lack their texts and metadata, which can be most of a tool's file.
        """
        return self._parse(data, name, data, details)

    def read_file(self, file: IO[bytes], name: str) -> Iterator[Row]:
        """Do as `read`. A format that `streams` is read no further than the rows that are asked for."""
        if not self.streams:
            return self.read(file.read(), name)
        sample = file.read(SAMPLE_BYTES)
        file.seek(0)
        return self._parse(file, name, sample, details=True)

    def read_outputs(self, data: bytes, name: str, known: Collection[str]) -> list[Row]:
        """Return a row for each case, with only its outputs. The format must be one of `OUTPUT_FORMATS`."""
        with self._explain_errors(data, name):
            rows = build_output_rows(self._import().read_outputs(data, name), name, known)
        return list(refuse_bad_ids(rows, name, known))

    def _parse(self, data: bytes | IO[bytes], name: str, sample: bytes, details: bool) -> Iterator[Row]:
        module = self._import()
        with self._explain_errors(sample, name):
            yield from module.read(data, name, details) if self.has_details else module.read(data, name)

    def _import(self) -> ModuleType:
        # Imported on demand: building every tool's models would slow each start.
        return importlib.import_module(f"{__name__}.{self.format.replace('-', '_')}")

    @contextlib.contextmanager
    def _explain_errors(self, sample: bytes, name: str) -> Iterator[None]:
        """Raise a clearer error where the file turns out to be of another format."""
        try:
            yield
        except GateError as error:
            real_cause = explain_wrong_file(sample, name, self.format)
            if real_cause is None:
                raise
            raise real_cause from error


READERS: dict[Format, FormatReader] = {
    reader.format: reader
    for reader in (
        FormatReader("jsonl", ".jsonl", streams=True),
        FormatReader("csv", ".csv", streams=True),
        # A named score exists only for the cases that assert it.
        FormatReader(
            "promptfoo",
            ".json",
            fails_with_cases=True,
            repeats=True,
            has_details=True,
            metrics=("score", "success"),
        ),
        FormatReader("inspect", ".eval", repeats=True, has_details=True),
        FormatReader("lm-eval", ".jsonl", has_details=True),
        FormatReader("deepeval", ".json", fails_with_cases=True, has_details=True),
        FormatReader("junit", ".xml", fails_with_cases=True, reads_folders=True),
        # No failure is excused: a test that fails after it was timed keeps its time, so a wrong answer could gain.
        FormatReader("pytest-benchmark", ".json"),
        FormatReader("hyperfine", ".json"),
        FormatReader("trec", ".run", metrics=("ndcg@10", "mrr", "map"), streams=True),
        FormatReader("swe-bench", ".json"),
        FormatReader("tau-bench", ".json", repeats=True),
        # Other units exist only for the benchmarks that report them.
        FormatReader("go", ".txt", fails_with_cases=True, metrics=("seconds",), streams=True),
        FormatReader("criterion", ".txt", fails_with_cases=True, streams=True),
        FormatReader("google-benchmark", ".json"),
        FormatReader("jmh", ".json"),
        FormatReader("metrics", ".txt", may_be_printed=True),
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
