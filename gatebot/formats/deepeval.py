"""Read a DeepEval test run."""

import re
from collections.abc import Iterator
from typing import Any

from pydantic import BaseModel, model_validator

from gatebot.errors import GateError
from gatebot.formats.namesakes import tell_namesakes_apart
from gatebot.formats.outputs import LoggedOutput
from gatebot.formats.rows import CaseTexts, Row
from gatebot.formats.tool_json import Id, compute_short_digest, join_explanations, parse_json
from gatebot.text import printable

POSITIONAL_NAME = re.compile(r"(conversational_)?test_case_\d+")
# pytest names a parameter that is an object after its argument and its position: test_answer[golden3].
NUMBERED_PARAMETER = re.compile(r"[\[-][A-Za-z_]\w*\d[\]-]")
POSITION = re.compile(r"(?<!\d)\d++(?=[\]-])")


class DeepEvalMetric(BaseModel):
    name: Id
    score: float | None = None
    threshold: float | None = None
    success: bool | None = None
    reason: str | None = None
    error: str | None = None

    def is_lower_better(self) -> bool:
        """Return whether the outcome shows that the threshold is a maximum, as that of toxicity can be."""
        if self.error or self.score is None or self.threshold is None or self.score == self.threshold:
            return False
        return self.success is (self.score < self.threshold)


class DeepEvalTurn(BaseModel):
    content: Any = None


class DeepEvalTest(BaseModel):
    name: Id
    input: Any = None
    expectedOutput: Any = None
    actualOutput: Any = None
    scenario: Any = None
    expectedOutcome: Any = None
    turns: list[DeepEvalTurn] | None = None
    success: bool | None = None
    metricsData: list[DeepEvalMetric] | None = None
    metadata: dict[str, Any] | None = None
    additionalMetadata: dict[str, Any] | None = None  # its name in older versions
    tags: list[str] | None = None

    @property
    def opening(self) -> Any:
        """What a conversation starts from."""
        return self.scenario or (self.turns[0].content if self.turns else None)

    @property
    def output(self) -> Any:
        return [turn.content for turn in self.turns] if self.turns else self.actualOutput

    def compute_ids(self) -> tuple[str, str]:
        """Return the test's id and its full id.

        Its content stands in for a position, which would pair different cases once one is dropped or moved.
        """
        content = f"input {compute_short_digest(self.input, self.expectedOutput, self.opening)}"
        if POSITIONAL_NAME.fullmatch(self.name):
            return content, content
        if NUMBERED_PARAMETER.search(self.name):
            case = f"{POSITION.sub('', self.name)} {content}"
            return case, case
        return self.name, f"{self.name} {content}"


class DeepEvalRun(BaseModel):
    testCases: list[DeepEvalTest]
    conversationalTestCases: list[DeepEvalTest] = []

    @model_validator(mode="before")
    @classmethod
    def _unwrap(cls, data: Any) -> Any:
        """Return the run itself. DeepEval's file of the latest run has it under a key."""
        return data.get("testRunData", data) if isinstance(data, dict) else data


def read(data: bytes, name: str, details: bool) -> Iterator[Row]:
    """Yield a row for each test and conversation. An error in any metric is the case's error."""
    run = parse_json(DeepEvalRun, data, name)
    rows = []
    for test in run.testCases + run.conversationalTestCases:
        rows.append(_build_row(test, name))
        if details:
            _add_details(rows[-1], test)
    yield from tell_namesakes_apart(rows)


def read_outputs(data: bytes, name: str) -> Iterator[LoggedOutput]:
    """Yield the output of each test, and the turns of each conversation."""
    run = parse_json(DeepEvalRun, data, name)
    for test in run.testCases + run.conversationalTestCases:
        case, _ = test.compute_ids()
        yield LoggedOutput([test.name, case], test.output, failed=test.success is False)


def _build_row(test: DeepEvalTest, name: str) -> Row:
    metrics = test.metricsData or []
    scores = {metric.name: metric.score for metric in metrics}
    if len(scores) < len(metrics):
        raise GateError(
            "invalid-results",
            f"{name}, case {printable(test.name, 80)}, has two metrics of one name.",
            "Give each metric its own name.",
        )
    errors = [f"{metric.name}: {metric.error}" for metric in metrics if metric.error is not None]
    case, full_id = test.compute_ids()
    return Row(
        case,
        full_id=full_id,
        scores=scores,
        error=errors[0] if errors else None,
        failed=test.success is False,
        lower_is_better=[metric.name for metric in metrics if metric.is_lower_better()],
    )


def _add_details(row: Row, test: DeepEvalTest) -> None:
    metadata = test.metadata or test.additionalMetadata or {}
    row.metadata = {**metadata, "tags": test.tags} if test.tags else metadata
    explanation = join_explanations({metric.name: metric.reason for metric in test.metricsData or []})
    if test.turns:
        row.texts = CaseTexts(test.opening, test.expectedOutcome, test.output, explanation)
    else:
        row.texts = CaseTexts(test.input, test.expectedOutput, test.output, explanation)
