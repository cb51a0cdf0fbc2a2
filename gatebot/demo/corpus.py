"""Builds a corpus and its cases from the running Python's standard library."""

import ast
import hashlib
import re
import sysconfig
from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

from gatebot.errors import GateError

LIBRARY = Path(sysconfig.get_path("stdlib"))
CASES = 400
SHORTEST_QUERY = 4  # words
LONGEST_ID = 7  # words

JsonRow = dict[str, Any]


class LibraryFunction(NamedTuple):
    """A documented function or method."""

    id: str  # its dotted name
    summary: str  # the first sentence of its docstring
    code: str  # without the docstring


def read_standard_library() -> list[LibraryFunction]:
    """Return the documented functions and methods of the library's top-level modules."""
    functions = {}
    for module in sorted(LIBRARY.glob("*.py")):
        for function in _walk_documented(ast.parse(module.read_bytes()), module.stem):
            functions[function.id] = function  # a name defined twice means its last definition
    if len(functions) < CASES:
        raise GateError(
            "demo-unavailable",
            f"The demo searches the standard library's source, and {LIBRARY} holds too little of it.",
            "Run it with a Python that was installed with its .py files.",
        )
    return list(functions.values())


def _walk_documented(scope: ast.Module | ast.ClassDef, prefix: str) -> Iterator[LibraryFunction]:
    for node in scope.body:
        if isinstance(node, ast.ClassDef):
            yield from _walk_documented(node, f"{prefix}.{node.name}")
        elif isinstance(node, ast.FunctionDef | ast.AsyncFunctionDef):
            docstring = ast.get_docstring(node)
            node.body = node.body[1:]  # the docstring becomes the query, so it must not be in the corpus
            if docstring and node.body:
                yield LibraryFunction(f"{prefix}.{node.name}", _summarise(docstring), ast.unparse(node))


def _summarise(docstring: str) -> str:
    """Return the first sentence, on one line."""
    sentence = re.split(r"(?<=\.)\s|\n\n", docstring)[0]
    return " ".join(sentence.split())


def build_documents(functions: list[LibraryFunction]) -> list[JsonRow]:
    """Return the rows of the corpus that is searched."""
    return [{"id": function.id, "code": function.code} for function in functions]


def build_cases(functions: list[LibraryFunction]) -> list[JsonRow]:
    """Return the demo's cases."""
    return build_all_cases(functions)[:CASES]


def build_all_cases(functions: list[LibraryFunction]) -> list[JsonRow]:
    """Return every query that has one right answer.

    The system sees a case's id and place, so both come from the query and say nothing of the answer.
    """
    cases: list[JsonRow] = [
        {"id": _derive_id(function.summary), "input": function.summary, "expected": {function.id: 1}}
        for function in functions
    ]
    uses = Counter(case["id"] for case in cases)
    unambiguous = [case for case in cases if uses[case["id"]] == 1]
    usable = [case for case in unambiguous if len(case["id"].split("-")) >= SHORTEST_QUERY]
    usable.sort(key=lambda case: hashlib.sha256(case["id"].encode()).digest())
    return usable


def _derive_id(query: str) -> str:
    words = re.findall(r"[a-z0-9]+", query.lower())
    return "-".join(words[:LONGEST_ID])
