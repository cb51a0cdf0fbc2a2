"""Read TREC's relevance judgements, and the lines of columns that its runs share with them."""

import math
from collections.abc import Iterator, Sequence
from typing import IO

from gatebot.codes import Code
from gatebot.errors import FileError
from gatebot.files import read_text_lines
from gatebot.jsonl import MAX_ID_LENGTH
from gatebot.text import counted, printable

QRELS_LAYOUT = "qid iter doc grade"
SHORT_LAYOUT = "qid doc grade"  # as BEIR writes them, below a header
VALUE_HEADERS = ("score", "grade", "rel", "relevance", "label")


def parse_qrels(data: bytes, name: str) -> dict[str, dict[str, float]]:
    """Return each judged query's grades, by document."""
    grades_by_query: dict[str, dict[str, float]] = {}
    layouts = (QRELS_LAYOUT, SHORT_LAYOUT)
    for line, query, document, grade in parse_trec_lines(data, name, layouts, "grade", "invalid-cases"):
        grades = grades_by_query.setdefault(query, {})
        first_grade = grades.setdefault(document, grade)
        if grade != first_grade:
            problem = (
                f"gives {printable(document, 80)} a second, different grade for query {printable(query, 80)}"
            )
            raise FileError("invalid-cases", name, problem, line=line)
    if not grades_by_query:
        raise FileError("no-cases", name, "has no judgements")
    return grades_by_query


def parse_trec_lines(
    data: bytes | IO[bytes], name: str, layouts: Sequence[str], value_column: str, code: Code
) -> Iterator[tuple[int, str, str, float]]:
    """Yield each line's number, query, document and value.

    A layout names the columns, with spaces between them. The first line picks one. Errors are raised under `code`.
    """
    columns: list[str] = []
    for line, text in enumerate(read_text_lines(data, name), 1):
        cells = text.split()
        if not cells or cells[0].startswith("#"):
            continue
        if not columns:
            layout = next((each for each in layouts if len(each.split()) == len(cells)), layouts[0])
            columns = layout.split()
            value_index = columns.index(value_column)
            document_index = columns.index("doc")
            advice = f"Write each line as `{layout}`."
            if len(cells) == len(columns) and cells[value_index].lower() in VALUE_HEADERS:
                continue
        if len(cells) != len(columns):
            raise FileError(
                code, name, f"has {counted(len(cells), 'column')}, not {len(columns)}", advice, line
            )
        query = cells[0]
        document = cells[document_index]
        if max(len(query), len(document)) > MAX_ID_LENGTH:
            raise FileError(code, name, f"has an id of over {MAX_ID_LENGTH:,} characters", line=line)
        try:
            value = float(cells[value_index])
        except ValueError:
            value = math.nan
        if not math.isfinite(value):
            problem = f"has the {value_column} {printable(cells[value_index], 60)}, which is not a number"
            raise FileError(code, name, problem, advice, line)
        yield line, query, document, value
