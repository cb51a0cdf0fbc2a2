"""Finds episodes in a log of commands."""

from collections.abc import Iterator
from datetime import datetime, timedelta
from pathlib import Path
from typing import NamedTuple

from pydantic import ValidationError

from gatebot.errors import ContentError
from gatebot.files import read_bytes
from gatebot.jsonl import read_objects
from gatebot.model.curation import LoggedCommand
from gatebot.model.parse import explain_invalid
from gatebot.text import printable

FEWEST_FAILURES = 2
LONGEST_PAUSE = timedelta(days=1)


class Episode(NamedTuple):
    """One command that failed again and again in one folder, and then succeeded."""

    start: datetime
    failures: int
    success: LoggedCommand


def read_episodes(log: Path) -> list[Episode]:
    """Return the episodes of a log, in the order in which they ended."""
    failure_times: dict[tuple[str, str], list[datetime]] = {}  # by folder and command
    episodes = []
    for logged in sorted(_read_commands(log), key=lambda logged: logged.time):
        if logged.exit_code is None or not logged.command.strip():  # neither a success nor a failure
            continue
        folder = logged.cwd.rstrip("/")
        command = " ".join(logged.command.split())
        failures = failure_times.pop((folder, command), [])
        if failures and logged.time - failures[-1] > LONGEST_PAUSE:
            failures = []
        if logged.exit_code != 0:
            failures.append(logged.time)
            failure_times[folder, command] = failures
        elif len(failures) >= FEWEST_FAILURES:
            episodes.append(Episode(failures[0], len(failures), logged))
    return episodes


def _read_commands(log: Path) -> Iterator[LoggedCommand]:
    name = printable(str(log))
    for number, row in read_objects(read_bytes(log), name, "invalid-record"):
        try:
            yield LoggedCommand.model_validate(row)
        except ValidationError as error:
            raise ContentError(
                "invalid-record",
                f"{name}, line {number}",
                explain_invalid(error, LoggedCommand),
                "Each line needs `time`, `cwd` and `command`, and `exit_code` where it is known.",
            ) from error
