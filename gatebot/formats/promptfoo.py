"""The file of `promptfoo eval --output FILE.json`."""

from collections import Counter, defaultdict
from collections.abc import Iterator
from typing import Any

from pydantic import BaseModel, Field

from gatebot.errors import GateError
from gatebot.formats.rows import Row
from gatebot.formats.shapes import NO_MESSAGE, Id, parse, short_digest
from gatebot.text import counted, printable

ERRORED = 2  # 1 is a failed assertion, which sets `error` too


class Test(BaseModel):
    description: str | None = Field(default=None, coerce_numbers_to_str=True)
    vars: Any = None
    assertions: Any = Field(default=None, alias="assert")

    def title(self) -> str:
        return self.description or f"vars {short_digest(self.vars)}"

    def content(self) -> str:
        return short_digest(self.vars, self.assertions)


class Provider(BaseModel):
    id: Id
    label: str | None = None


class Response(BaseModel):
    cached: bool | None = None


class Result(BaseModel):
    testCase: Test
    testIdx: int
    promptIdx: int
    provider: Provider
    response: Response | None = None
    score: float | None = None
    success: bool
    namedScores: dict[str, Any] | None = None
    failureReason: int
    error: str | None = None


class Results(BaseModel):
    results: list[Result]


class Output(BaseModel):
    results: Results


def read(data: bytes, name: str) -> Iterator[Row]:
    results = parse(Output, data, name).results.results
    if cached := sum(bool(result.response and result.response.cached) for result in results):
        raise GateError(
            "cached-results",
            f"{name} has {counted(cached, 'response')} from promptfoo's cache, and a replay is no fresh sample.",
            "Run promptfoo with --no-cache.",
        )
    contents = defaultdict(set)
    for result in results:
        contents[result.testCase.title()].add(result.testCase.content())
    repeats: Counter[str] = Counter()
    # `testIdx` grows with each repeat, so it orders repeats and cannot name a case.
    for result in sorted(results, key=lambda result: result.testIdx):
        title = result.testCase.title()
        if len(contents[title]) > 1:  # different tests under one description are not repeats
            title += f" {result.testCase.content()}"
        # A label stays the same when a pull request changes the model behind it.
        case = f"{title} (prompt {result.promptIdx}, {result.provider.label or result.provider.id})"
        repeats[case] += 1
        yield Row(
            case,
            scores={**(result.namedScores or {}), "score": result.score, "success": result.success},
            error=(result.error or NO_MESSAGE) if result.failureReason == ERRORED else None,
            round=repeats[case],
        )
    if len(set(repeats.values())) > 1:
        (most, many), *_, (least, few) = repeats.most_common()
        raise GateError(
            "repeated-case",
            f"{name} has {many:,} results for {printable(most, 80)}, and {few:,} for {printable(least, 80)}.",
            "Remove any test that is listed twice, label providers that share an id, and let the run finish.",
        )
