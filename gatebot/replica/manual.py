"""A replica started by hand, for trying things against the data that the gate uses.

It is not sandboxed, and its service runs from the checkout, so that edits take effect and the port can be reached.
"""

import contextlib
import hashlib
import os
import shlex
import socket
import subprocess
from collections.abc import Iterator, Mapping
from functools import cached_property
from pathlib import Path
from typing import IO, Literal

from filelock import FileLock

from gatebot.cache import locate_cache_folder
from gatebot.errors import Failed, GateError
from gatebot.files import remove_tree, write_atomically
from gatebot.git import Repository
from gatebot.model.replica import Replica
from gatebot.protect.policy import load_policy
from gatebot.replica.service import Service, choose_service_variables
from gatebot.replica.supervisor_client import SupervisorClient, build_supervisor_argv, listen_at
from gatebot.sandbox.copying import copy_tree
from gatebot.sandbox.log import Log, SecretMasker
from gatebot.sandbox.scratch import new_scratch
from gatebot.snapshot.configured import compute_snapshot_digest, prepare_snapshot_folder
from gatebot.text import Announce, counted, first_few, printable

ENV_FILE = "replica.env"
RELAY_SOCKET = "relay"
CONTROL_SOCKET = "desk"  # the name is fixed: a replica that 0.1.0 started is stopped through it

ReplicaState = Literal["running", "stopped"]


class ManualReplica:
    """One of a checkout's replicas, as `gatebot replica start`, `status` and `stop` see it."""

    def __init__(self, repository: Repository, name: str | None, *, starting: bool) -> None:
        checkout_id = hashlib.sha256(os.fsencode(repository.root)).hexdigest()[:12]
        replicas_folder = locate_cache_folder() / "replicas" / checkout_id
        # One that was started stays within reach, whatever has been checked out since.
        started_name = None if starting else _find_started_replica(replicas_folder, name)
        self.name = started_name or _choose_replica(repository, name)[0]
        self.folder = replicas_folder / self.name
        self.env_path = self.folder / ENV_FILE  # written last: without it, nothing here is complete
        self._repository = repository
        self._runtime = self.folder / "runtime"  # a link to a folder whose path is short enough for sockets
        self._lock = FileLock(f"{self.folder}.lock")

    @cached_property
    def _settings(self) -> Replica:
        return _choose_replica(self._repository, self.name)[1]

    def state(self) -> ReplicaState:
        """Return "running" if the replica is complete and its service, if it has one, is alive."""
        if not self.env_path.exists():
            return "stopped"
        has_service = self._runtime.is_symlink()
        if has_service and not self._is_service_alive():
            return "stopped"
        return "running"

    def start(self, announce: Announce) -> None:
        """Start the replica from HEAD's snapshot, unless it is running on that already."""
        digest = compute_snapshot_digest(self._repository, "HEAD", self._settings)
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
                self._create(digest, announce)
            except BaseException:
                self.stop()
                raise

    def stop(self) -> None:
        """Stop the service, and remove the replica's data.

        The supervisor ends its own children. No pid is ever stored, so none can have been reused.
        """
        with self._lock:
            self.env_path.unlink(missing_ok=True)
            with self._connect_to_supervisor() as supervisor:
                if supervisor:
                    supervisor.send_request("end")
            if self._runtime.is_symlink():
                remove_tree(self._runtime.resolve())
            remove_tree(self.folder)

    def _create(self, digest: str, announce: Announce) -> None:
        """Copy the snapshot, start the service if there is one, and write replica.env."""
        data = self.folder / "data"
        data.mkdir(parents=True, mode=0o700)
        snapshot = prepare_snapshot_folder(self._repository, "HEAD", self._settings, digest, data, announce)
        if snapshot != data:
            copy_tree(snapshot, data)
        variables = {"GATEBOT_REPLICA": str(data), "GATEBOT_SNAPSHOT": digest}
        if self._settings.start:
            self._runtime.symlink_to(new_scratch())
            variables |= choose_service_variables(self._runtime.resolve())
            self._start_service(variables)
        write_atomically(self.env_path, _format_exports(variables))

    def _start_service(self, variables: Mapping[str, str]) -> None:
        """Start the service under a supervisor that outlives this process."""
        env = {**os.environ, **variables}
        for name, folder in (("HOME", self.folder / "home"), ("TMPDIR", self.folder / "tmp")):
            folder.mkdir()
            env[name] = str(folder)
        # Beside the folder, so that it is still there to read after a failed start.
        log_path = Path(f"{self.folder}.log")
        our_end, supervisor_end = socket.socketpair()
        with our_end, log_path.open("w+b") as log_file:
            with supervisor_end:
                self._start_supervisor(supervisor_end, env, log_file)
            supervisor = SupervisorClient(our_end)
            log = Log(log_file, str(log_path), SecretMasker(()))
            service = Service(supervisor, self._runtime.resolve() / RELAY_SOCKET, env, log)
            service.start(self._settings)
            supervisor.send_request("stay")

    def _start_supervisor(
        self, connection: socket.socket, env: Mapping[str, str], log_file: IO[bytes]
    ) -> None:
        runtime = self._runtime.resolve()
        with listen_at(runtime / RELAY_SOCKET) as relay, listen_at(runtime / CONTROL_SOCKET) as control:
            subprocess.Popen(
                build_supervisor_argv(connection, relay, control, private_pids=False),
                cwd=self._repository.root,
                env=env,
                stdin=subprocess.DEVNULL,
                stdout=log_file,
                stderr=log_file,
                pass_fds=[connection.fileno(), relay.fileno(), control.fileno(), log_file.fileno()],
                start_new_session=True,
            )

    def _is_service_alive(self) -> bool:
        with self._connect_to_supervisor() as supervisor:
            if supervisor is None:
                return False
            # Status 0 is a command that put its server in the background.
            return supervisor.status("start") in (None, 0) and bool(supervisor.send_request("occupied"))

    @contextlib.contextmanager
    def _connect_to_supervisor(self) -> Iterator[SupervisorClient | None]:
        """Yield a client of the replica's supervisor, or None if no supervisor answers."""
        with socket.socket(socket.AF_UNIX) as connection:
            yield self._greet_supervisor(connection)

    def _greet_supervisor(self, connection: socket.socket) -> SupervisorClient | None:
        if not self._runtime.exists():
            return None
        error_number = connection.connect_ex(str(self._runtime.resolve() / CONTROL_SOCKET))
        if error_number:
            return None
        supervisor = SupervisorClient(connection)
        try:
            supervisor.send_request("hello")
        except Failed:  # it was about to exit
            return None
        return supervisor


def _find_started_replica(replicas_folder: Path, name: str | None) -> str | None:
    """Return `name` if that replica was started. Without a name, return the only one that was."""
    started = [path.parent.name for path in replicas_folder.glob(f"*/{ENV_FILE}")]
    if not name and len(started) == 1:
        return started[0]
    return name if name in started else None


def _choose_replica(repository: Repository, name: str | None) -> tuple[str, Replica]:
    """Return the name and settings of a replica in HEAD's configuration. Without a name, return the only one."""
    policy = load_policy(repository, repository.resolve("HEAD"))
    replicas = policy.config.replicas if policy else {}
    if name is None and len(replicas) == 1:
        return next(iter(replicas.items()))
    if name in replicas:
        return name, replicas[name]
    found = f"no replica {printable(name)}" if name else counted(len(replicas), "replica")
    advice = "Commit a [replicas.NAME] table first."
    if replicas:
        advice = f"Name one of: {first_few(replicas, 10)}."
    raise GateError("unknown-replica", f"HEAD's gatebot.toml has {found}.", advice)


def _format_exports(variables: Mapping[str, str]) -> str:
    """Return shell lines that export gatebot's own variables."""
    names = [name for name in variables if name.startswith("GATEBOT_")]
    return "".join(f"export {name}={shlex.quote(variables[name])}\n" for name in names)
