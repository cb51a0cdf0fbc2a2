"""One owner for each shard.

An owner is alive while it holds a lock on its claim, which the kernel drops the moment that it dies. Such locks may
not reach another machine that shares the folder, so from there an owner is alive while it keeps touching the claim.
"""

import contextlib
import fcntl
import os
import secrets
import socket
import time
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import BinaryIO

from filelock import FileLock

from gatebot.errors import GateError
from gatebot.files import read_bytes, write_atomically
from gatebot.model.base import Reason
from gatebot.model.parse import parse_document
from gatebot.model.results import Round
from gatebot.model.workers import Claim
from gatebot.run_folder import RunFolder

LEASE_SECONDS = 60


class ShardLocks:
    def __init__(self, folder: RunFolder) -> None:
        self._folder = folder
        self._ours = Claim(token=secrets.token_hex(16), host=socket.gethostname(), pid=os.getpid())
        self._held: dict[int, BinaryIO] = {}
        self._lock = FileLock(folder.workers_path / ".lock")  # held only for a moment

    def read(self, shard: int) -> Claim | None:
        path = self._path(shard)
        data = read_bytes(path) if path.exists() else b""  # a power cut can leave it empty
        return parse_document(Claim, data, str(path)) if data else None

    def owner(self, shard: int) -> Claim | None:
        """The shard's owner, if it is alive."""
        with self._lock:
            claim = self.read(shard)
            if not claim or claim.failure:
                return None
            with self._path(shard).open("rb") as file:
                try:
                    fcntl.flock(file, fcntl.LOCK_SH | fcntl.LOCK_NB)
                except BlockingIOError:
                    return claim
                silence = time.time() - os.fstat(file.fileno()).st_mtime
            return claim if claim.host != self._ours.host and silence < LEASE_SECONDS else None

    @contextlib.contextmanager
    def owning(self, shards: Iterable[int]) -> Iterator[None]:
        failure = None
        try:
            with self._lock:
                for shard in shards:
                    self._take(shard)
            yield
        except GateError as error:
            failure = None if error.code in ("shard-busy", "cancelled") else Reason.of(error)
            raise
        finally:
            self._release(failure)

    def touch(self) -> None:
        for file in list(self._held.values()):
            with contextlib.suppress(OSError, ValueError):  # released meanwhile
                os.utime(file.fileno())

    def commit(self, result: Round) -> None:
        """Store a round, unless the shard has been taken over or the run cancelled since it started."""
        with self._lock:
            self._folder.require_not_cancelled()
            if self.read(result.shard) != self._ours:
                raise GateError(
                    "shard-busy",
                    f"Another worker has taken over shard {result.shard}.",
                    "Leave it to that worker.",
                )
            self._folder.write_round(result)

    def _take(self, shard: int) -> None:
        if owner := self.owner(shard):
            raise GateError(
                "shard-busy",
                f"Shard {shard} is being run by process {owner.pid} on {owner.host}.",
                "Wait for it, or stop that process. `gatebot status` shows its progress.",
            )
        write_atomically(self._path(shard), self._ours.to_json())
        self._held[shard] = self._path(shard).open("r+b")
        fcntl.flock(self._held[shard], fcntl.LOCK_EX)

    def _release(self, failure: Reason | None) -> None:
        with self._lock:
            while self._held:
                shard, file = self._held.popitem()
                with file:
                    if self.read(shard) != self._ours:
                        continue
                    if failure:
                        write_atomically(self._path(shard), self._ours.replace(failure=failure).to_json())
                    else:
                        self._path(shard).unlink()

    def _path(self, shard: int) -> Path:
        return self._folder.workers_path / f"shard-{shard}.json"
