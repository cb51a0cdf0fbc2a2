"""Giving each shard of a run folder one owner at a time.

An owner is alive while it has a lock on its claim, which the kernel drops the moment that it dies. Such locks may
not reach another machine that shares the folder, so from there an owner is alive while it keeps touching the claim.
"""

import contextlib
import fcntl
import os
import secrets
import socket
import threading
import time
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path
from typing import BinaryIO

from filelock import FileLock

from gatebot.errors import GateError
from gatebot.files import read_bytes, write_atomically
from gatebot.judge.replay import Slot
from gatebot.model.base import Reason
from gatebot.model.parse import parse_document
from gatebot.model.results import Pass
from gatebot.model.workers import Claim
from gatebot.run_folder import RunFolder
from gatebot.sandbox.process import Halt

LEASE_SECONDS = 60
TOUCH_SECONDS = 0.25
CONFIRMATION = 0  # it is claimed as a shard is, and shards count from 1


class ShardLocks:
    """One worker's claims on shards. It is also the round loop's store, since only an owner may write a round."""

    def __init__(self, folder: RunFolder) -> None:
        self._folder = folder
        self._ours = Claim(token=secrets.token_hex(16), host=socket.gethostname(), pid=os.getpid())
        self._locked_files: dict[int, BinaryIO] = {}
        self._folder_lock = FileLock(folder.workers_path / ".lock")  # taken only for a moment

    def read_claim(self, shard: int) -> Claim | None:
        path = self._path(shard)
        data = read_bytes(path) if path.exists() else b""  # a power cut can leave it empty
        return parse_document(Claim, data, str(path)) if data else None

    def find_owner(self, shard: int) -> Claim | None:
        """Return the claim of the shard's owner, if that is alive."""
        with self._folder_lock:
            claim = self.read_claim(shard)
            if not claim or claim.failure:
                return None
            with self._path(shard).open("rb") as file:
                try:
                    fcntl.flock(file, fcntl.LOCK_SH | fcntl.LOCK_NB)
                except BlockingIOError:
                    return claim
                silence = time.time() - os.fstat(file.fileno()).st_mtime
            is_elsewhere = claim.host != self._ours.host
            return claim if is_elsewhere and silence < LEASE_SECONDS else None

    @contextlib.contextmanager
    def own(self, shards: Iterable[int]) -> Iterator[None]:
        """Own the shards inside this block. An error that ends it is left in their claims, for `status` to show."""
        failure = None
        try:
            with self._folder_lock:
                for shard in shards:
                    self._take(shard)
            yield
        except GateError as error:
            if error.code not in ("shard-busy", "cancelled"):
                failure = Reason.of(error)
            raise
        finally:
            self._release(failure)

    @contextlib.contextmanager
    def keep_alive(self) -> Iterator[Halt]:
        """Keep touching the claims. Yield a switch that is triggered if the run is cancelled."""
        halt = Halt()
        done = threading.Event()

        def watch() -> None:
            while not done.wait(TOUCH_SECONDS):
                self._touch()
                if self._folder.is_cancelled():
                    halt.trigger()

        threading.Thread(target=watch, daemon=True).start()
        try:
            yield halt
        finally:
            done.set()

    def write(self, slot: Slot, passes: Mapping[str, Pass], sandboxed: bool) -> None:
        """Store a round, unless the shard has been taken over or the run cancelled since it started."""
        with self._folder_lock:
            self._folder.require_not_cancelled()
            if self.read_claim(slot.shard) != self._ours:
                raise GateError(
                    "shard-busy",
                    f"Another worker has taken over shard {slot.shard}.",
                    "Leave it to that worker.",
                )
            self._folder.write_round(slot, passes, sandboxed)

    def _touch(self) -> None:
        for file in list(self._locked_files.values()):
            with contextlib.suppress(OSError, ValueError):  # released meanwhile
                os.utime(file.fileno())

    def _take(self, shard: int) -> None:
        owner = self.find_owner(shard)
        if owner:
            work = "The confirmation" if shard == CONFIRMATION else f"Shard {shard}"
            raise GateError(
                "shard-busy",
                f"{work} is being run by process {owner.pid} on {owner.host}.",
                "Wait for it, or stop that process. `gatebot status` shows its progress.",
            )
        write_atomically(self._path(shard), self._ours.to_json())
        self._locked_files[shard] = self._path(shard).open("r+b")
        fcntl.flock(self._locked_files[shard], fcntl.LOCK_EX)

    def _release(self, failure: Reason | None) -> None:
        with self._folder_lock:
            while self._locked_files:
                shard, file = self._locked_files.popitem()
                with file:
                    if self.read_claim(shard) != self._ours:
                        continue
                    if failure:
                        write_atomically(self._path(shard), self._ours.replace(failure=failure).to_json())
                    else:
                        self._path(shard).unlink()

    def _path(self, shard: int) -> Path:
        name = "confirmation" if shard == CONFIRMATION else f"shard-{shard}"
        return self._folder.workers_path / f"{name}.json"
