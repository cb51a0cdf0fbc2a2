"""gatebot's side of a supervisor: the command that starts one, and the client that sends it requests."""

import contextlib
import marshal
import socket
from pathlib import Path
from typing import Any

from gatebot.errors import Failed
from gatebot.sandbox.process import build_script_argv

ANSWER_TIMEOUT_SECONDS = 30


def build_supervisor_argv(*sockets: socket.socket, private_pids: bool) -> list[str]:
    """Return the command that starts a supervisor on the sockets that `supervisor.main` takes.

    `private_pids` declares that it will run in a pid namespace of its own, and may end every process there.
    """
    descriptors = [str(each.fileno()) for each in sockets]
    declaration = "private-pids" if private_pids else "shared-pids"
    return [*build_script_argv("gatebot.replica", "supervisor.py"), *descriptors, declaration]


def listen_at(path: Path) -> socket.socket:
    """Return a Unix socket that listens at `path`."""
    server = socket.socket(socket.AF_UNIX)
    server.bind(str(path))
    server.listen()
    return server


class SupervisorClient:
    """A connection to a supervisor, over which gatebot sends requests."""

    def __init__(self, connection: socket.socket) -> None:
        self._connection = connection
        self._connection.settimeout(ANSWER_TIMEOUT_SECONDS)

    def send_request(self, name: str, *arguments: Any) -> int | None:
        """Send one of the requests in `supervisor.HANDLERS`, and return the answer.

        The supervisor shares a sandbox with an arm, so its answer is never read as more than a number.
        """
        try:
            self._connection.sendall(marshal.dumps((name, arguments)))
            answer = self._connection.recv(64)
            return None if answer == b"-" else int(answer)
        except (OSError, ValueError) as error:
            raise Failed(
                "service-failed", "the process that keeps the service was ended.", "Look for a stray `kill`."
            ) from error

    def status(self, name: str) -> int | None:
        """Return the exit status of the command that was started under `name`, or None while it runs."""
        return self.send_request("poll", name)

    def disconnect(self) -> None:
        """Disconnect, which makes the supervisor end everything that it started. Any thread may call this."""
        with contextlib.suppress(OSError):
            self._connection.shutdown(socket.SHUT_RDWR)
