"""One of the user's shell commands, its time limit, and what to say when it fails."""

import contextlib
import signal
import time
from collections.abc import Collection, Iterator, Mapping, Sequence
from typing import NamedTuple

from gatebot.errors import Failed
from gatebot.model.base import parse_duration
from gatebot.sandbox import process
from gatebot.sandbox.log import Log
from gatebot.sandbox.process import Launch


class TimeLimit:
    """A limit that several commands may share. Only the time that they run counts against it."""

    def __init__(self, key: str, duration: str) -> None:
        self.key = key
        self.duration = duration
        self.left = parse_duration(duration)

    @property
    def used(self) -> float:
        return parse_duration(self.duration) - self.left

    @contextlib.contextmanager
    def running(self) -> Iterator[None]:
        """Count the time inside this block against the limit."""
        start = time.monotonic()
        try:
            yield
        finally:
            self.left -= time.monotonic() - start

    def exceeded(self, what: str, log: Log) -> Failed:
        """Return the error which says that `what` ran out of time."""
        return Failed(
            "timeout",
            f"{what} was still running after {self.duration}.",
            f"{log.describe_location()} If it is only slow, raise `{self.key}`.",
        )


class ShellCommand(NamedTuple):
    """A command from gatebot.toml, with its time limit and its own variables."""

    key: str  # the configuration's name for the command
    text: str
    limit: TimeLimit
    env: Mapping[str, str]
    tolerated: Collection[int] = ()  # statuses that may say only that some cases failed
    wrapper: Sequence[str] = ()  # a program that starts the shell

    def argv(self) -> list[str]:
        return [*self.wrapper, "/bin/sh", "-c", self.text]

    def run(self, sandbox: Launch, log: Log) -> int:
        """Run it in an open sandbox, and return its status. Raise `Failed` unless that is 0 or tolerated."""
        return self.require_success(self.run_for_status(sandbox, log), log)

    def run_for_status(self, sandbox: Launch, log: Log) -> int | None:
        """Run it in an open sandbox. Return its exit status, or None if time ran out."""
        return process.run(sandbox.with_command(self.argv(), self.env), log.file, self.limit.left)

    def require_success(self, status: int | None, log: Log) -> int:
        """Return the status. Raise `Failed` unless it is 0 or tolerated. None means that time ran out."""
        if status is None:
            raise self.limit.exceeded(f"`{self.key}`", log)
        if status and status not in self.tolerated:
            raise describe_crash(self.key, status, log)
        return status


def describe_crash(key: str, status: int, log: Log, remark: str = "") -> Failed:
    """Return the error which says how the command named `key` ended."""
    if -status in signal.valid_signals():
        ending = f"was killed ({signal.strsignal(-status)})"
    else:
        ending = f"exited with status {status}"
    if remark:
        ending += f", {remark}"
    return Failed("crash", f"`{key}` {ending}.{log.quote_last_line()}", log.describe_location())


@contextlib.contextmanager
def name_phase(phase: str) -> Iterator[None]:
    """Say in which phase a command failed, for a command that had worked in an earlier one."""
    try:
        yield
    except Failed as failed:
        raise Failed(failed.code, f"{phase}, {failed.message}", failed.advice) from failed
