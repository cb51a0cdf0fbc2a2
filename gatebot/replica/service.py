"""An arm's service: started on a replica, waited for, and always stopped."""

import contextlib
import signal
import socket
import time
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

import httpx

from gatebot.errors import Failed
from gatebot.model.replica import Replica
from gatebot.model.values import Command
from gatebot.replica.control import Control, listener, supervisor_argv
from gatebot.replica.supervisor import GRACE_SECONDS
from gatebot.sandbox import process
from gatebot.sandbox.box import Box
from gatebot.sandbox.log import Log
from gatebot.sandbox.step import Step, TimeLimit, crashed

READY_SECONDS = 5  # for one attempt


def service_variables(runtime: Path) -> dict[str, str]:
    """Where a service may listen. The port is free on the machine, in case the box shares its network."""
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    return {
        "XDG_RUNTIME_DIR": str(runtime),
        "GATEBOT_SOCKET": str(runtime / "service.sock"),
        "GATEBOT_PORT": str(port),
    }


@dataclass(frozen=True)
class Service:
    control: Control
    door: Path  # a socket outside the box, which the keeper connects to the service
    env: Mapping[str, str]
    log: Log

    def start(self, replica: Replica) -> None:
        limit = TimeLimit("ready_timeout", replica.ready_timeout)
        self._spawn(Step("start", replica.start or "", limit, {}), self.log)
        pauses = _pauses(longest=0.25)
        lack = ""
        while limit.left > 0:
            with limit.running():
                self.require_alive()
                gone = not self.control.order("occupied")
                if not (lack := self._lack(replica, limit)):
                    return
                if gone:
                    raise crashed("start", 0, self.log)
                time.sleep(next(pauses))
        raise Failed(
            "service-not-ready",
            f"the service was not ready after {replica.ready_timeout}: {lack}.{self.log.last_words()}",
            f"{self.log.pointer()} If it is only slow, raise `ready_timeout`.",
        )

    def _lack(self, replica: Replica, limit: TimeLimit) -> str:
        """What shows that the service is not ready, or nothing."""
        if isinstance(replica.ready, Command):
            status = self._finish(Step("ready", replica.ready.run, limit, {}), self.log)
            return "" if status == 0 else "the `ready` command did not succeed"
        if not self.control.order("listening"):
            return "nothing listens on GATEBOT_SOCKET, or on GATEBOT_PORT at 127.0.0.1"
        if not replica.ready:
            return ""
        timeout = min(max(limit.left, 0.5), READY_SECONDS)
        try:
            with self.client() as client, client.stream("GET", replica.ready, timeout=timeout) as reply:
                return "" if reply.is_success else f"GET {replica.ready} answered {reply.status_code}"
        except httpx.HTTPError:
            return f"GET {replica.ready} got no answer"

    def require_alive(self) -> None:
        # Status 0 is a command that put its server in the background.
        if status := self.control.status("start"):
            raise crashed("start", status, self.log)

    def client(self) -> httpx.Client:
        transport = httpx.HTTPTransport(
            uds=str(self.door), verify=False
        )  # plain HTTP: spare loading certificates
        return httpx.Client(transport=transport, base_url="http://localhost", trust_env=False)

    def run(self, step: Step, log: Log) -> None:
        """Run a command beside the service."""
        status = self._finish(step, log)
        self.require_alive()  # the likelier cause, if both failed
        step.check(status, log)

    def _spawn(self, step: Step, log: Log) -> None:
        env = {**self.env, **step.env}
        self.control.order("start", step.key, step.argv(), env, log.file.fileno())

    def _finish(self, step: Step, log: Log) -> int | None:
        self._spawn(step, log)
        deadline = time.monotonic() + step.limit.left
        pauses = _pauses(longest=0.02)
        while (status := self.control.status(step.key)) is None and time.monotonic() < deadline:
            time.sleep(next(pauses))
        return status


def _pauses(longest: float) -> Iterator[float]:
    """Short at first, so that a quick command is not kept waiting."""
    pause = 0.001
    while True:
        yield (pause := min(pause * 1.2, longest))


@contextlib.contextmanager
def keeping(box: Box, door: Path, log: Log, other_logs: Sequence[Log]) -> Iterator[Service]:
    """A keeper in the box, with nothing started yet. Its commands can write to `log` and `other_logs`."""
    ours, theirs = socket.socketpair()
    with ours, theirs, listener(door) as entrance:
        handed = [theirs.fileno(), entrance.fileno(), *(each.file.fileno() for each in (log, *other_logs))]
        # Asked to stop, not killed: without a sandbox, only the keeper can end what it started.
        launch = box.launch(supervisor_argv(theirs, entrance, private_pids=bool(box.prefix)), {})._replace(
            halt_signal=signal.SIGTERM
        )
        with process.started(launch, log.file, handed) as keeper:
            # With these closed here, a keeper that dies is noticed at once.
            theirs.close()
            entrance.close()
            service = Service(Control(ours), door, box.env, log)
            try:
                yield service
            finally:
                service.control.hang_up()
                with process.time_limit(keeper, GRACE_SECONDS + 3):
                    keeper.wait()
