"""An arm's service: started on a replica, waited for, and always stopped."""

import contextlib
import signal
import socket
import time
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path

import httpx

from gatebot.errors import Failed
from gatebot.model.replica import Replica
from gatebot.model.values import Command
from gatebot.replica.supervisor import GRACE_SECONDS
from gatebot.replica.supervisor_client import SupervisorClient, build_supervisor_argv, listen_at
from gatebot.sandbox import process
from gatebot.sandbox.log import Log
from gatebot.sandbox.process import Launch
from gatebot.sandbox.shell_command import ShellCommand, TimeLimit, describe_crash

READY_SECONDS = 5  # for one attempt


def choose_service_variables(runtime: Path) -> dict[str, str]:
    """Return the variables that say where a service may listen."""
    # The port is free on the machine, in case the sandbox shares its network.
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    return {
        "XDG_RUNTIME_DIR": str(runtime),
        "GATEBOT_SOCKET": str(runtime / "service.sock"),
        "GATEBOT_PORT": str(port),
    }


@dataclass(frozen=True)
class Service:
    """A service, and the commands beside it, as gatebot drives them through their supervisor."""

    control: SupervisorClient
    relay: Path  # a socket outside the sandbox, which the supervisor connects to the service
    env: Mapping[str, str]
    log: Log

    def start(self, replica: Replica) -> None:
        """Start the service, and wait until it is ready."""
        limit = TimeLimit("ready_timeout", replica.ready_timeout)
        self.spawn(ShellCommand("start", replica.start or "", limit, {}), self.log)
        pauses = _generate_pauses(longest=0.25)
        problem = None
        while limit.left > 0:
            with limit.running():
                has_ended = not self.control.send_request("occupied")
                self.require_alive()  # second, so that a crash between the two keeps its status
                problem = self._find_why_unready(replica, limit)
                if problem is None:
                    return
                if has_ended:
                    raise describe_crash("start", 0, self.log)
                time.sleep(next(pauses))
        raise Failed(
            "service-not-ready",
            f"the service was not ready after {replica.ready_timeout}: {problem}.{self.log.quote_last_line()}",
            f"{self.log.describe_location()} If it is only slow, raise `ready_timeout`.",
        )

    def require_alive(self) -> None:
        status = self.control.status("start")
        if status:  # status 0 is a command that put its server in the background
            raise describe_crash("start", status, self.log)

    def client(self) -> httpx.Client:
        """Return an HTTP client that reaches the service."""
        # It is plain HTTP, so spare the time that loading certificates takes.
        transport = httpx.HTTPTransport(uds=str(self.relay), verify=False)
        return httpx.Client(transport=transport, base_url="http://localhost", trust_env=False)

    def run(self, command: ShellCommand, log: Log) -> int:
        """Run a command beside the service, and return its status. Raise `Failed` unless that is 0 or tolerated."""
        self.spawn(command, log)
        return self.wait(command, log)

    def spawn(self, command: ShellCommand, log: Log, handed: int = 0) -> None:
        """Start a command. `handed` is one of the supervisor's descriptors, which becomes the command's alone."""
        env = {**self.env, **command.env}
        more = [handed] if handed else []
        self.control.send_request(
            "start", _name_process(command), command.argv(), env, log.file.fileno(), *more
        )

    def wait(self, command: ShellCommand, log: Log) -> int:
        """Return the status of a command that was started. Raise `Failed` unless that is 0 or tolerated."""
        status = self._wait_for_status(command)
        self.require_alive()  # the likelier cause, if both failed
        return command.require_success(status, log)

    def _find_why_unready(self, replica: Replica, limit: TimeLimit) -> str | None:
        if isinstance(replica.ready, Command):
            command = ShellCommand("ready", replica.ready.run, limit, {})
            self.spawn(command, self.log)
            status = self._wait_for_status(command)
            return None if status == 0 else "the `ready` command did not succeed"
        if not self.control.send_request("listening"):
            return "nothing listens on GATEBOT_SOCKET, or on GATEBOT_PORT at 127.0.0.1"
        if not replica.ready:
            return None
        timeout = min(max(limit.left, 0.5), READY_SECONDS)
        try:
            with self.client() as client, client.stream("GET", replica.ready, timeout=timeout) as reply:
                return None if reply.is_success else f"GET {replica.ready} answered {reply.status_code}"
        except httpx.HTTPError:
            return f"GET {replica.ready} got no answer"

    def _wait_for_status(self, command: ShellCommand) -> int | None:
        """Return the command's exit status, or None if time ran out."""
        deadline = time.monotonic() + command.limit.left
        pauses = _generate_pauses(longest=0.02)
        while (status := self.control.status(_name_process(command))) is None and time.monotonic() < deadline:
            time.sleep(next(pauses))
        return status


def _name_process(command: ShellCommand) -> str:
    """Return the supervisor's name for a command. A wrapped one may wait while the plain one warms the service up."""
    return f"wrapped {command.key}" if command.wrapper else command.key


def _generate_pauses(longest: float) -> Iterator[float]:
    """Yield pauses that are short at first, so that a quick command is not kept waiting."""
    pause = 0.001
    while True:
        pause = min(pause * 1.2, longest)
        yield pause


@contextlib.contextmanager
def start_supervisor(
    sandbox: Launch, relay: Path, log: Log, other_log: Log, *, private_pids: bool
) -> Iterator[Service]:
    """Start a supervisor in an open sandbox. The commands that it is given can write to either log."""
    ours, theirs = socket.socketpair()
    with ours, theirs, listen_at(relay) as relay_socket:
        handed = [theirs.fileno(), relay_socket.fileno(), log.file.fileno(), other_log.file.fileno()]
        launch = sandbox.with_command(
            build_supervisor_argv(theirs, relay_socket, private_pids=private_pids), {}
        )
        # Asked to stop, not killed: without a sandbox, only the supervisor can end what it started.
        launch = launch._replace(halt_signal=signal.SIGTERM)
        with process.start(launch, log.file, handed) as supervisor:
            # With these closed here, a supervisor that dies is noticed at once.
            theirs.close()
            relay_socket.close()
            service = Service(SupervisorClient(ours), relay, sandbox.env, log)
            try:
                yield service
            finally:
                service.control.disconnect()
                with process.kill_after(supervisor, GRACE_SECONDS + 3):
                    supervisor.wait()
