"""A reply as it came from the provider, with its timing, so that it can be played to any arm."""

import threading
import time
from array import array
from collections.abc import Iterator
from typing import IO

from gatebot.errors import GateError


class Spool:
    """One file with the bytes of all of a round's replies."""

    def __init__(self, file: IO[bytes]) -> None:
        self._file = file
        self._size = 0
        self._lock = threading.Lock()

    def append(self, data: bytes) -> int:
        """Add the bytes, and return their offset."""
        with self._lock:
            offset = self._file.seek(self._size)
            self._size += self._file.write(data)
            return offset

    def read(self, offset: int, size: int) -> bytes:
        with self._lock:
            self._file.seek(offset)
            return self._file.read(size)


class Recording:
    """One reply. It is written at the provider's pace, so a caller that reads slowly or leaves changes nothing."""

    def __init__(self, spool: Spool) -> None:
        self.status = 0
        self.content_type = ""
        self.tokens = 0
        self.was_retried = False
        self.was_delivered = False  # a caller was still there when it began to come
        self.failure: GateError | None = None  # why it is not whole
        self._spool = spool
        self._started = time.monotonic()
        # For each piece. Arrays, because a stream has a piece for every token.
        self._offsets = array("Q")
        self._sizes = array("I")
        self._seconds = array("f")
        self._is_finished = False
        self._changed = threading.Condition()

    def is_successful(self) -> bool:
        return self._is_finished and self.status == 200 and not self.failure

    def is_empty(self) -> bool:
        return not self._offsets

    def restart_clock(self) -> None:
        """Time the reply from now. The wait before a retry is no part of it, since an arm can bring that about."""
        self._started = time.monotonic()

    def append(self, piece: bytes) -> None:
        self.append_at(piece, time.monotonic() - self._started)

    def append_at(self, piece: bytes, seconds: float) -> None:
        """Add a piece that came this long after the request."""
        offset = self._spool.append(piece)
        with self._changed:
            self._sizes.append(len(piece))
            self._seconds.append(seconds)
            self._offsets.append(offset)
            self._changed.notify_all()

    def finish(self) -> None:
        with self._changed:
            self._is_finished = True
            self._changed.notify_all()

    def wait_until_finished(self) -> None:
        with self._changed:
            self._changed.wait_for(lambda: self._is_finished)

    def list_pieces(self) -> list[tuple[bytes, float]]:
        """Return each piece of a finished reply, with the seconds after which it came."""
        places = zip(self._offsets, self._sizes, self._seconds, strict=True)
        return [(self._spool.read(offset, size), seconds) for offset, size, seconds in places]

    def play(self, *, is_replay: bool) -> Iterator[bytes]:
        """Yield each piece as it comes or, in a replay, after as long as it took. Raise if the reply breaks off."""
        start = time.monotonic()
        index = 0
        while self._wait_for_piece(index):
            if is_replay:
                time.sleep(max(0.0, start + self._seconds[index] - time.monotonic()))
            yield self._spool.read(self._offsets[index], self._sizes[index])
            index += 1
        if self.failure:
            raise self.failure

    def _wait_for_piece(self, index: int) -> bool:
        """Wait until it is known whether the reply has this piece, and return that."""
        with self._changed:
            self._changed.wait_for(lambda: self._is_finished or index < len(self._offsets))
            return index < len(self._offsets)
