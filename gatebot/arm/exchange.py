"""The run protocol: the files that a command is handed, and the rows that it hands back."""

import contextlib
import os
from collections.abc import Collection, Iterator, Mapping
from pathlib import Path

from gatebot.errors import Failed, GateError
from gatebot.files import read_untrusted
from gatebot.formats import READERS, read_pass
from gatebot.formats.rows import Row, check_ids
from gatebot.model.suite import Format
from gatebot.sandbox.log import Log

FILE_NAMES = {"GATEBOT_CASES": "cases.jsonl", "GATEBOT_OUTPUTS": "outputs.jsonl"}


class Exchange:
    def __init__(self, folder: Path, given: Mapping[str, bytes], format: Format) -> None:
        self.folder = folder
        self._format = format
        self._names = {variable: FILE_NAMES[variable] for variable in given}
        for variable, content in given.items():
            (folder / self._names[variable]).write_bytes(content)
        self._names["GATEBOT_OUT"] = f"out{READERS[format].extension}"

    def variables(self, mounted_at: Path) -> dict[str, str]:
        return {variable: str(mounted_at / name) for variable, name in self._names.items()}

    def rows(self, key: str, known: Collection[str] | None, log: Log) -> list[Row]:
        """What the command named `key` wrote. Call it once that has exited."""
        out, source = self.folder / self._names["GATEBOT_OUT"], f"the output of `{key}`"
        if not os.path.lexists(out):
            raise Failed(
                "no-output",
                f"`{key}` ended without writing its results.{log.last_words()}",
                "Write them to the file that GATEBOT_OUT names.",
            )
        with blaming_the_arm():
            rows = read_pass(self._format, read_untrusted(out, source), source)
            check_ids(rows, source, known)
        return rows


@contextlib.contextmanager
def blaming_the_arm() -> Iterator[None]:
    try:
        yield
    except GateError as error:
        raise Failed(error.code, error.message, error.advice) from error
