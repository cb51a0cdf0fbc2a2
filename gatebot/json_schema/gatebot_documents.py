"""Checks the documents that gatebot writes. Each names its own format, so none needs a schema from the user."""

import base64
import json
from collections.abc import Iterator
from functools import cache
from typing import Any

from pydantic import ValidationError

from gatebot.json_schema.bundle import SchemaBundle
from gatebot.json_schema.document import JsonProblem, UnreadableJsonError, format_value, parse_strict_json
from gatebot.json_schema.schema import Schema
from gatebot.model.base import Model
from gatebot.model.parse import explain_invalid
from gatebot.model.release import PAYLOAD_TYPE, Envelope, Statement
from gatebot.model.schemas import DOCUMENTS, build_schema


def is_gatebot_document(value: Any) -> bool:
    """Return whether a value claims to be an envelope, a statement or another of gatebot's documents."""
    if not isinstance(value, dict):
        return False
    return is_envelope(value) or _is_statement(value) or str(value.get("schema")).startswith("gatebot/")


def is_envelope(document: dict[str, Any]) -> bool:
    """Return whether a document claims to be a DSSE envelope, which carries a signed statement."""
    return "payloadType" in document


def _is_statement(document: dict[str, Any]) -> bool:
    return "_type" in document


def check_gatebot_document(document: dict[str, Any]) -> list[JsonProblem]:
    """Check one of gatebot's documents against the format that it claims."""
    if is_envelope(document):
        return _check_model(Envelope, document) or list(_check_payload(document))
    if _is_statement(document):
        return _check_model(Statement, document)
    for model in DOCUMENTS.values():
        field = model.model_fields.get("schema_")
        if field and field.default == document["schema"]:
            return _check_model(model, document)
    claimed = format_value(document["schema"])
    return [JsonProblem("/schema", f"is {claimed}, a format that this gatebot does not know")]


def _check_model(model: type[Model], value: Any) -> list[JsonProblem]:
    problems = list(_build_schema(model).find_problems(value))
    if problems:
        return problems
    try:
        model.model_validate_json(json.dumps(value))  # it has rules that a schema cannot state
    except ValidationError as error:
        return [JsonProblem.from_sentence("breaks a rule", explain_invalid(error, model))]
    return []


@cache
def _build_schema(model: type[Model]) -> Schema:
    files = {model.__name__: json.dumps(build_schema(model)).encode()}
    return Schema(SchemaBundle(model.__name__, files.get))


def _check_payload(envelope: dict[str, Any]) -> Iterator[JsonProblem]:
    if envelope["payloadType"] != PAYLOAD_TYPE:
        yield JsonProblem("/payloadType", f"must be {format_value(PAYLOAD_TYPE)}")
    try:
        payload = base64.b64decode(envelope["payload"], b"-_", validate=True)  # DSSE allows both alphabets
        problems = _check_model(Statement, parse_strict_json(payload))
    except ValueError:
        problems = [JsonProblem("", "is not base64")]
    except UnreadableJsonError as error:
        problems = [error.problem]
    for problem in problems:
        if problem.pointer:
            yield JsonProblem("/payload", f"holds a statement whose {problem.pointer} {problem.message}")
        else:
            yield JsonProblem("/payload", problem.message)
