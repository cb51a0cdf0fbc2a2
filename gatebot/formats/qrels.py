"""TREC's relevance judgements, and the lines of columns that its runs share with them."""

import io
import math
from collections.abc import Iterator

from gatebot.codes import Code
from gatebot.errors import GateError
from gatebot.files import decode
from gatebot.jsonl import MAX_ID_LENGTH
from gatebot.text import counted, printable


def parse_qrels(data: bytes, name: str) -> dict[str, dict[str, float]]:
    """Each judged query's grades, by document."""
    queries: dict[str, dict[str, float]] = {}
    for line, query, document, grade in records(data, name, "qid iter doc grade", "invalid-cases"):
        if queries.setdefault(query, {}).setdefault(document, grade) != grade:
            raise GateError(
                "invalid-cases",
                f"{name}, line {line}, gives {printable(document, 80)} a second, different grade "
                f"for query {printable(query, 80)}.",
            )
    if not queries:
        raise GateError("no-cases", f"{name} has no judgements.")
    return queries


def records(data: bytes, name: str, layout: str, code: Code) -> Iterator[tuple[int, str, str, float]]:
    """Each line's number, query, document, and score or grade. Problems are raised under `code`."""
    columns = layout.split()
    place = columns.index("score" if "score" in columns else "grade")
    advice = f"Write each line as `{layout}`."
    for number, line in enumerate(io.StringIO(decode(data, name), newline=None), 1):
        cells = line.split()
        if not cells or cells[0].startswith("#"):
            continue
        if len(cells) != len(columns):
            found = counted(len(cells), "column")
            raise GateError(code, f"{name}, line {number}, has {found}, not {len(columns)}.", advice)
        if max(len(cells[0]), len(cells[2])) > MAX_ID_LENGTH:
            raise GateError(code, f"{name}, line {number}, has an id of over {MAX_ID_LENGTH:,} characters.")
        try:
            value = float(cells[place])
        except ValueError:
            value = math.nan
        if not math.isfinite(value):
            found = f"the {columns[place]} {printable(cells[place], 60)}"
            raise GateError(code, f"{name}, line {number}, has {found}, which is not a number.", advice)
        yield number, cells[0], cells[2], value
