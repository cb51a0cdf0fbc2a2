"""Makes a validator of a schema, and refuses one that would be partly ignored or would loop for ever."""

import difflib
import graphlib
import re
from collections.abc import Iterator
from typing import Any

from referencing.exceptions import Unresolvable

from gatebot.json_schema.bundle import DRAFT_7, InvalidSchemaError, SchemaBundle, Subschema
from gatebot.json_schema.document import JsonProblem
from gatebot.json_schema.messages import describe_error
from gatebot.json_schema.patterns import SchemaRegex
from gatebot.json_schema.validators import FORMAT_CHECKER, VALIDATORS

# Their subschemas apply to the same value as the schema that has them.
IN_PLACE_KEYWORDS = ("allOf", "anyOf", "oneOf", "not", "if", "then", "else")
# What later drafts have in place of an older keyword.
REPLACEMENTS = {
    "dependencies": "dependentRequired or dependentSchemas",
    "additionalItems": "items after prefixItems",
    "$recursiveRef": "$dynamicRef",
}


class Schema:
    """A JSON Schema that can be applied in full. It takes its bundle over, and changes the contents."""

    def __init__(self, bundle: SchemaBundle) -> None:
        for subschema in bundle.outermost:
            _require_valid_keywords(subschema)
        if bundle.errors or not bundle.root:
            raise bundle.errors[0]
        _require_no_reference_to_later_draft(bundle)
        _require_no_reference_loop(bundle)
        for subschema in bundle.subschemas.values():
            _require_keywords_of_own_draft(subschema)
            _require_known_format(subschema)
            _rewrite_for_library(subschema)
        self._file = bundle.root.file
        self._validator = VALIDATORS[bundle.root.draft](
            {"$ref": bundle.root.base}, registry=bundle.registry, format_checker=FORMAT_CHECKER
        )

    def find_problems(self, value: Any) -> Iterator[JsonProblem]:
        """Yield each way in which a value does not fit."""
        try:
            for error in self._validator.iter_errors(value):
                yield from describe_error(error)
        except Unresolvable as error:  # such as a reference that points into patternProperties
            problem = f"has the reference {error.ref}, which cannot be followed"
            raise InvalidSchemaError(self._file, problem) from error


def _require_valid_keywords(schema: Subschema) -> None:
    """Raise unless a schema fits the meta-schema of its draft."""
    validator_class = VALIDATORS[schema.draft]
    # Without formats: the patterns are compiled later, and the references have been followed.
    meta_validator = validator_class(validator_class.META_SCHEMA)
    try:
        error = next(meta_validator.iter_errors(schema.contents), None)
    except RecursionError as overflow:
        raise InvalidSchemaError(schema.file, "is nested too deeply") from overflow
    if error:
        problem = next(describe_error(error))
        raise InvalidSchemaError(schema.file, f"is not valid: {problem.pointer or 'it'} {problem.message}")


def _require_no_reference_to_later_draft(bundle: SchemaBundle) -> None:
    """Raise if draft 7 refers to a later draft, since jsonschema would drop some of the target's keywords."""
    for key, schema in bundle.subschemas.items():
        target = bundle.subschemas.get(id(bundle.ref_targets.get(key)))
        if target and schema.draft == DRAFT_7 and target.draft != DRAFT_7:
            problem = f"is of draft 7, and refers to a later draft in {target.file}"
            raise InvalidSchemaError(schema.file, problem)


def _require_no_reference_loop(bundle: SchemaBundle) -> None:
    """Raise if checking a value against a schema leads to checking the same value against it again."""
    graph = {}
    for key, schema in bundle.subschemas.items():
        applied = [*_list_in_place_subschemas(schema), bundle.ref_targets.get(key)]
        graph[key] = [id(contents) for contents in applied if isinstance(contents, dict)]
    try:
        graphlib.TopologicalSorter(graph).prepare()
    except graphlib.CycleError as error:
        _, cycle = error.args
        file = bundle.subschemas[cycle[0]].file
        raise InvalidSchemaError(file, "has a $ref that leads back to itself") from error


def _list_in_place_subschemas(schema: Subschema) -> Iterator[Any]:
    for keyword in IN_PLACE_KEYWORDS:
        value = schema.contents.get(keyword, [])
        if isinstance(value, list):
            yield from value
        else:
            yield value


def _require_keywords_of_own_draft(schema: Subschema) -> None:
    """Raise at a keyword of another draft. The drafts say to ignore it, but whoever wrote it meant it."""
    for keyword in schema.contents:
        drafts = [draft for draft, validator in VALIDATORS.items() if keyword in validator.VALIDATORS]
        if not drafts or schema.draft in drafts:
            continue
        problem = f'has {keyword}, which its draft ignores: set "$schema" to {drafts[0]}'
        if keyword in REPLACEMENTS and schema.draft != DRAFT_7:
            problem += f", or use {REPLACEMENTS[keyword]}"
        raise InvalidSchemaError(schema.file, problem)


def _require_known_format(schema: Subschema) -> None:
    if "format" not in schema.contents:
        return
    name = schema.contents["format"]
    if name in FORMAT_CHECKER.checkers:
        return
    problem = f'has the format "{name}", which gatebot cannot check'
    nearest = difflib.get_close_matches(str(name).lower(), list(FORMAT_CHECKER.checkers), n=1)
    if nearest:
        problem += f"; try {nearest[0]}"
    raise InvalidSchemaError(schema.file, problem)


def _rewrite_for_library(schema: Subschema) -> None:
    """Change a schema in place, so that jsonschema does what it means."""
    contents = schema.contents
    # Otherwise a reference into the middle of a file would keep the referrer's draft.
    contents["$schema"] = schema.draft
    if "pattern" in contents:
        contents["pattern"] = _translate_pattern(schema, contents["pattern"])
    for keyword in ("properties", "patternProperties"):
        members = contents.get(keyword, {})
        for key, member in members.items():
            if member is False:  # jsonschema does not say which key met a `false`
                members[key] = {"not": {}}
    by_pattern = contents.get("patternProperties")
    if by_pattern:
        contents["patternProperties"] = {
            _translate_pattern(schema, pattern): member for pattern, member in by_pattern.items()
        }


def _translate_pattern(schema: Subschema, written: str) -> SchemaRegex:
    try:
        regex = SchemaRegex(written)
        re.compile(regex)
    except (re.error, OverflowError, RecursionError) as error:
        cause = error.msg if isinstance(error, re.error) else error  # a position would be in the respelling
        problem = f"has the pattern {written[:100]}, which Python cannot read: {cause}"
        raise InvalidSchemaError(schema.file, problem) from error
    return regex
