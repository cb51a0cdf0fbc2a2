"""Logs: what a command printed, cut to size and with secrets masked."""

import contextlib
import os
import tempfile
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import IO

from gatebot.files import MIB
from gatebot.text import printable

KEPT_BYTES = MIB  # of a log's start, and again of its end
MIN_SECRET_LENGTH = 8  # masking "1" or "true" would only ruin the log


class SecretMasker:
    """Hides the values of passed-through variables: logs and messages get uploaded, and GitHub masks neither."""

    def __init__(self, values: Iterable[str]) -> None:
        secrets = [value for value in values if len(value) >= MIN_SECRET_LENGTH]
        # Longest first, so that a secret that contains another is masked whole.
        self._secrets = sorted(secrets, key=len, reverse=True)

    def apply(self, text: str) -> str:
        """Return `text` with "***" in place of each secret."""
        for secret in self._secrets:
            text = text.replace(secret, "***")
        return text


class Log:
    """An open file that a command prints to, and the name by which messages refer to it."""

    def __init__(self, file: IO[bytes], name: str, masks: SecretMasker) -> None:
        self.file = file
        self.name = name
        self._masks = masks

    def text(self) -> str:
        """Return what has been printed so far, masked, and without the middle of a long log."""
        descriptor = self.file.fileno()
        size = os.fstat(descriptor).st_size
        left_out = size - 2 * KEPT_BYTES
        if left_out <= 0:
            data = os.pread(descriptor, size, 0)
        else:
            start = os.pread(descriptor, KEPT_BYTES, 0)
            end = os.pread(descriptor, KEPT_BYTES, size - KEPT_BYTES)
            data = start + f"\n[{left_out:,} bytes left out]\n".encode() + end
        return self._masks.apply(data.decode(errors="replace"))

    def describe_location(self) -> str:
        """Return a sentence that tells the user where to find this log."""
        return f"See {self.name}."

    def quote_last_line(self) -> str:
        """Return a sentence to append to a message, which quotes the last line, or "" for an empty log.

        The last line is where most programs say why they failed.
        """
        last_line = self.text().strip().rpartition("\n")[2].strip()
        if not last_line:
            return ""
        return f" Its last line was: {printable(last_line, 300)}"


@contextlib.contextmanager
def record_log(logs: Path, name: str, masks: SecretMasker, *, wanted: bool = True) -> Iterator[Log]:
    """Yield a new log, and afterwards save it as `logs / name` if it is `wanted`.

    Until then its file has no name, since a name would tell the command which arm it is in.
    """
    with tempfile.TemporaryFile() as file:
        log = Log(file, f"{logs.name}/{name} in the run folder", masks)
        try:
            yield log
        finally:
            if wanted:
                path = logs / name
                path.parent.mkdir(parents=True, exist_ok=True)
                path.write_text(log.text(), encoding="utf-8")
