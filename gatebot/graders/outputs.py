"""Turning a pass's graded rows into the texts that the report shows."""

import json
from collections.abc import Mapping, Sequence
from typing import Any

from gatebot.arm.arm_pass import ArmPass
from gatebot.formats.rows import CaseTexts, Row
from gatebot.graders.table import find_grader
from gatebot.model.case import Case
from gatebot.model.outputs import MAX_TEXT, CaseOutput, take_within
from gatebot.text import shorten, storable

# An output stays this long until the round ends, when it is cut to where the arms differ.
MAX_UNCUT_OUTPUT = 200_000
MAX_PASS_CHARACTERS = 50_000_000
MAX_RANKED = 100
MAX_SHOWN_ID = 200


def collect_outputs(arm_pass: ArmPass, cases: Sequence[Case], rows: list[Row]) -> dict[str, CaseOutput]:
    """Return the texts of each row that has an output or an explanation, with secrets masked."""
    grader = find_grader(arm_pass.suite)
    fields_by_case = {case.id: case.fields for case in cases}

    def write(value: Any, limit: int = MAX_TEXT) -> str | None:
        return None if value is None else clean(_write_as_text(value), limit)

    def clean(text: str, limit: int) -> str:
        return shorten(storable(arm_pass.masks.apply(text)), limit)  # masked first: a cut can split a secret

    def describe(row: Row, texts: CaseTexts) -> CaseOutput:
        ranked = grader.list_ranked_ids(row)
        return CaseOutput(
            input=write(texts.input),
            expected=write(texts.expected),
            output=write(texts.output, MAX_UNCUT_OUTPUT) if ranked is None else None,
            ranked=ranked and [clean(each, MAX_SHOWN_ID) for each in ranked[:MAX_RANKED]],
            explanation=write(texts.explanation),
        )

    is_graded = arm_pass.suite.grader is not None
    found = ((row, _find_texts(row, fields_by_case.get(row.id, {}), is_graded)) for row in rows)
    outputs = (
        (row.id, describe(row, texts))
        for row, texts in found
        if texts.output is not None or texts.explanation
    )
    return take_within(outputs, MAX_PASS_CHARACTERS)


def _find_texts(row: Row, case: Mapping[str, Any], is_graded: bool) -> CaseTexts:
    """Return what is known of a row. The exam's input and expected value win over what the arm says they were."""
    texts = row.texts or CaseTexts(
        row.fields.get("input"),
        row.fields.get("expected"),
        row.fields.get("output"),
        None if is_graded else row.fields.get("explanation"),  # an arm does not speak for its grader
    )
    if is_graded:
        return texts._replace(input=case.get("input"), expected=case.get("expected"))
    return texts._replace(input=case.get("input", texts.input), expected=case.get("expected", texts.expected))


def _write_as_text(value: Any) -> str:
    return value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)
