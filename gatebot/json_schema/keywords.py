"""The validator of each draft, with the keywords that jsonschema gets wrong or is slow at."""

from collections.abc import Hashable, Iterator
from fractions import Fraction
from typing import Any

from jsonschema import ValidationError, validators

from gatebot.json_schema.references import DRAFTS


def _multiple_of(validator: Any, step: float, value: Any, schema: Any) -> Iterator[ValidationError]:
    """In decimal, as they were written: in binary, 0.07 is no multiple of 0.01."""
    if validator.is_type(value, "number") and Fraction(str(value)) % Fraction(str(step)):
        yield ValidationError("It is no multiple.")


def _unique_items(validator: Any, asked: bool, value: Any, schema: Any) -> Iterator[ValidationError]:
    if asked and isinstance(value, list) and len(set(map(_canonical, value))) < len(value):
        yield ValidationError("It holds an item twice.")


def _canonical(value: Any) -> Hashable:
    """Equal where JSON Schema says so: 1 is 1.0, and is not true."""
    if isinstance(value, dict):
        return frozenset((key, _canonical(member)) for key, member in value.items())
    if isinstance(value, list):
        return tuple(map(_canonical, value))
    return (bool, value) if isinstance(value, bool) else value


# `version` registers each for its draft. jsonschema picks the validator anew wherever it meets a `$schema`.
VALIDATORS: dict[str, Any] = {
    draft: validators.extend(  # type: ignore[no-untyped-call]
        validators.validator_for({"$schema": draft}),
        {"multipleOf": _multiple_of, "uniqueItems": _unique_items},
        version=draft,
    )
    for draft in DRAFTS
}
KEYWORDS = {keyword for validator in VALIDATORS.values() for keyword in validator.VALIDATORS}
