"""Take only the outputs from a tool's file, for a grader command to score.

The candidate ran inside the tool, so nothing else in the file counts: not its scores, and not its expected values.
The module of each such format has `read_outputs(data, name) -> Iterator[LoggedOutput]`.
"""

from collections import defaultdict
from collections.abc import Collection, Iterable, Sequence
from typing import Any, NamedTuple

from gatebot.errors import FileError
from gatebot.formats.rows import Row
from gatebot.text import printable

MAX_REPEATS = 100  # the grader is started once for each


class LoggedOutput(NamedTuple):
    names: Sequence[str]  # that the tool has for its case. The first that is a case's id counts
    output: Any
    error: str | None = None  # of the answering, not of the tool's grading
    failed: bool = False  # by the tool's grading, which explains its exit status


def build_output_rows(logged: Iterable[LoggedOutput], name: str, known: Collection[str]) -> list[Row]:
    """Return one row for each case, with all the outputs that the file has for it."""
    by_case: dict[str, list[LoggedOutput]] = defaultdict(list)
    for each in logged:
        case = next((case for case in each.names if case in known), each.names[0])
        by_case[case].append(each)
    rows = []
    for case, repeats in by_case.items():
        if len(repeats) > MAX_REPEATS:
            problem = f"has more than the limit of {MAX_REPEATS} outputs for case {printable(case, 80)}"
            raise FileError("too-large", name, problem)
        first, *later = repeats
        row = Row(case, fields={"output": first.output}, later_outputs=[each.output for each in later])
        row.error = next((each.error for each in repeats if each.error is not None), None)
        row.failed = any(each.failed for each in repeats)
        rows.append(row)
    return rows
