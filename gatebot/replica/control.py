"""gatebot's side of the conversation with a keeper."""

import contextlib
import marshal
import socket
import sys
from importlib import resources
from pathlib import Path
from typing import Any

from gatebot.errors import Failed

PATIENCE_SECONDS = 30


def supervisor_argv(*sockets: socket.socket, sandboxed: bool) -> list[str]:
    # As text, and with the Python beneath any virtual environment: gatebot's own files are not in the box.
    source = resources.files("gatebot.replica").joinpath("supervisor.py").read_text()
    python = Path(getattr(sys, "_base_executable", sys.executable)).resolve()
    return [
        str(python),
        "-I",
        "-S",
        "-c",
        source,
        *(str(each.fileno()) for each in sockets),
        "sandboxed" if sandboxed else "bare",
    ]


def listener(path: Path) -> socket.socket:
    listening = socket.socket(socket.AF_UNIX)
    listening.bind(str(path))
    listening.listen()
    return listening


class Control:
    def __init__(self, connection: socket.socket) -> None:
        self._connection = connection
        self._connection.settimeout(PATIENCE_SECONDS)

    def order(self, name: str, *arguments: Any) -> int | None:
        """Call one of the keeper's functions. It shares a box with an arm, so its answer is only ever a number."""
        try:
            self._connection.sendall(marshal.dumps((name, arguments)))
            answer = self._connection.recv(64)
            return None if answer == b"-" else int(answer)
        except (OSError, ValueError) as error:
            raise Failed(
                "service-failed", "the process that keeps the service was ended.", "Look for a stray `kill`."
            ) from error

    def status(self, name: str) -> int | None:
        """The exit status of a command that was started under this name, or None while it runs."""
        return self.order("poll", name)

    def hang_up(self) -> None:
        """The keeper then ends everything that it started. Any thread may call this."""
        with contextlib.suppress(OSError):
            self._connection.shutdown(socket.SHUT_RDWR)
