"""A suite's cases, and the population that they make."""

import json
from collections.abc import Iterable, Mapping
from typing import Any

from gatebot.errors import GateError
from gatebot.exam.tasks import load_tasks
from gatebot.formats.qrels import parse_qrels
from gatebot.git import Repository
from gatebot.jsonl import id_of, read_objects
from gatebot.model.base import digest_bytes
from gatebot.model.case import Case
from gatebot.model.plan import Population
from gatebot.text import printable, suggestion

MAX_CASES = 1_000_000


def load_cases(repository: Repository, tree: str, path: str) -> list[Case]:
    data = repository.read(tree, path)
    if data is None and (tasks := load_tasks(repository, tree, path)):
        cases = [Case(fields["id"], fields, digest) for fields, digest in tasks]
        if len({case.id for case in cases}) < len(cases):
            raise GateError(
                "invalid-cases", f"Two tasks in {printable(path)} have one id.", "Give each its own."
            )
        return cases
    if data is None:
        raise GateError(
            "no-cases",
            f"There are no cases at {printable(path)} in the commit.",
            "Commit it, or correct `cases` in gatebot.toml.",
        )
    if data.startswith(b"version https://git-lfs"):
        raise GateError(
            "invalid-cases",
            f"{printable(path)} is stored in Git LFS.",
            "Commit the cases as an ordinary file.",
        )
    return parse_cases(data, printable(path))


def parse_cases(data: bytes, name: str) -> list[Case]:
    cases: list[Case] = []
    lines: dict[str, int] = {}
    for number, row in read_objects(data, name, "invalid-cases"):
        where = f"{name}, line {number},"
        case_id = id_of(row, where, "invalid-cases")
        if case_id in lines:
            raise GateError("invalid-cases", f"{where} repeats the id of line {lines[case_id]}.")
        if "input" not in row and (meant := next((key for key in row if suggestion(key, ["input"])), None)):
            raise GateError("invalid-cases", f'{where} has "{printable(meant)}". Did you mean "input"?')
        if len(cases) == MAX_CASES:
            raise GateError("too-large", f"{name} has more than the limit of {MAX_CASES:,} cases.")
        lines[case_id] = number
        cases.append(_case(row | {"id": case_id}, where))
    if not cases:
        raise GateError("no-cases", f"{name} has no cases.", "Add some: an empty exam proves nothing.")
    return cases


def load_qrels(repository: Repository, tree: str, path: str) -> dict[str, dict[str, float]]:
    data = repository.read(tree, path)
    if data is None:
        raise GateError("no-cases", f"The qrels {printable(path)} are not in the commit.", "Commit them.")
    return parse_qrels(data, printable(path))


def with_judgments(cases: list[Case], qrels: Mapping[str, Mapping[str, float]]) -> list[Case]:
    """The judged queries, each with its grades as `expected`. Without cases, they have no input."""
    known = {case.id: case.fields for case in cases} or {query: {"id": query} for query in qrels}
    judged = [
        _case(fields | {"expected": qrels[query]}, query) for query, fields in known.items() if query in qrels
    ]
    if not judged:
        raise GateError(
            "no-cases", "The qrels judge none of the cases.", "Check that both name queries alike."
        )
    return judged


def _case(fields: dict[str, Any], where: str) -> Case:
    try:
        # Not RFC 8785, which refuses the 64-bit integers that real inputs hold.
        canonical = json.dumps(fields, sort_keys=True, separators=(",", ":"), allow_nan=False)
    except ValueError as error:
        raise GateError(
            "invalid-cases", f"{where} holds NaN or Infinity, which JSON does not allow."
        ) from error
    return Case(fields["id"], fields, digest_bytes(canonical.encode()))


def population_of(cases: Iterable[Case]) -> Population:
    return {case.id: case.digest for case in cases}
