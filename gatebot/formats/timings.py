"""What the readers of benchmarks share: units of time, and lines of a terminal's output."""

from collections.abc import Iterator
from typing import IO

from gatebot.errors import FileError
from gatebot.files import read_text_lines
from gatebot.text import printable, strip_colours

SECONDS_BY_UNIT = {
    "ps": 1e-12,
    "ns": 1e-9,
    "us": 1e-6,
    "\N{MICRO SIGN}s": 1e-6,
    "\N{GREEK SMALL LETTER MU}s": 1e-6,
    "ms": 1e-3,
    "s": 1.0,
    "min": 60.0,
    "hr": 3600.0,
    "day": 86400.0,
}


def convert_to_seconds(value: float, unit: str, name: str, line: int | None = None) -> float:
    """Return a time in seconds. Raise if the unit is not one of time."""
    if unit not in SECONDS_BY_UNIT:
        problem = f"measures in {printable(unit, 40)}, which is no unit of time"
        raise FileError("unit-mismatch", name, problem, "Measure time, or use the metrics format.", line)
    return value * SECONDS_BY_UNIT[unit]


def read_printed_lines(data: bytes | IO[bytes], name: str) -> Iterator[tuple[int, str]]:
    """Yield the number and text of each line that is not blank, without colours or the spaces around it."""
    for line, raw in enumerate(read_text_lines(data, name), 1):
        text = strip_colours(raw).strip()
        if text:
            yield line, text
