"""The run protocol: the files that a command is handed, and the rows that it hands back."""

import contextlib
import os
from collections.abc import Collection, Iterator, Mapping
from pathlib import Path

from gatebot.errors import Failed, GateError, Outage
from gatebot.files import open_untrusted
from gatebot.formats import READERS, read_pass
from gatebot.formats.rows import Row
from gatebot.model.suite import Format
from gatebot.sandbox.log import Log

FILE_NAMES = {"GATEBOT_CASES": "cases.jsonl", "GATEBOT_OUTPUTS": "outputs.jsonl"}


class Exchange:
    """A folder with one command's input files, and a place for its results."""

    def __init__(self, folder: Path, given: Mapping[str, bytes], format: Format) -> None:
        """Write the input files. `given` has the content of each, by the variable that names it."""
        self.folder = folder
        self._format = format
        self._names = {variable: FILE_NAMES[variable] for variable in given}
        for variable, content in given.items():
            (folder / self._names[variable]).write_bytes(content)
        self._names["GATEBOT_OUT"] = f"out{READERS[format].extension}"

    def variables(self, mounted_at: Path) -> dict[str, str]:
        """Return the variables that name the files, for a command that sees the folder at `mounted_at`."""
        return {variable: str(mounted_at / name) for variable, name in self._names.items()}

    def read_rows(self, key: str, known: Collection[str] | None, log: Log) -> list[Row]:
        """Read what the command named `key` wrote. Call it once that has exited."""
        out = self.folder / self._names["GATEBOT_OUT"]
        if not os.path.lexists(out):
            raise Failed(
                "no-output",
                f"`{key}` ended without writing its results.{log.quote_last_line()}",
                "Write them to the file that GATEBOT_OUT names.",
            )
        source = f"the output of `{key}`"
        with blame_the_arm(), open_untrusted(out, source) as file:
            return read_pass(self._format, file, source, known)


@contextlib.contextmanager
def blame_the_arm() -> Iterator[None]:
    """Turn an error into a failure of the pass, for code that reads what an arm wrote."""
    try:
        yield
    except Outage:
        raise
    except GateError as error:
        raise Failed(error.code, error.message, error.advice) from error
