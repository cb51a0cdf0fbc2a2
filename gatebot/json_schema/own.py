"""The documents that gatebot writes, which say themselves what they are."""

import base64
import json
from collections.abc import Iterator
from functools import cache
from typing import Any

from pydantic import ValidationError

from gatebot.json_schema.document import Flaw, Unreadable, parse
from gatebot.json_schema.messages import brief
from gatebot.json_schema.references import Bundle
from gatebot.json_schema.schema import Schema
from gatebot.model.base import Model
from gatebot.model.parse import explain
from gatebot.model.release import PAYLOAD_TYPE, Envelope, Statement
from gatebot.model.schemas import DOCUMENTS, schema_of


def is_own(value: Any) -> bool:
    return isinstance(value, dict) and (
        "payloadType" in value or "_type" in value or str(value.get("schema")).startswith("gatebot/")
    )


def is_envelope(value: dict[str, Any]) -> bool:
    return "payloadType" in value


def own_flaws(value: dict[str, Any]) -> list[Flaw]:
    if is_envelope(value):
        return _misfits(Envelope, value) or list(_payload_flaws(value))
    if "_type" in value:
        return _misfits(Statement, value)
    for model in DOCUMENTS.values():
        if (field := model.model_fields.get("schema_")) and field.default == value["schema"]:
            return _misfits(model, value)
    return [Flaw("/schema", f"is {brief(value['schema'])}, a format that this gatebot does not know")]


def _misfits(model: type[Model], value: Any) -> list[Flaw]:
    if flaws := list(_schema(model).flaws(value)):
        return flaws
    try:
        model.model_validate_json(json.dumps(value))  # it has rules that a schema cannot state
    except ValidationError as error:
        return [Flaw("", f"breaks a rule: {explain(error, model).rstrip('.')}")]
    return []


@cache
def _schema(model: type[Model]) -> Schema:
    return Schema(Bundle(model.__name__, {model.__name__: json.dumps(schema_of(model)).encode()}.get))


def _payload_flaws(envelope: dict[str, Any]) -> Iterator[Flaw]:
    if envelope["payloadType"] != PAYLOAD_TYPE:
        yield Flaw("/payloadType", f"must be {brief(PAYLOAD_TYPE)}")
    try:  # DSSE allows both alphabets
        flaws = _misfits(Statement, parse(base64.b64decode(envelope["payload"], b"-_", validate=True)))
    except ValueError:
        flaws = [Flaw("", "is not base64")]
    except Unreadable as error:
        flaws = [error.flaw]
    for pointer, message, _ in flaws:
        yield Flaw("/payload", f"holds a statement whose {pointer} {message}" if pointer else message)
