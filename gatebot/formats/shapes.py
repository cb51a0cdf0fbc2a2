"""Reading the part of a tool's JSON that gatebot needs."""

import hashlib
import json
from typing import Annotated, Any, TypeVar

from pydantic import BaseModel, PlainValidator, ValidationError

from gatebot.errors import GateError
from gatebot.files import decode
from gatebot.jsonl import ID_RULE, as_id
from gatebot.text import printable

M = TypeVar("M", bound=BaseModel)
NO_MESSAGE = "an error without a message"


def _id(value: Any) -> str:
    if (found := as_id(value)) is None:
        raise ValueError(f"it must be {ID_RULE}")
    return found


Id = Annotated[str, PlainValidator(_id)]


def parse(shape: type[M], data: bytes, name: str) -> M:
    """Keys that `shape` does not name are ignored. The parser caps nesting at 200."""
    try:
        return shape.model_validate_json(decode(data, name))
    except ValidationError as error:
        raise misshapen(error, f"{name}:") from error


def misshapen(error: ValidationError, where: str) -> GateError:
    problem = error.errors(include_url=False, include_input=False)[0]
    path = "".join(f"[{key}]" if isinstance(key, int) else f".{key}" for key in problem["loc"]).lstrip(".")
    if problem["type"] == "missing":
        cause = f"{path} is missing"
    elif problem["type"] == "json_invalid":
        cause = f"it is not whole JSON: {problem['ctx']['error']}"
    else:
        said = problem["msg"].removeprefix("Value error, ")
        cause = f"{path or 'its top level'} is wrong: {said[0].lower()}{said[1:]}"
    return GateError(
        "invalid-results",
        f"{where} {printable(cause, 300)}.",
        "Check that the tool ran to its end. docs/formats.md says which of its files to use.",
    )


def short_digest(*values: Any) -> str:
    """Names a case by its content, where its position could change."""
    return hashlib.sha256(json.dumps(values, sort_keys=True).encode()).hexdigest()[:12]
