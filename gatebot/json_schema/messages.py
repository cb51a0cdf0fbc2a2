"""Describes jsonschema's errors in a few words. Its own messages quote the whole value, which a candidate wrote."""

import ast
import re
from collections.abc import Iterator
from typing import Any

from jsonschema import ValidationError
from jsonschema.exceptions import best_match

from gatebot.json_schema.document import JsonProblem, format_pointer, format_value
from gatebot.text import printable

# By keyword. {} is the keyword's value in the schema.
REQUIREMENTS = {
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
TYPE_NAMES = {dict: "object", list: "array", str: "string", bool: "boolean", int: "integer", float: "number"}
# jsonschema's error has no field that says which keys they are.
_UNEVALUATED_KEYS = re.compile(r"\((.*) (?:was|were) (?:unexpected|unevaluated and invalid)\)$")


def describe_error(validation_error: ValidationError) -> Iterator[JsonProblem]:
    """Yield the problems that one error stands for: one for each key, where it is about keys."""
    error: Any = best_match([validation_error])  # within anyOf, the choice that came nearest
    if error.validator == "required":
        return _describe_missing_keys(error)
    if error.validator == "additionalProperties":
        return _describe_additional_keys(error)
    if error.validator in ("dependentRequired", "dependencies"):
        return _describe_dependent_keys(error)
    if error.validator == "unevaluatedProperties":
        return _describe_unevaluated_keys(error)
    return _describe_value(error)


def _point_at(error: Any, *keys: str) -> str:
    """Return the pointer to the error's value, or to a key within it."""
    return format_pointer([*error.absolute_path, *keys])


def _describe_missing_keys(error: Any) -> Iterator[JsonProblem]:
    for key in error.validator_value:
        if key not in error.instance:
            yield JsonProblem(_point_at(error), f"lacks the key {format_value(key)}")


def _describe_additional_keys(error: Any) -> Iterator[JsonProblem]:
    names = error.schema.get("properties", {})
    patterns = error.schema.get("patternProperties", {})
    unnamed = [key for key in error.instance if key not in names]
    additional = [key for key in unnamed if not any(re.search(pattern, key) for pattern in patterns)]
    for key in additional:
        yield JsonProblem(_point_at(error, key), "is not an allowed key")
    if not additional:  # an error is never dropped, should jsonschema read the patterns otherwise
        yield JsonProblem(_point_at(error), "has a key that is not allowed")


def _describe_dependent_keys(error: Any) -> Iterator[JsonProblem]:
    for present, needed in error.validator_value.items():
        if present not in error.instance or not isinstance(needed, list):
            continue
        for key in needed:
            if key not in error.instance:
                message = f"lacks the key {format_value(key)}, which {format_value(present)} needs"
                yield JsonProblem(_point_at(error), message)


def _describe_unevaluated_keys(error: Any) -> Iterator[JsonProblem]:
    listed = _UNEVALUATED_KEYS.search(error.message)
    if not listed:
        yield from _describe_value(error)
        return
    forbidden = error.validator_value is False
    message = "is not an allowed key" if forbidden else "does not fit unevaluatedProperties"
    for key in ast.literal_eval(f"[{listed[1]}]"):
        yield JsonProblem(_point_at(error, key), message)


def _describe_value(error: Any) -> Iterator[JsonProblem]:
    message = _describe_requirement(str(error.validator), error.validator_value, error.instance)
    if "propertyNames" in error.schema_path:
        message = f"has the key {format_value(error.instance)}, which {message}"
    yield JsonProblem(_point_at(error), message)


def _describe_requirement(keyword: str, expected: Any, value: Any) -> str:
    if keyword == "type":
        names = " or ".join(expected) if isinstance(expected, list) else expected
        return f"must be of type {names}, not {TYPE_NAMES.get(type(value), 'null')}"
    if keyword == "not" and expected == {}:
        return "is not allowed"
    if keyword == "pattern":
        return f"must match {printable(repr(expected), 100)}"
    if keyword in REQUIREMENTS:
        return REQUIREMENTS[keyword].format(format_value(expected))
    return f"does not meet the schema's {keyword}"
