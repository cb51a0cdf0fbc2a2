"""A schema that is fit to judge with: none of it would be skipped in silence, or go round for ever."""

import graphlib
import re
from collections.abc import Iterator
from typing import Any

from referencing.exceptions import Unresolvable

from gatebot.json_schema.document import Flaw
from gatebot.json_schema.expression import Expression
from gatebot.json_schema.formats import FORMATS
from gatebot.json_schema.keywords import KEYWORDS, VALIDATORS
from gatebot.json_schema.messages import describe
from gatebot.json_schema.references import DRAFT_7, Bundle, Part, broken
from gatebot.text import suggestion

IN_PLACE = ("allOf", "anyOf", "oneOf", "not", "if", "then", "else")
SUCCESSORS = {
    "dependencies": "dependentRequired or dependentSchemas",
    "additionalItems": "items after prefixItems",
    "$recursiveRef": "$dynamicRef",
}


class Schema:
    def __init__(self, bundle: Bundle) -> None:
        """It takes `bundle` over, and changes its contents."""
        for entry in bundle.entries:
            _check_keywords(entry)
        if bundle.faults or not bundle.root:
            raise bundle.faults[0]
        _check_references(bundle)
        for part in bundle.parts.values():
            _prepare(part)
        self._file = bundle.root.file
        self._validator = VALIDATORS[bundle.root.draft](
            {"$ref": bundle.root.base}, registry=bundle.registry, format_checker=FORMATS
        )

    def flaws(self, value: Any) -> Iterator[Flaw]:
        try:
            for error in self._validator.iter_errors(value):
                yield from describe(error)
        except Unresolvable as error:  # such as one that points into patternProperties
            raise broken(self._file, f"has the reference {error.ref}, which cannot be followed") from error


def _check_keywords(part: Part) -> None:
    kind = VALIDATORS[part.draft]
    try:
        # Without formats: `_prepare` tries the patterns, and the references have been followed.
        error = next(kind(kind.META_SCHEMA).iter_errors(part.contents), None)
    except RecursionError as overflow:
        raise broken(part.file, "is nested too deeply") from overflow
    if error:
        flaw = next(describe(error))
        raise broken(part.file, f"is not valid: {flaw.pointer or 'it'} {flaw.message}")


def _check_references(bundle: Bundle) -> None:
    steps = {}  # from each part to those that judge the same value
    for key, part in bundle.parts.items():
        target = bundle.parts.get(id(bundle.targets.get(key)))
        if target and part.draft == DRAFT_7 != target.draft:  # jsonschema would drop some of its keywords
            raise broken(part.file, f"is of draft 7, and refers to a later draft in {target.file}")
        members = [part.contents.get(keyword) for keyword in IN_PLACE]
        nodes = [node for member in members for node in (member if isinstance(member, list) else [member])]
        steps[key] = [id(node) for node in (*nodes, bundle.targets.get(key)) if isinstance(node, dict)]
    try:
        graphlib.TopologicalSorter(steps).prepare()
    except graphlib.CycleError as error:
        raise broken(bundle.parts[error.args[1][0]].file, "has a $ref that leads back to itself") from error


def _prepare(part: Part) -> None:
    node = part.contents
    node["$schema"] = part.draft  # or a reference into the middle of a file would keep the referrer's draft
    _refuse_other_drafts(part)
    if "format" in node and node["format"] not in FORMATS.checkers:
        nearest = (
            suggestion(str(node["format"]), FORMATS.checkers).replace(" Did you mean", "; try").rstrip("?")
        )
        raise broken(part.file, f'has the format "{node["format"]}", which gatebot cannot check{nearest}')
    if "pattern" in node:
        node["pattern"] = _expression(part, node["pattern"])
    for keyword in ("properties", "patternProperties"):  # jsonschema does not say which key met a `false`
        members = node.get(keyword, {})
        members.update({key: {"not": {}} for key, member in members.items() if member is False})
    if members := node.get("patternProperties"):
        node["patternProperties"] = {_expression(part, key): member for key, member in members.items()}


def _refuse_other_drafts(part: Part) -> None:
    """The drafts say to ignore such a keyword, but whoever wrote it meant it."""
    for keyword in part.contents:
        if keyword in KEYWORDS and keyword not in VALIDATORS[part.draft].VALIDATORS:
            draft = next(draft for draft, kind in VALIDATORS.items() if keyword in kind.VALIDATORS)
            other = (
                f", or use {SUCCESSORS[keyword]}" if keyword in SUCCESSORS and part.draft != DRAFT_7 else ""
            )
            raise broken(
                part.file, f'has {keyword}, which its draft ignores: set "$schema" to {draft}{other}'
            )


def _expression(part: Part, written: str) -> Expression:
    try:
        re.compile(written)
        re.compile(expression := Expression(written))
    except (re.error, OverflowError, RecursionError) as error:
        raise broken(
            part.file, f"has the pattern {written[:100]}, which Python cannot read: {error}"
        ) from error
    return expression
