"""CSV as spreadsheets save it: the columns id and round, and one for each metric."""

import csv
import io
import itertools
import re
from collections.abc import Iterator

from gatebot.errors import GateError
from gatebot.files import decode
from gatebot.formats.rows import Row
from gatebot.jsonl import id_of
from gatebot.text import printable

MAX_TITLE_LINES = 20
SUMMARIES = ("total", "totals", "grand total", "sum", "average", "avg", "mean", "median")
TRUTH = {"true": 1.0, "false": 0.0}
# Not float()'s own grammar, which also takes "1_000".
NUMBER = re.compile(r"[-+]?(?:(?:\d+(?:([.,])\d*)?|([.,])\d+)(?:e[-+]?\d+)?|nan|inf|infinity)", re.IGNORECASE)
THOUSANDS = re.compile(r"[-+]?[1-9]\d{0,2}[.,]\d{3}")


def read(data: bytes, name: str) -> Iterator[Row]:
    lines = io.StringIO(decode(data, name), newline="")
    above, delimiter, columns = _header(lines, name)
    numbers = _Numbers(delimiter)
    reader = csv.reader(lines, delimiter=delimiter, skipinitialspace=True, strict=True)
    row = None
    try:
        for cells in reader:
            line = above + reader.line_num
            if any(cell.strip() for cell in cells):
                row = _row(columns, [cell.strip() for cell in cells], numbers, line, f"{name}, line {line},")
                yield row
    except csv.Error as error:
        raise GateError("invalid-results", f"{name}, line {above + reader.line_num}: {error}.") from error
    if numbers.doubt and not numbers.settled:
        advice = "Save numbers with no thousands separator, and with other than three decimals."
        raise GateError("invalid-results", numbers.doubt, advice)
    if row and row.id.lower().rstrip(":") in SUMMARIES:
        raise GateError(
            "invalid-results",
            f"{row.where(name)} looks like a summary of the rows above: its id is {printable(row.id)}.",
            "Remove it. If it is a case, rename it or move it up.",
        )


def _header(lines: io.StringIO, name: str) -> tuple[int, str, list[str]]:
    """The header is the first line with an `id` column, and shows the delimiter."""
    for number, line in enumerate(itertools.islice(lines, MAX_TITLE_LINES + 1), 1):
        for delimiter in ",;\t":
            cells = next(
                csv.reader([line[: csv.field_size_limit()]], delimiter=delimiter, skipinitialspace=True), []
            )
            columns = [cell.strip().lower() for cell in cells]
            if "id" in columns and len(columns) > 1:
                if twice := next((c for c in columns if c and columns.count(c) > 1), None):
                    raise GateError(
                        "invalid-results", f"{name}, line {number}, has two columns {printable(twice)}."
                    )
                return number, delimiter, columns
    raise GateError(
        "invalid-results",
        f"{name} has no header with an id column.",
        "Name the columns id, round and one per metric.",
    )


def _row(columns: list[str], cells: list[str], numbers: "_Numbers", line: int, where: str) -> Row:
    if any(cells[len(columns) :]) or any(columns[len(cells) :]):
        raise GateError(
            "invalid-results",
            f"{where} has {len(cells)} cells, and the header has {len(columns)}.",
            "Check for an unquoted comma, or a file that was cut short.",
        )
    named = {column: cell for column, cell in zip(columns, cells, strict=False) if column and cell}
    case = id_of(named, where, "invalid-results")
    del named["id"]
    error = named.pop("error", "0")
    values = {column: numbers.parse(cell, where) for column, cell in named.items()}
    return Row(
        id=case,
        line=line,
        error=None if re.fullmatch(r"0([.,]0*)?|false", error.lower()) else error,
        round=values.pop("round", None),
        dry_run=values.pop("dry_run", 0) != 0,
        confirmed=values.pop("confirmed", 1) == 1,
        scores=values,
    )


class _Numbers:
    """Reads one file's numbers, which may use a decimal point or a decimal comma but not both."""

    def __init__(self, delimiter: str) -> None:
        self.expected = "," if delimiter == ";" else "."
        self.marks: dict[str, str] = {}
        self.doubt: str | None = None  # the first number whose mark could stand for thousands
        self.settled = False

    def parse(self, cell: str, where: str) -> float | str:
        """A cell that is no number stays text, and is an error only if its column is judged."""
        found = NUMBER.fullmatch(cell)
        if not found:
            return TRUTH.get(cell.lower(), cell)
        if mark := found[1] or found[2]:
            if mark == self.expected or not THOUSANDS.fullmatch(cell):
                self.settled = True
            else:
                sign = "comma" if mark == "," else "point"
                self.doubt = (
                    self.doubt or f"{where} has {cell}, where the {sign} could mark decimals or thousands."
                )
            self.marks.setdefault(mark, cell)
            if len(self.marks) > 1:
                raise GateError(
                    "invalid-results",
                    f"{where} mixes decimal marks: the file has both {self.marks['.']} and {self.marks[',']}.",
                    "Save numbers with one decimal mark and no thousands separator.",
                )
        return float(cell.replace(",", "."))
