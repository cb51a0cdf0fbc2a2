"""A DeepEval test run."""

import re
from collections.abc import Iterator
from typing import Any

from pydantic import BaseModel, model_validator

from gatebot.errors import GateError
from gatebot.formats.rows import Row
from gatebot.formats.shapes import Id, parse, short_digest
from gatebot.text import printable

POSITIONAL = re.compile(r"(conversational_)?test_case_\d+")


class Measurement(BaseModel):
    name: Id
    score: float | None = None
    threshold: float | None = None
    success: bool | None = None
    error: str | None = None

    def is_capped(self) -> bool:
        """Whether its threshold is a maximum, as that of toxicity can be."""
        if self.error or self.score is None or self.threshold is None or self.score == self.threshold:
            return False
        return self.success is (self.score < self.threshold)


class Turn(BaseModel):
    content: Any = None


class Test(BaseModel):
    name: Id
    input: Any = None
    expectedOutput: Any = None
    scenario: Any = None
    turns: list[Turn] | None = None
    metricsData: list[Measurement] | None = None

    def id(self) -> str:
        """A positional name would pair different cases once one is dropped or moved."""
        if not POSITIONAL.fullmatch(self.name):
            return self.name
        opening = self.turns[0].content if self.turns else None
        return f"input {short_digest(self.input, self.expectedOutput, self.scenario or opening)}"


class Run(BaseModel):
    testCases: list[Test]
    conversationalTestCases: list[Test] = []

    @model_validator(mode="before")
    @classmethod
    def _unwrapped(cls, data: Any) -> Any:
        return data.get("testRunData", data) if isinstance(data, dict) else data


def read(data: bytes, name: str) -> Iterator[Row]:
    run = parse(Run, data, name)
    for test in run.testCases + run.conversationalTestCases:
        measurements = test.metricsData or []
        scores = {each.name: each.score for each in measurements}
        if len(scores) < len(measurements):
            raise GateError(
                "invalid-results",
                f"{name}, case {printable(test.name, 80)}, has two metrics of one name.",
                "Give each metric its own name.",
            )
        errors = (f"{each.name}: {each.error}" for each in measurements if each.error is not None)
        capped = [each.name for each in measurements if each.is_capped()]
        yield Row(test.id(), scores=scores, error=next(errors, None), lower_is_better=capped)
