"""Starting a child process so that it can always be ended, with everything that it started."""

import contextlib
import os
import signal
import subprocess
import sys
import threading
from collections.abc import Iterator, Mapping, Sequence
from importlib import resources
from pathlib import Path
from typing import IO, NamedTuple, Self


class Halt:
    """A switch that ends, from any thread, the processes started under it and any that still will be."""

    def __init__(self) -> None:
        self.triggered = False
        self._signals: dict[int, signal.Signals] = {}
        self._lock = threading.Lock()

    def trigger(self) -> None:
        with self._lock:
            self.triggered = True
            for leader, number in self._signals.items():
                kill_group(leader, number)

    @contextlib.contextmanager
    def watch(self, leader: int, number: signal.Signals) -> Iterator[None]:
        """Send the signal `number` to the process group of `leader` if the switch is triggered."""
        with self._lock:
            self._signals[leader] = number
            if self.triggered:
                kill_group(leader)
        try:
            yield
        finally:
            with self._lock:
                del self._signals[leader]


class Launch(NamedTuple):
    """How to start a process. An open sandbox gives one whose `argv` still lacks the command to confine."""

    argv: Sequence[str]
    cwd: Path
    env: Mapping[str, str]
    halt: Halt | None = None
    halt_signal: signal.Signals = signal.SIGKILL
    descriptors: Sequence[int] = ()  # that `argv` names, and the process must inherit

    def with_command(self, argv: Sequence[str], env: Mapping[str, str]) -> Self:
        """Return this launch with more arguments and variables."""
        return self._replace(argv=[*self.argv, *argv], env={**self.env, **env})

    def with_descriptor(self, descriptor: int) -> Self:
        """Return this launch with one more descriptor for the process to inherit."""
        return self._replace(descriptors=[*self.descriptors, descriptor])


def find_base_interpreter() -> Path:
    """Return the Python that gatebot runs on, outside any virtual environment."""
    return Path(getattr(sys, "_base_executable", sys.executable)).resolve()


def build_script_argv(package: str, file: str) -> list[str]:
    """Return the command that runs one of gatebot's own scripts inside a sandbox."""
    # As text, and with the Python beneath any virtual environment: gatebot's own files are not in the sandbox.
    source = resources.files(package).joinpath(file).read_text()
    return [str(find_base_interpreter()), "-I", "-S", "-c", source]


@contextlib.contextmanager
def start(launch: Launch, log: IO[bytes], pass_fds: Sequence[int] = ()) -> Iterator[subprocess.Popen[bytes]]:
    """Start a process in a group of its own, and kill that group on the way out, however that comes about."""
    process = subprocess.Popen(
        launch.argv,
        cwd=launch.cwd,
        env=launch.env,
        stdin=subprocess.DEVNULL,
        stdout=log,
        stderr=subprocess.STDOUT,
        pass_fds=[*launch.descriptors, *pass_fds],
        start_new_session=True,
    )
    halt = launch.halt or Halt()
    try:
        with halt.watch(process.pid, launch.halt_signal):
            yield process
    finally:
        kill_group(process.pid)
        process.wait()


@contextlib.contextmanager
def kill_after(process: subprocess.Popen[bytes], seconds: float) -> Iterator[threading.Event]:
    """Kill the process's group after `seconds`, and set the event if it came to that."""
    expired = threading.Event()

    def expire() -> None:
        expired.set()
        kill_group(process.pid)

    # Not wait(timeout=...), which polls and would add up to 50 ms to every pass.
    timer = threading.Timer(seconds, expire)
    timer.daemon = True
    timer.start()
    try:
        yield expired
    finally:
        timer.cancel()


def run(launch: Launch, log: IO[bytes], seconds: float) -> int | None:
    """Run a process to its end. Return its exit status, or None if time ran out."""
    with start(launch, log) as process, kill_after(process, seconds) as expired:
        status = process.wait()
    return None if expired.is_set() else status


def kill_group(leader: int, number: signal.Signals = signal.SIGKILL) -> None:
    with contextlib.suppress(ProcessLookupError, PermissionError):  # macOS says the latter of zombies
        os.killpg(leader, number)
