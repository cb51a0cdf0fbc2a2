"""Read the lines `METRIC name=value` from whatever a script prints. The whole run is one case."""

import re
from collections.abc import Iterator

from gatebot.errors import FileError
from gatebot.formats.guessing import guess_format
from gatebot.formats.rows import Row
from gatebot.formats.timings import read_printed_lines
from gatebot.text import printable

CASE = "run"
METRIC_LINE = re.compile(r"METRIC\s+([^\s=]+\s*=.*)")
NAME = re.compile(r"(?<!\S)([^\s=]++)\s*+=")
# Not float()'s own grammar, which also takes "1_000".
NUMBER = re.compile(r"[-+]?(?:(?:\d++(?:\.\d*+)?|\.\d++)(?:e[-+]?\d++)?|nan|inf|infinity)", re.IGNORECASE)
BOOLEANS = {"true": 1.0, "false": 0.0}
NO_LINE = "has no line `METRIC name=value`"


def read(data: bytes, name: str) -> Iterator[Row]:
    """Yield the one row. It is an error, and never a zero, if no metric was printed."""
    scores: dict[str, float | str] = {}
    lines_by_metric: dict[str, int] = {}
    # The rest of a script's output may be any bytes.
    for line, text in read_printed_lines(data.decode(errors="replace").encode(), name):
        for metric, value in _split_pairs(text):
            if metric in scores:
                problem = f"prints {printable(metric, 80)} again, after line {lines_by_metric[metric]}"
                raise FileError("invalid-results", name, problem, "Print each metric once, at the end.", line)
            scores[metric] = _parse_value(value)
            lines_by_metric[metric] = line
    if scores:
        yield Row(CASE, scores=scores)
    elif guess_format(data):
        raise FileError("invalid-results", name, NO_LINE)
    else:
        yield Row(CASE, error=f"its output {NO_LINE}")


def _split_pairs(text: str) -> Iterator[tuple[str, str]]:
    """Yield each name and value of a METRIC line, and nothing for any other line."""
    found = METRIC_LINE.match(text)
    if found:
        _, *parts = NAME.split(found[1])
        yield from zip(parts[::2], parts[1::2], strict=True)


def _parse_value(value: str) -> float | str:
    """Return the number. Anything else, such as "12 ms" or "1,234", stays text, and is refused if it is judged."""
    value = value.strip()
    if NUMBER.fullmatch(value):
        return float(value)
    return BOOLEANS.get(value.lower(), value)
