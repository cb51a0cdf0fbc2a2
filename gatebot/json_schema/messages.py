"""jsonschema's errors in a few words. Its own messages quote the whole value, which a candidate wrote."""

import ast
import json
import re
from collections.abc import Iterator
from typing import Any

from jsonschema import ValidationError
from jsonschema.exceptions import best_match

from gatebot.json_schema.document import Flaw, pointer_to
from gatebot.text import printable

# By keyword. {} is the keyword's value in the schema.
DEMANDS = {
    "const": "must be {}",
    "enum": "must be one of {}",
    "format": "must have the format {}",
    "minimum": "must be at least {}",
    "maximum": "must be at most {}",
    "exclusiveMinimum": "must be more than {}",
    "exclusiveMaximum": "must be less than {}",
    "multipleOf": "must be a multiple of {}",
    "minLength": "must have a length of at least {}",
    "maxLength": "must have a length of at most {}",
    "minItems": "must have a length of at least {}",
    "maxItems": "must have a length of at most {}",
    "minProperties": "must have {} or more keys",
    "maxProperties": "must have {} or fewer keys",
    "uniqueItems": "must not hold an item twice",
    "anyOf": "must fit one of the choices in anyOf",
    "oneOf": "must fit exactly one of the choices in oneOf",
    "unevaluatedProperties": "has a key that unevaluatedProperties does not allow",
    "None": "is not allowed, or holds something that is not",  # the schema `false`
}
TYPES = {dict: "object", list: "array", str: "string", bool: "boolean", int: "integer", float: "number"}
# Only jsonschema's message says which keys they are.
_UNEVALUATED = re.compile(r"\((.*) (?:was|were) (?:unexpected|unevaluated and invalid)\)$")


def describe(failure: ValidationError) -> Iterator[Flaw]:
    error: Any = best_match([failure])  # within anyOf, the choice that came nearest
    keyword, asked, value = str(error.validator), error.validator_value, error.instance
    path = list(error.absolute_path)
    if keyword == "required":
        yield from (
            Flaw(pointer_to(path), f"lacks the key {brief(key)}") for key in asked if key not in value
        )
    elif keyword == "additionalProperties":
        named, patterns = error.schema.get("properties", {}), error.schema.get("patternProperties", {})
        extra = [k for k in value if k not in named and not any(re.search(each, k) for each in patterns)]
        yield from (Flaw(pointer_to([*path, key]), "is not an allowed key") for key in extra)
        if not extra:  # an error is never dropped, should jsonschema read the patterns otherwise
            yield Flaw(pointer_to(path), "has a key that is not allowed")
    elif keyword in ("dependentRequired", "dependencies"):
        yield from (
            Flaw(pointer_to(path), f"lacks the key {brief(key)}, which {brief(present)} needs")
            for present, keys in asked.items()
            if present in value and isinstance(keys, list)
            for key in keys
            if key not in value
        )
    elif keyword == "unevaluatedProperties" and (listed := _UNEVALUATED.search(error.message)):
        cause = "is not an allowed key" if asked is False else "does not fit unevaluatedProperties"
        yield from (Flaw(pointer_to([*path, key]), cause) for key in ast.literal_eval(f"[{listed[1]}]"))
    else:
        subject = f"has the key {brief(value)}, which " if "propertyNames" in error.schema_path else ""
        yield Flaw(pointer_to(path), subject + _demand(keyword, asked, value))


def _demand(keyword: str, asked: Any, value: Any) -> str:
    if keyword == "type":
        names = " or ".join(asked) if isinstance(asked, list) else asked
        return f"must be of type {names}, not {TYPES.get(type(value), 'null')}"
    if keyword == "not" and asked == {}:
        return "is not allowed"
    if keyword == "pattern":
        return f"must match {printable(repr(asked), 100)}"
    if keyword in DEMANDS:
        return DEMANDS[keyword].format(brief(asked))
    return f"does not meet the schema's {keyword}"


def brief(value: Any) -> str:
    return printable(json.dumps(value, ensure_ascii=False), 100)
