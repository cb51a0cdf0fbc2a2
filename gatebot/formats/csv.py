"""Read CSV as spreadsheets save it: the columns id and round, and one for each metric."""

import csv
import itertools
import re
from collections.abc import Iterator
from typing import IO, NamedTuple

from gatebot.errors import FileError, GateError
from gatebot.files import read_text_lines
from gatebot.formats.rows import Row
from gatebot.jsonl import read_id
from gatebot.text import printable

MAX_TITLE_LINES = 20
DELIMITERS = ",;\t"
SUMMARY_IDS = ("total", "totals", "grand total", "sum", "average", "avg", "mean", "median")
BOOLEANS = {"true": 1.0, "false": 0.0}
NO_ERROR = re.compile(r"0([.,]0*)?|false")
# Not float()'s own grammar, which also takes "1_000". Either group is the decimal mark.
NUMBER = re.compile(r"[-+]?(?:(?:\d+(?:([.,])\d*)?|([.,])\d+)(?:e[-+]?\d+)?|nan|inf|infinity)", re.IGNORECASE)
COULD_BE_THOUSANDS = re.compile(r"[-+]?[1-9]\d{0,2}[.,]\d{3}")


class CsvHeader(NamedTuple):
    line: int
    delimiter: str
    columns: list[str]


class NumberParser:
    """Parses one file's numbers, which may use a decimal point or a decimal comma but not both."""

    def __init__(self, name: str, delimiter: str) -> None:
        self._name = name
        self._usual_mark = "," if delimiter == ";" else "."
        self._first_cell_by_mark: dict[str, str] = {}
        self._mark_is_certain = False
        self._first_ambiguous: tuple[int, str] | None = None  # its line and cell

    def parse(self, cell: str, line: int) -> float | str:
        """Return the cell's number. Any other cell stays text, and is an error only if its column is judged."""
        number = NUMBER.fullmatch(cell)
        if not number:
            return BOOLEANS.get(cell.lower(), cell)
        mark = number[1] or number[2]
        if mark:
            self._record_mark(mark, cell, line)
        return float(cell.replace(",", "."))

    def check_unambiguous(self) -> None:
        """Raise if the file's mark could stand for thousands in every number that has it."""
        if self._mark_is_certain or self._first_ambiguous is None:
            return
        line, cell = self._first_ambiguous
        mark = "comma" if "," in cell else "point"
        raise FileError(
            "invalid-results",
            self._name,
            f"has {cell}, where the {mark} could mark decimals or thousands",
            "Save numbers with no thousands separator, and with other than three decimals.",
            line,
        )

    def _record_mark(self, mark: str, cell: str, line: int) -> None:
        if mark == self._usual_mark or not COULD_BE_THOUSANDS.fullmatch(cell):
            self._mark_is_certain = True
        elif self._first_ambiguous is None:
            self._first_ambiguous = (line, cell)

        examples = self._first_cell_by_mark
        examples.setdefault(mark, cell)
        if len(examples) > 1:
            raise FileError(
                "invalid-results",
                self._name,
                f"mixes decimal marks: the file has both {examples['.']} and {examples[',']}",
                "Save numbers with one decimal mark and no thousands separator.",
                line,
            )


def read(data: bytes | IO[bytes], name: str) -> Iterator[Row]:
    """Yield a row for each line below the header that is not blank."""
    lines = read_text_lines(data, name)
    header = _read_header(lines, name)
    numbers = NumberParser(name, header.delimiter)
    reader = csv.reader(lines, delimiter=header.delimiter, skipinitialspace=True, strict=True)
    row = None
    try:
        for raw_cells in reader:
            cells = [cell.strip() for cell in raw_cells]
            if any(cells):
                row = _parse_row(header.columns, cells, numbers, name, header.line + reader.line_num)
                yield row
    except csv.Error as error:
        line = header.line + reader.line_num
        raise GateError("invalid-results", f"{name}, line {line}: {error}.") from error
    numbers.check_unambiguous()
    if row:
        _check_not_a_summary(row, name)


def _read_header(lines: Iterator[str], name: str) -> CsvHeader:
    """Read up to the header, which is the first line with an `id` column and shows the delimiter."""
    for line, text in enumerate(itertools.islice(lines, MAX_TITLE_LINES + 1), 1):
        start = text[: csv.field_size_limit()]
        for delimiter in DELIMITERS:
            cells = next(csv.reader([start], delimiter=delimiter, skipinitialspace=True), [])
            columns = [cell.strip().lower() for cell in cells]
            if "id" in columns and len(columns) > 1:
                _check_columns_differ(columns, name, line)
                return CsvHeader(line, delimiter, columns)
    raise FileError(
        "invalid-results",
        name,
        "has no header with an id column",
        "Name the columns id, round and one per metric.",
    )


def _check_columns_differ(columns: list[str], name: str, line: int) -> None:
    for column in columns:
        if column and columns.count(column) > 1:
            raise FileError("invalid-results", name, f"has two columns {printable(column)}", line=line)


def _parse_row(columns: list[str], cells: list[str], numbers: NumberParser, name: str, line: int) -> Row:
    # Spreadsheets pad lines with empty cells, so only a surplus that is not empty counts.
    if any(cells[len(columns) :]) or any(columns[len(cells) :]):
        raise FileError(
            "invalid-results",
            name,
            f"has {len(cells)} cells, and the header has {len(columns)}",
            "Check for an unquoted comma, or a file that was cut short.",
            line,
        )
    filled = {column: cell for column, cell in zip(columns, cells, strict=False) if column and cell}
    case = read_id(filled, name, "invalid-results", line=line)
    del filled["id"]
    error = filled.pop("error", None)
    if error and NO_ERROR.fullmatch(error.lower()):
        error = None
    values = {column: numbers.parse(cell, line) for column, cell in filled.items()}
    return Row(
        id=case,
        line=line,
        error=error,
        round=values.pop("round", None),
        dry_run=values.pop("dry_run", 0) != 0,
        confirmed=values.pop("confirmed", 1) == 1,
        scores=values,
        metadata=filled,
    )


def _check_not_a_summary(last_row: Row, name: str) -> None:
    if last_row.id.lower().rstrip(":") in SUMMARY_IDS:
        raise FileError(
            "invalid-results",
            name,
            f"looks like a summary of the rows above: its id is {printable(last_row.id)}",
            "Remove it. If it is a case, rename it or move it up.",
            last_row.line,
        )
