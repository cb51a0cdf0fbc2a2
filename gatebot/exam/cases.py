"""Reading cases from JSON Lines, and the population that they make."""

import json
from collections.abc import Iterable, Mapping
from typing import Any

from gatebot.errors import FileError, GateError
from gatebot.jsonl import read_id, read_objects
from gatebot.model.base import digest_bytes
from gatebot.model.case import Case
from gatebot.model.plan import Population
from gatebot.text import printable, suggest_name

MAX_CASES = 1_000_000


def parse_cases(data: bytes, name: str) -> list[Case]:
    """Read a cases file. `name` stands for it in messages."""
    cases: list[Case] = []
    lines: dict[str, int] = {}
    for line, row in read_objects(data, name, "invalid-cases"):
        case_id = read_id(row, name, "invalid-cases", line=line)
        if case_id in lines:
            raise FileError("invalid-cases", name, f"repeats the id of line {lines[case_id]}", line=line)
        if "input" not in row:
            _refuse_mistyped_input(row, f"{name}, line {line},")
        if len(cases) == MAX_CASES:
            raise FileError("too-large", name, f"has more than the limit of {MAX_CASES:,} cases")
        lines[case_id] = line
        cases.append(make_case(row | {"id": case_id}, name, line))
    if not cases:
        raise FileError("no-cases", name, "has no cases", "Add some: an empty exam proves nothing.")
    return cases


def _refuse_mistyped_input(row: Mapping[str, Any], where: str) -> None:
    for key in row:
        if suggest_name(key, ["input"]):
            raise GateError("invalid-cases", f'{where} has "{printable(key)}". Did you mean "input"?')


def make_case(fields: dict[str, Any], name: str, line: int | None = None) -> Case:
    """Return the case with these fields, and their digest. `name` and `line` say where they came from."""
    try:
        # Not RFC 8785, which refuses the 64-bit integers that real inputs have.
        canonical = json.dumps(fields, sort_keys=True, separators=(",", ":"), allow_nan=False)
    except ValueError as error:
        problem = "holds NaN or Infinity, which JSON does not allow"
        raise FileError("invalid-cases", name, problem, line=line) from error
    return Case(fields["id"], fields, digest_bytes(canonical.encode()))


def apply_qrels(cases: list[Case], qrels: Mapping[str, Mapping[str, float]]) -> list[Case]:
    """Return the judged queries, each with its grades as `expected`. Without cases, they have no input."""
    queries = [case.fields for case in cases] or [{"id": query} for query in qrels]
    judged = [
        make_case(query | {"expected": qrels[query["id"]]}, query["id"])
        for query in queries
        if query["id"] in qrels
    ]
    if not judged:
        raise GateError(
            "no-cases", "The qrels judge none of the cases.", "Check that both name queries alike."
        )
    return judged


def compute_population(cases: Iterable[Case]) -> Population:
    return {case.id: case.digest for case in cases}
