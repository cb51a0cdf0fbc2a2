"""The run protocol: the files that a command is handed, and the rows that it hands back."""

import contextlib
import io
import os
from collections.abc import Collection, Iterator, Mapping
from pathlib import Path
from typing import IO

from gatebot.errors import Failed, GateError, Outage
from gatebot.files import is_real_folder, open_untrusted
from gatebot.formats import READERS, read_pass
from gatebot.formats.folders import join_reports
from gatebot.formats.rows import Row
from gatebot.model.suite import Format
from gatebot.sandbox.log import Log
from gatebot.sandbox.shell_command import describe_crash

FILE_NAMES = {"GATEBOT_CASES": "cases.jsonl", "GATEBOT_OUTPUTS": "outputs.jsonl"}


class Exchange:
    """A folder with one command's input files, and a place for its results."""

    def __init__(
        self, folder: Path, given: Mapping[str, bytes], format: Format, *, only_outputs: bool = False
    ) -> None:
        """Write the input files. `given` has the content of each, by the variable that names it.

        With `only_outputs`, the results are a tool's file whose scores are to be ignored.
        """
        self._only_outputs = only_outputs
        self.folder = folder
        self._format = format
        self._printed = ""
        self._names = {variable: FILE_NAMES[variable] for variable in given}
        for variable, content in given.items():
            (folder / self._names[variable]).write_bytes(content)
        self._names["GATEBOT_OUT"] = f"out{READERS[format].extension}"

    def variables(self, mounted_at: Path) -> dict[str, str]:
        """Return the variables that name the files, for a command that sees the folder at `mounted_at`."""
        return {variable: str(mounted_at / name) for variable, name in self._names.items()}

    @contextlib.contextmanager
    def capture_printed(self, log: Log) -> Iterator[None]:
        """Keep what is printed during the block, which may stand for the file. A pass's other runs share the log."""
        start = log.count_bytes()
        yield
        if READERS[self._format].may_be_printed:
            self._printed = log.text(since=start)

    def has_results(self) -> bool:
        return os.path.lexists(self.folder / self._names["GATEBOT_OUT"])

    def read_rows(self, key: str, known: Collection[str] | None, log: Log, status: int = 0) -> list[Row]:
        """Read what the command named `key` wrote. An exit `status` other than 0 needs a failed case to explain it."""
        source = f"the output of `{key}`"
        try:
            with blame_the_arm(), self._open_results(key, source, log) as file:
                if self._only_outputs:
                    rows = READERS[self._format].read_outputs(file.read(), source, known or ())
                else:
                    rows = read_pass(self._format, file, source, known)
        except Failed as failure:
            if status and failure.code in ("no-output", "no-cases"):
                raise describe_crash(key, status, log) from failure
            raise
        if status and not any(row.failed or row.error is not None for row in rows):
            raise describe_crash(key, status, log, "though its results show no failure")
        return rows

    def _open_results(self, key: str, source: str, log: Log) -> contextlib.AbstractContextManager[IO[bytes]]:
        out = self.folder / self._names["GATEBOT_OUT"]
        reader = READERS[self._format]
        if reader.reads_folders and is_real_folder(out):
            return io.BytesIO(join_reports(out, source))
        if os.path.lexists(out):
            return open_untrusted(out, source)
        if reader.may_be_printed:
            return io.BytesIO(self._printed.encode())
        raise Failed(
            "no-output",
            f"`{key}` ended without writing its results.{log.quote_last_line()}",
            "Write them to the file that GATEBOT_OUT names.",
        )


@contextlib.contextmanager
def blame_the_arm() -> Iterator[None]:
    """Turn an error into a failure of the pass, for code that reads what an arm wrote."""
    try:
        yield
    except Outage:
        raise
    except GateError as error:
        raise Failed(error.code, error.message, error.advice) from error
