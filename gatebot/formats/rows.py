"""The row that every format is read into, and the checks that turn rows into a pass."""

import contextlib
import json
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from gatebot.errors import FileError, GateError
from gatebot.model.metrics import Metric, is_log_likelihood
from gatebot.model.results import Pass
from gatebot.text import first_few, printable, storable

MAX_SCORE = 1e100  # squares and sums of anything smaller stay finite
MAX_ERROR_LENGTH = 500
NO_MESSAGE = "an error without a message"


class CaseTexts(NamedTuple):
    """What a tool logged about a case besides its scores. Each is any JSON value, or None."""

    input: Any
    expected: Any
    output: Any
    explanation: str | None = None  # the tool's grader's


@dataclass(slots=True)
class Row:
    """What a results file says about one case in one round."""

    id: str
    line: int = 0  # 0 in a format that is one document
    # Checked only when a metric asks for one: a grader ignores whatever an arm writes here.
    scores: Mapping[str, Any] = field(default_factory=dict)
    fields: Mapping[str, Any] = field(default_factory=dict)  # the row as written, for graders
    # What `cluster` and `each` can name: a value, or a list of values, for each field.
    metadata: Mapping[str, Any] = field(default_factory=dict)
    measured: Mapping[str, float] | None = None  # by gatebot itself; these win over `scores`
    error: str | None = None
    round: Any = None
    dry_run: bool = False
    confirmed: bool = True
    lower_is_better: Collection[str] = ()  # the metrics for which the file itself shows that
    failed: bool = False  # the tool graded it, and calls it a failure
    full_id: str = ""  # all that tells it from other cases, where `id` says less
    numbered: bool = False  # `id` is only a position, so `full_id` alone says which case it is
    unit: str = ""  # how it was measured, for a tool that has several ways under one name
    texts: CaseTexts | None = None
    later_outputs: Sequence[Any] = ()  # of a tool's repeats after the first, for a grader to score too

    def add_measured(self, figures: Mapping[str, float]) -> None:
        if figures:
            self.measured = {**(self.measured or {}), **figures}

    def where(self, name: str) -> str:
        """Return the start of a sentence about this row of the file `name`: "out, line 3,"."""
        if self.line:
            return f"{name}, line {self.line},"
        return f"{name}, case {printable(self.id, 80)},"


def is_score(value: Any) -> bool:
    """Return whether the value is a number that the judge can compute with. NaN is not."""
    return isinstance(value, (int, float)) and abs(value) <= MAX_SCORE


def check_ids(rows: Collection[Row], name: str) -> None:
    """Raise if an id comes twice."""
    if len({row.id for row in rows}) == len(rows):
        return
    for _ in refuse_bad_ids(rows, name):
        pass


def refuse_bad_ids(rows: Iterable[Row], name: str, known: Collection[str] | None = None) -> Iterator[Row]:
    """Yield the rows. Raise at one whose id comes twice, or is not among the `known` ones where those are given."""
    lines_by_id: dict[str, int] = {}
    for row in rows:
        if row.id in lines_by_id:
            problem = "is listed twice"
            if row.line:
                problem = f"repeats the id {printable(row.id, 80)} of line {lines_by_id[row.id]}"
            advice = "Write one row for each case and round."
            raise GateError("repeated-case", f"{row.where(name)} {problem}.", advice)
        if known is not None and row.id not in known:
            problem = f"has the id {printable(row.id, 80)}, which is not a case"
            raise FileError(
                "unknown-case", name, problem, "Copy each id from GATEBOT_CASES.", row.line or None
            )
        lines_by_id[row.id] = row.line
        yield row


def collect_scores(rows: list[Row], metrics: Collection[str], name: str) -> Pass:
    """Return the rows' scores for `metrics`, as a pass. The caller has checked the ids."""
    without_error = [row for row in rows if row.error is None]
    scores = {metric: _read_column(rows, metric, name) for metric in metrics}
    for metric, column in scores.items():
        if without_error and column.count(None) == len(rows):
            raise _explain_missing_metric(metric, without_error, name)

    return Pass(
        ids=[row.id for row in rows],
        scores=scores,
        errors={row.id: storable(row.error[:MAX_ERROR_LENGTH]) for row in rows if row.error is not None},
        failed=[row.id for row in rows if row.failed or row.error is not None],
        full_ids=list_full_ids(rows),
        numbered=bool(rows) and rows[0].numbered,
        unit=describe_unit(rows),
        dry_run=len([row for row in rows if row.dry_run]),
        unconfirmed=len([row for row in rows if not row.confirmed]),
    )


def orient_likelihoods(result: Pass, metrics: Mapping[str, Metric], format: str | None) -> Pass:
    """Return the pass without the sign of each log-likelihood whose metric is better lower.

    That gives the logarithm of the perplexity, so the better model wins under either direction.
    """
    for name, metric in metrics.items():
        if metric.better == "lower" and is_log_likelihood(name, format):
            column = [None if score is None else abs(score) for score in result.scores[name]]
            result = result.replace(scores={**result.scores, name: column})
    return result


def list_full_ids(rows: Iterable[Row]) -> dict[str, str]:
    """Return the full id of each row that has one, by its id."""
    return {row.id: row.full_id for row in rows if row.full_id}


def describe_unit(rows: Iterable[Row]) -> str:
    """Return how the rows were measured, or "" if in the tool's usual way."""
    return ", ".join(sorted({row.unit for row in rows if row.unit}))


def _read_column(rows: list[Row], metric: str, name: str) -> list[float | None]:
    """Return each row's score. Plain numbers are checked all at once, which is several times as fast."""
    values: list[Any] = [row.scores.get(metric) for row in rows if row.error is None and not row.measured]
    if len(values) == len(rows) and set(map(type, values)) <= {float, int, bool}:
        with contextlib.suppress(OverflowError):  # a whole number too large for a float
            if is_score(sum(map(abs, values))):
                return list(map(float, values))
    return [_read_score(row, metric, name) for row in rows]


def _read_score(row: Row, metric: str, name: str) -> float | None:
    """Return the row's score, or None if it errored or has none. Raise if the value is no score."""
    if row.error is not None:
        return None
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
        advice = f'A score is a number within ±{MAX_SCORE:g}. Give a case that cannot be scored an "error".'
        raise GateError("non-finite-score", f"{found}.", advice)
    advice = "Write a plain number, or judge other metrics."
    raise GateError("invalid-score", f"{found}, which is not a number.", advice)


def _explain_missing_metric(metric: str, rows: list[Row], name: str) -> FileError:
    problem = f"has no score for {printable(metric)}"
    reported = dict.fromkeys(key for row in rows for key in row.scores)
    if reported:
        return FileError(
            "missing-metric", name, f"{problem}, only {first_few(reported)}", "Correct the name."
        )
    advice = f'Write rows such as {{"id": "q1", "scores": {{{json.dumps(metric)}: 1}}}}.'
    return FileError("missing-metric", name, problem, advice)
