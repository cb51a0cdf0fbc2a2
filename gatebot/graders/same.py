"""The `same` grader: a case scores 1 where an arm's output equals the base's in that round."""

import math
from collections.abc import Mapping, Sequence
from typing import Any

from gatebot.arm.arm_pass import ArmPass
from gatebot.formats.rows import Row
from gatebot.graders.protocol import Grader
from gatebot.model.case import Case
from gatebot.model.catalog import SAME
from gatebot.model.suite import Suite

NEAR_ZERO = 1e-12  # no relative tolerance could let rounding error equal zero


class SameGrader(Grader):
    def list_differences(self, suite: Suite, rows: Sequence[Row], reference: Sequence[Row]) -> list[str]:
        expected = _index_outputs(reference)
        return [
            case
            for case, output in _index_outputs(rows).items()
            if case in expected and not are_equal(expected[case], output, suite.tolerance)
        ]

    def grade(self, arm_pass: ArmPass, cases: Mapping[str, Case], rows: list[Row]) -> None:
        different = set(self.list_differences(arm_pass.suite, rows, arm_pass.reference))
        for row in rows:
            if "output" in row.fields:
                row.scores = {SAME: float(row.id not in different)}
            else:
                row.error = 'it has no "output" to compare'


def _index_outputs(rows: Sequence[Row]) -> dict[str, Any]:
    return {row.id: row.fields["output"] for row in rows if row.error is None and "output" in row.fields}


def are_equal(first: Any, second: Any, tolerance: float) -> bool:
    """Say whether two JSON values are equal. The order of keys does not count, and true is not 1."""
    types = {type(first), type(second)}
    if types == {dict}:
        has_same_keys = first.keys() == second.keys()
        return has_same_keys and all(are_equal(first[key], second[key], tolerance) for key in first)
    if types == {list}:
        has_same_length = len(first) == len(second)
        return has_same_length and all(are_equal(a, b, tolerance) for a, b in zip(first, second, strict=True))
    if types in ({float}, {float, int}):
        return _are_close(first, second, tolerance)
    return len(types) == 1 and bool(first == second)


def _are_close(first: float, second: float, tolerance: float) -> bool:
    try:
        if math.isnan(first) and math.isnan(second):
            return True
        if tolerance:
            return math.isclose(first, second, rel_tol=tolerance, abs_tol=NEAR_ZERO)
    except OverflowError:  # a whole number that is larger than any float
        return False
    return first == second
