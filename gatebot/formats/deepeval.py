"""Read a DeepEval test run."""

import re
from collections.abc import Iterator
from typing import Any

from pydantic import BaseModel, model_validator

from gatebot.errors import GateError
from gatebot.formats.rows import Row
from gatebot.formats.tool_json import Id, compute_short_digest, parse_json
from gatebot.text import printable

POSITIONAL_NAME = re.compile(r"(conversational_)?test_case_\d+")


class DeepEvalMetric(BaseModel):
    name: Id
    score: float | None = None
    threshold: float | None = None
    success: bool | None = None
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
    scenario: Any = None
    turns: list[DeepEvalTurn] | None = None
    metricsData: list[DeepEvalMetric] | None = None

    def compute_id(self) -> str:
        """Return the test's name or, if DeepEval only numbered it, a digest of its content.

        A number would pair different cases once one is dropped or moved.
        """
        if not POSITIONAL_NAME.fullmatch(self.name):
            return self.name
        first_turn = self.turns[0].content if self.turns else None
        return f"input {compute_short_digest(self.input, self.expectedOutput, self.scenario or first_turn)}"


class DeepEvalRun(BaseModel):
    testCases: list[DeepEvalTest]
    conversationalTestCases: list[DeepEvalTest] = []

    @model_validator(mode="before")
    @classmethod
    def _unwrap(cls, data: Any) -> Any:
        """Return the run itself. DeepEval's file of the latest run has it under a key."""
        return data.get("testRunData", data) if isinstance(data, dict) else data


def read(data: bytes, name: str) -> Iterator[Row]:
    """Yield a row for each test and conversation. An error in any metric is the case's error."""
    run = parse_json(DeepEvalRun, data, name)
    for test in run.testCases + run.conversationalTestCases:
        metrics = test.metricsData or []
        scores = {metric.name: metric.score for metric in metrics}
        if len(scores) < len(metrics):
            raise GateError(
                "invalid-results",
                f"{name}, case {printable(test.name, 80)}, has two metrics of one name.",
                "Give each metric its own name.",
            )
        errors = [f"{metric.name}: {metric.error}" for metric in metrics if metric.error is not None]
        yield Row(
            test.compute_id(),
            scores=scores,
            error=errors[0] if errors else None,
            lower_is_better=[metric.name for metric in metrics if metric.is_lower_better()],
        )
