"""Logs: what a command printed, cut to size and with secrets masked."""

import contextlib
import json
import os
import select
import threading
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import IO

from gatebot.files import MIB
from gatebot.sandbox.disk import NO_ROOM
from gatebot.text import printable, strip_colours

KEPT_BYTES = MIB  # of a log's start, and again of its end
MIN_SECRET_LENGTH = 8  # masking "1" or "true" would only ruin the log


class SecretMasker:
    """Hides the values of passed-through variables: logs and messages get uploaded, and GitHub masks neither."""

    def __init__(self, values: Iterable[str]) -> None:
        secrets = [value for value in values if len(value) >= MIN_SECRET_LENGTH]
        secrets += [json.dumps(secret, ensure_ascii=False)[1:-1] for secret in secrets]  # as JSON spells it
        # Longest first, so that a secret that contains another is masked whole.
        self._secrets = sorted(dict.fromkeys(secrets), key=len, reverse=True)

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

    def count_bytes(self) -> int:
        """Return how much has been printed so far."""
        start, left_out, end = self._read_ends()
        return len(start) + left_out + len(end)

    def text(self, since: int = 0) -> str:
        """Return what was printed after the first `since` bytes, masked, and without the middle of a long log."""
        start, left_out, end = self._read_ends()
        end = end[max(0, since - len(start) - left_out) :]
        start = start[since:]
        gap = f"\n[{left_out:,} bytes left out]\n".encode() if left_out else b""
        return self._masks.apply((start + gap + end).decode(errors="replace"))

    def plain_text(self) -> str:
        """Return the text without colours, for quoting. It is masked again, since a colour can split a secret."""
        return self._masks.apply(strip_colours(self.text()))

    def _read_ends(self) -> tuple[bytes, int, bytes]:
        """Return the log's start, the number of bytes after it that are left out, and its end."""
        descriptor = self.file.fileno()
        left_out = max(0, os.fstat(descriptor).st_size - 2 * KEPT_BYTES)
        return (
            os.pread(descriptor, KEPT_BYTES, 0),
            left_out,
            os.pread(descriptor, KEPT_BYTES, KEPT_BYTES + left_out),
        )

    def describe_location(self) -> str:
        """Return a sentence that tells the user where to find this log."""
        return f"See {self.name}."

    def quote_last_line(self) -> str:
        """Return a sentence to append to a message, which quotes the last line, or "" for an empty log.

        The last line is where most programs say why they failed.
        """
        last_line = self.plain_text().strip().rpartition("\n")[2].strip()
        if not last_line:
            return ""
        return f" Its last line was: {printable(last_line, 300)}"


class PipedLog(Log):
    """A log that is a pipe. Only its two ends are kept, in memory, so no amount of printing takes up disk space."""

    def __init__(self, name: str, masks: SecretMasker) -> None:
        self._source, sink = os.pipe()
        os.set_blocking(self._source, False)
        super().__init__(os.fdopen(sink, "wb"), name, masks)
        self._kept = bytearray()
        self._left_out = 0
        self._lock = threading.Lock()
        # Waiting for the pipe's end would not do: without a sandbox, a stray process can keep it open.
        self._closing, self._close_signal = os.pipe()
        self._reader = threading.Thread(target=self._read_until_closed, daemon=True)
        self._reader.start()

    def close(self) -> None:
        os.close(self._close_signal)
        self._reader.join()
        self.file.close()
        os.close(self._source)
        os.close(self._closing)

    def _read_until_closed(self) -> None:
        waiting = select.poll()
        waiting.register(self._source, select.POLLIN)
        waiting.register(self._closing, select.POLLIN)
        while self._closing not in dict(waiting.poll()):
            self._read_pipe(keep=4 * KEPT_BYTES)  # cutting only now and then spares copying

    def _read_pipe(self, keep: int) -> None:
        """Take all that is in the pipe. If that makes more than `keep` bytes, cut the middle out."""
        with self._lock:
            with contextlib.suppress(BlockingIOError):
                self._kept += os.read(self._source, MIB)
            if len(self._kept) > keep:
                self._left_out += len(self._kept) - 2 * KEPT_BYTES
                del self._kept[KEPT_BYTES:-KEPT_BYTES]

    def _read_ends(self) -> tuple[bytes, int, bytes]:
        self._read_pipe(keep=2 * KEPT_BYTES)
        with self._lock:
            return bytes(self._kept[:KEPT_BYTES]), self._left_out, bytes(self._kept[KEPT_BYTES:])


@contextlib.contextmanager
def record_log(logs: Path, name: str, masks: SecretMasker, *, wanted: bool = True) -> Iterator[Log]:
    """Yield a new log, and afterwards save it as `logs / name` if it is `wanted`.

    Until then it has no name, since a name would tell the command which arm it is in.
    """
    with contextlib.closing(PipedLog(f"{logs.name}/{name} in the run folder", masks)) as log:
        try:
            yield log
        finally:
            if wanted:
                _save_log(logs / name, log.text())


def _save_log(path: Path, text: str) -> None:
    """Write a log. On a full disk it is left out: that must not hide why its command failed."""
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(text, encoding="utf-8")
    except OSError as error:
        if error.errno not in NO_ROOM:
            raise
        path.unlink(missing_ok=True)
