"""gatebot's side of a meter: the command that starts one, and reading its figures."""

import contextlib
import os
import shutil
import socket
from collections.abc import Iterator, Mapping
from typing import NamedTuple

from gatebot.errors import Failed, GateError
from gatebot.sandbox.process import build_script_argv
from gatebot.sandbox.shell_command import ShellCommand

READY_SECONDS = 30


class Usage(NamedTuple):
    """What a command used, with all its children. Each field is named after its metric."""

    wall_seconds: float
    cpu_seconds: float
    peak_mb: float
    instructions: float


class MeteredCommand:
    """A command that is wrapped in a meter, and the connection to that meter."""

    def __init__(
        self, command: ShellCommand, ours: socket.socket, theirs: socket.socket, valgrind: str
    ) -> None:
        self.descriptor = theirs.fileno()  # which the meter must inherit
        wrapper = [*build_script_argv("gatebot.sandbox", "meter.py"), str(self.descriptor), valgrind]
        self.command = command._replace(wrapper=wrapper)
        self._connection = ours

    def wait_until_ready(self) -> None:
        """Wait until other processes in the sandbox can no longer tamper with the meter."""
        self._connection.settimeout(READY_SECONDS)
        try:
            self._connection.recv(1, socket.MSG_PEEK)
        except TimeoutError as error:
            raise Failed("unmeasured", "the process that measures `run` did not start.") from error

    def release(self) -> None:
        """Let the meter start its command."""
        self._connection.sendall(b".")

    def read_usage(self) -> Usage:
        """Return the figures of a meter that has ended. Raise `Failed` if it gave none, or lost a count."""
        self._connection.setblocking(False)
        try:
            figures = self._connection.recv(1024).removeprefix(b".")
            usage = Usage._make(map(float, figures.split()))
        except (OSError, TypeError, ValueError) as error:
            raise Failed(
                "unmeasured", "the process that measures `run` was ended.", "Look for a stray `kill`."
            ) from error
        if usage.instructions < 0:
            raise Failed(
                "unmeasured",
                "a process of `run` ended without giving its count of instructions.",
                "Let each process exit, or end it with SIGTERM and not SIGKILL.",
            )
        return usage


@contextlib.contextmanager
def open_meter(command: ShellCommand, valgrind: str = "") -> Iterator[MeteredCommand]:
    """Yield the command, ready to be measured once. Given the path of valgrind, its instructions are counted."""
    ours, theirs = socket.socketpair()
    with ours, theirs:
        yield MeteredCommand(command, ours, theirs, valgrind)


def find_valgrind(toolchain: Mapping[str, str]) -> str:
    """Return the path of valgrind among an arm's tools. Raise if there is none."""
    program = shutil.which("valgrind", path=toolchain.get("PATH", os.defpath))
    if not program:
        raise GateError(
            "no-valgrind",
            "The metric `instructions` needs valgrind, which is not on PATH.",
            "Install it (`apt-get install valgrind`), or measure `cpu_seconds`.",
        )
    return program
