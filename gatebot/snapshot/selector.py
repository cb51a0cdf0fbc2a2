"""Asks the user's selector which bytes of a store are committed."""

import os
import stat
import tempfile
from pathlib import Path, PurePosixPath
from typing import Any

from gatebot.errors import FileError, GateError
from gatebot.files import read_bytes
from gatebot.jsonl import read_objects
from gatebot.sandbox.process import Launch, run
from gatebot.snapshot.listing import Listing, check_limits
from gatebot.text import printable

TIMEOUT_SECONDS = 600
OUTPUT_NAME = "The selector's output"
ADVICE = 'Print a line such as {"path": "data/log", "bytes": 4096} for each file, relative to SOURCE.'


def run_selector(command: str, source: Path) -> dict[str, int]:
    """Run the selector, and return the committed length of each path that it prints."""
    output = _capture_output(command, source)
    lengths: dict[str, int] = {}
    for number, row in read_objects(output, OUTPUT_NAME, "invalid-selection"):
        path, length = _parse_row(row, number)
        if path in lengths:
            raise _line_error(number, f"repeats {printable(path)}")
        check_limits(len(lengths), path)
        lengths[path] = length
    if not lengths:
        raise GateError("invalid-selection", "The selector printed no files.", ADVICE)
    return lengths


def list_committed_prefixes(lengths: dict[str, int], store: Listing) -> Listing:
    """Return the selected files, cut to their committed lengths, and the folders above them."""
    listing: Listing = {}
    for path, length in lengths.items():
        status = store.get(path)
        if status is None or not stat.S_ISREG(status.mode):
            problem = "does not exist, or lies behind a link" if status is None else "is not a regular file"
            message = f"The selector named {printable(path)}, which {problem}."
            raise GateError("invalid-selection", message, ADVICE)
        if status.size < length:
            raise GateError(
                "truncated-file",
                f"{printable(path)} has {status.size:,} bytes, fewer than the {length:,} that are committed.",
                "The store has lost data, or the selector is wrong.",
            )
        for parent in reversed(PurePosixPath(path).parents[:-1]):
            listing[str(parent)] = store[str(parent)]
        listing[path] = status._replace(size=length)
    return listing


def _capture_output(command: str, source: Path) -> bytes:
    """Return the command's standard output. If it fails, raise with the last line of its standard error."""
    with tempfile.TemporaryDirectory(prefix="gatebot-") as scratch:
        stdout = Path(scratch, "output")
        stderr = Path(scratch, "errors")
        argv = ["sh", "-c", 'exec sh -c "$1" >"$2"', "sh", command, str(stdout)]
        launch = Launch(argv, Path.cwd(), {**os.environ, "GATEBOT_SOURCE": str(source)})
        with stderr.open("wb") as log:
            status = run(launch, log, TIMEOUT_SECONDS)
        if status == 0:
            return read_bytes(stdout)
        last_line = read_bytes(stderr).decode(errors="replace").strip().rpartition("\n")[2]
    outcome = f"ran for over {TIMEOUT_SECONDS} seconds" if status is None else f"exited with {status}"
    ending = f": {printable(last_line)}" if last_line else "."
    raise GateError("selector-failed", f"The selector {outcome}{ending}")


def _parse_row(row: dict[str, Any], number: int) -> tuple[str, int]:
    path = row.get("path")
    length = row.get("bytes")
    if row.keys() != {"path", "bytes"} or type(path) is not str or type(length) is not int or length < 0:
        raise _line_error(number, 'must have just a "path" and a whole number of "bytes"')
    normalized = PurePosixPath(path)
    if normalized.is_absolute() or ".." in normalized.parts or not normalized.parts or "\0" in path:
        raise _line_error(number, f"has {printable(path)}, which is not a path within SOURCE")
    return str(normalized), length


def _line_error(number: int, problem: str) -> FileError:
    return FileError("invalid-selection", OUTPUT_NAME, problem, ADVICE, line=number)
