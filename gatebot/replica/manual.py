"""A replica started by hand, for trying things against the data that the gate uses.

It is not sandboxed, and its service runs from the checkout, so that edits take effect and the port can be reached.
"""

import contextlib
import hashlib
import os
import shlex
import socket
import subprocess
from collections.abc import Callable, Iterator
from functools import cached_property
from pathlib import Path
from typing import Literal

from filelock import FileLock

from gatebot.errors import Failed, GateError
from gatebot.files import remove_tree, write_atomically
from gatebot.git import Repository
from gatebot.model.replica import Replica
from gatebot.protect.policy import load_policy
from gatebot.replica.control import Control, listener, supervisor_argv
from gatebot.replica.service import Service, service_variables
from gatebot.sandbox.box import copy_tree
from gatebot.sandbox.log import Log, Masks
from gatebot.sandbox.scratch import new_scratch
from gatebot.snapshot.cache import cache_folder
from gatebot.snapshot.configured import digest_of, snapshot_folder
from gatebot.text import counted, first_few, printable

State = Literal["running", "stopped"]


class ManualReplica:
    def __init__(self, repository: Repository, name: str | None, *, starting: bool) -> None:
        self._repository = repository
        parent = cache_folder() / "replicas" / hashlib.sha256(os.fsencode(repository.root)).hexdigest()[:12]
        # One that was started stays within reach, whatever has been checked out since.
        started = [] if starting else [path.parent.name for path in parent.glob("*/replica.env")]
        only = started[0] if len(started) == 1 and not name else name
        self.name = only if only in started else _chosen(repository, name)[0]
        self.folder = parent / self.name
        self.env_path = self.folder / "replica.env"  # written last: without it, nothing here is complete
        self._runtime = self.folder / "runtime"  # a link to a folder whose path is short enough for sockets
        self._lock = FileLock(f"{self.folder}.lock")

    @cached_property
    def _settings(self) -> Replica:
        return _chosen(self._repository, self.name)[1]

    def state(self) -> State:
        if not self.env_path.exists():
            return "stopped"
        with self._keeper() as keeper:
            alive = keeper and keeper.status("start") in (None, 0) and keeper.order("occupied")
            return "running" if alive or not self._runtime.is_symlink() else "stopped"

    def start(self, announce: Callable[[str], None]) -> None:
        digest = digest_of(self._repository, "HEAD", self._settings)
        with self._lock:
            if self.state() == "running":
                if digest in self.env_path.read_text():
                    return
                raise GateError(
                    "replica-running",
                    f"{self.name} is running on another snapshot.",
                    "Run `gatebot replica stop`.",
                )
            self.stop()
            try:
                self._start(digest, announce)
            except BaseException:
                self.stop()
                raise

    def stop(self) -> None:
        """The keeper ends its own children. No pid is ever stored, so none can have been reused."""
        with self._lock:
            self.env_path.unlink(missing_ok=True)
            with self._keeper() as keeper:
                if keeper:
                    keeper.order("end")
            if self._runtime.is_symlink():
                remove_tree(self._runtime.resolve())
            remove_tree(self.folder)

    def _start(self, digest: str, announce: Callable[[str], None]) -> None:
        data = self.folder / "data"
        data.mkdir(parents=True, mode=0o700)
        snapshot = snapshot_folder(self._repository, "HEAD", self._settings, digest, data, announce)
        if snapshot != data:
            copy_tree(snapshot, data)
        variables = {"GATEBOT_REPLICA": str(data), "GATEBOT_SNAPSHOT": digest}
        if self._settings.start:
            self._runtime.symlink_to(new_scratch())
            variables |= service_variables(self._runtime.resolve())
            self._serve(variables)
        exported = (
            f"export {name}={shlex.quote(v)}\n"
            for name, v in variables.items()
            if name.startswith("GATEBOT_")
        )
        write_atomically(self.env_path, "".join(exported))

    def _serve(self, variables: dict[str, str]) -> None:
        runtime = self._runtime.resolve()
        private = {"HOME": self.folder / "home", "TMPDIR": self.folder / "tmp"}
        for folder in private.values():
            folder.mkdir()
        env = {**os.environ, **variables, **{name: str(folder) for name, folder in private.items()}}
        # Beside the folder, so that it is still there to read after a failed start.
        log_path = Path(f"{self.folder}.log")
        ours, theirs = socket.socketpair()
        with ours, log_path.open("w+b") as log:
            with theirs, listener(runtime / "door") as door, listener(runtime / "desk") as desk:
                subprocess.Popen(
                    supervisor_argv(theirs, door, desk, private_pids=False),
                    cwd=self._repository.root,
                    env=env,
                    stdin=subprocess.DEVNULL,
                    stdout=log,
                    stderr=log,
                    pass_fds=[theirs.fileno(), door.fileno(), desk.fileno(), log.fileno()],
                    start_new_session=True,
                )
            service = Service(Control(ours), runtime / "door", env, Log(log, str(log_path), Masks(())))
            service.start(self._settings)
            service.control.order("stay")

    @contextlib.contextmanager
    def _keeper(self) -> Iterator[Control | None]:
        with socket.socket(socket.AF_UNIX) as connection:
            connected = self._runtime.exists() and not connection.connect_ex(
                str(self._runtime.resolve() / "desk")
            )
            control = Control(connection)
            try:
                connected = connected and control.order("hello") is None
            except Failed:  # it was on its way out
                connected = False
            yield control if connected else None


def _chosen(repository: Repository, name: str | None) -> tuple[str, Replica]:
    policy = load_policy(repository, repository.resolve("HEAD"))
    replicas = policy.config.replicas if policy else {}
    if name is None and len(replicas) == 1:
        return next(iter(replicas.items()))
    if name in replicas:
        return name, replicas[name]
    raise GateError(
        "unknown-replica",
        f"HEAD's gatebot.toml has no replica {printable(name)}."
        if name
        else f"HEAD's gatebot.toml has {counted(len(replicas), 'replica')}.",
        f"Name one of: {first_few(replicas, 10)}." if replicas else "Commit a [replicas.NAME] table first.",
    )
