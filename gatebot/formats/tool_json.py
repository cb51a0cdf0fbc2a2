"""Parse the part of a tool's JSON that gatebot needs, into a reader's own models."""

import hashlib
import json
from collections.abc import Mapping
from typing import Annotated, Any, TypeVar

from pydantic import BaseModel, PlainValidator, ValidationError
from pydantic_core import ErrorDetails, PydanticCustomError

from gatebot.errors import ContentError
from gatebot.files import decode
from gatebot.jsonl import ID_RULE, as_id
from gatebot.text import printable

ToolModel = TypeVar("ToolModel", bound=BaseModel)


def _validate_id(value: Any) -> str:
    case = as_id(value)
    if case is None:
        raise PydanticCustomError("invalid_id", "it must be {rule}", {"rule": ID_RULE})
    return case


Id = Annotated[str, PlainValidator(_validate_id)]


def parse_json(model: type[ToolModel], data: bytes, name: str) -> ToolModel:
    """Return the file as a `model`. Keys that it does not name are ignored. The parser caps nesting at 200."""
    try:
        return model.model_validate_json(decode(data, name))
    except ValidationError as error:
        raise explain_validation_error(error, name) from error


def explain_validation_error(error: ValidationError, subject: str) -> ContentError:
    """Return an error that names the first problem that pydantic found in `subject`, a file or a line of one."""
    first = error.errors(include_url=False, include_input=False)[0]
    return ContentError(
        "invalid-results",
        subject,
        f"{printable(_describe_problem(first), 300)}.",
        "Check that the tool ran to its end. docs/formats.md says which of its files to use.",
    )


def _describe_problem(problem: ErrorDetails) -> str:
    if problem["type"] == "json_invalid":
        return f"it is not whole JSON: {problem['ctx']['error']}"
    steps = [f"[{key}]" if isinstance(key, int) else f".{key}" for key in problem["loc"]]
    path = "".join(steps).lstrip(".")
    if problem["type"] == "missing":
        return f"{path} is missing"
    cause = problem["msg"]
    return f"{path or 'its top level'} is wrong: {cause[0].lower()}{cause[1:]}"


def compute_short_digest(*values: Any) -> str:
    """Return a digest that names a case by its content, for tools in which its position could change."""
    return hashlib.sha256(json.dumps(values, sort_keys=True).encode()).hexdigest()[:12]


def join_explanations(by_metric: Mapping[str, str | None]) -> str | None:
    """Return a line for each metric that has an explanation, or None if none has."""
    lines = [f"{metric}: {explanation}" for metric, explanation in by_metric.items() if explanation]
    return "\n".join(lines) or None
