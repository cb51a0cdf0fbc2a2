"""The rows that every format is read into, and their scores as one pass."""

import json
from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass, field
from typing import Any

from gatebot.errors import GateError
from gatebot.model.results import Pass
from gatebot.text import first_few, printable, storable

MAX_SCORE = 1e100  # squares and sums of anything smaller stay finite
MAX_ERROR_LENGTH = 500


@dataclass(slots=True)
class Row:
    id: str
    line: int = 0  # 0 in a format that is one document
    # Checked only when a metric asks for one: a grader ignores whatever an arm writes here.
    scores: Mapping[str, Any] = field(default_factory=dict)
    fields: Mapping[str, Any] = field(default_factory=dict)  # the row as written, for graders
    measured: Mapping[str, float] | None = None  # by gatebot itself; these win over `scores`
    error: str | None = None
    round: Any = None
    dry_run: bool = False
    confirmed: bool = True
    lower_is_better: Collection[str] = ()  # the metrics of which the file itself shows that

    def where(self, name: str) -> str:
        return f"{name}, line {self.line}," if self.line else f"{name}, case {printable(self.id, 80)},"


def is_score(value: Any) -> bool:
    return isinstance(value, (int, float)) and abs(value) <= MAX_SCORE


def check_ids(rows: Iterable[Row], name: str, known: Collection[str] | None = None) -> None:
    lines: dict[str, int] = {}
    for row in rows:
        if row.id in lines:
            again = f"repeats the id {printable(row.id, 80)} of line {lines[row.id]}"
            raise GateError(
                "repeated-case",
                f"{row.where(name)} {again if row.line else 'is listed twice'}.",
                "Write one row for each case and round.",
            )
        if known is not None and row.id not in known:
            where = row.where(name) if row.line else name
            raise GateError(
                "unknown-case",
                f"{where} has the id {printable(row.id, 80)}, which is not a case.",
                "Copy each id from GATEBOT_CASES.",
            )
        lines[row.id] = row.line


def collect(rows: list[Row], metrics: Collection[str], name: str) -> Pass:
    """The wanted scores of rows whose ids were checked."""
    scored = [row for row in rows if row.error is None]
    scores = {
        metric: [None if row.error is not None else _score(row, metric, name) for row in rows]
        for metric in metrics
    }
    for metric, column in scores.items():
        if scored and column.count(None) == len(rows):
            reported = dict.fromkeys(key for row in scored for key in row.scores)
            raise GateError(
                "missing-metric",
                f"{name} has no score for {printable(metric)}"
                + (f", only {first_few(reported)}." if reported else "."),
                "Correct the name."
                if reported
                else f'Write rows such as {{"id": "q1", "scores": {{{json.dumps(metric)}: 1}}}}.',
            )
    return Pass(
        ids=[row.id for row in rows],
        scores=scores,
        errors={row.id: storable(row.error[:MAX_ERROR_LENGTH]) for row in rows if row.error is not None},
        dry_run=sum(row.dry_run for row in rows),
        unconfirmed=sum(not row.confirmed for row in rows),
    )


def _score(row: Row, metric: str, name: str) -> float | None:
    if row.measured and metric in row.measured:
        return row.measured[metric]
    value = row.scores.get(metric)
    if value is None:
        value = row.scores.get(metric.lower())  # a spreadsheet's headers have no letter case
    if value is None:
        return None
    if is_score(value):
        return float(value)
    found = f"{row.where(name)} has {printable(metric)} = {printable(json.dumps(value), 60)}"
    if isinstance(value, int | float):
        raise GateError(
            "non-finite-score",
            f"{found}.",
            f'A score is a number within ±{MAX_SCORE:g}. Give a case that cannot be scored an "error".',
        )
    raise GateError(
        "invalid-score", f"{found}, which is not a number.", "Write a plain number, or judge other metrics."
    )
