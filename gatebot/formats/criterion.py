"""Read what `cargo bench` prints: criterion's text, or libtest's `bench:` lines. One file is one round."""

import re
from collections.abc import Iterator
from typing import IO

from gatebot.errors import FileError
from gatebot.formats.namesakes import tell_namesakes_apart
from gatebot.formats.rows import Row
from gatebot.formats.timings import convert_to_seconds, read_printed_lines

# The low, middle and high estimates. A change since the last run is in percent, with no space before the sign.
ESTIMATES = re.compile(r"time: +\[ *[\d.]+ \S+ +(\d+(?:\.\d+)?) (\S+) +[\d.]+ \S+\]$")
LIBTEST_NAME = re.compile(r"test (.+?) \.\.\.")
LIBTEST_TIME = re.compile(r"bench: +(\d{1,3}(?:,\d{3})+(?:\.\d+)?|\d+(?:\.\d+)?) (\S+)/iter")
TARGET = re.compile(r"Running .*[/\\]([\w-]+)-[0-9a-f]{16}\b")  # the program that cargo starts next
CRASH = re.compile(r"thread '.*panicked at|error: (bench failed|could not compile)")


def read(data: bytes | IO[bytes], name: str) -> Iterator[Row]:
    """Yield each benchmark's time, and an errored row for each failure."""
    rows = list(_read_rows(data, name))
    if not rows:
        raise FileError("no-cases", name, "has no benchmark results", "Give it what `cargo bench` prints.")
    yield from tell_namesakes_apart(rows)


def _read_rows(data: bytes | IO[bytes], name: str) -> Iterator[Row]:
    target = ""
    previous = ""  # criterion gives a long name a line of its own
    running = ""  # libtest's name, which other output may part from its time
    crash = None
    has_failed_case = False
    for line, text in read_printed_lines(data, name):
        if started := TARGET.match(text):
            target = started[1]
        if test := LIBTEST_NAME.match(text):
            running = test[1].strip()

        if estimates := ESTIMATES.search(text):
            row = _start_row(text[: estimates.start()].strip() or previous, target, line)
            if not row.id:
                raise FileError("invalid-results", name, "has a time without a name", line=line)
            row.scores = {"seconds": convert_to_seconds(float(estimates[1]), estimates[2], name, line)}
            yield row
        elif running and (time := LIBTEST_TIME.search(text)):
            row = _start_row(running, target, line)
            row.scores = {"seconds": convert_to_seconds(float(time[1].replace(",", "")), time[2], name, line)}
            running = ""
            yield row
        elif test and text.endswith("FAILED"):
            row = _start_row(running, target, line)
            row.error = "it failed"
            has_failed_case = True
            yield row
        elif CRASH.match(text):
            crash = crash or Row("cargo bench", line, error=text)
        previous = text
    if crash and not has_failed_case:
        yield crash


def _start_row(case: str, target: str, line: int) -> Row:
    full_id = f"{case} ({target})" if target else ""
    return Row(case, line, full_id=full_id, metadata={"group": case.partition("/")[0]})
