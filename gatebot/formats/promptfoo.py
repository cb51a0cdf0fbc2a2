"""Read the file of `promptfoo eval --output FILE.json`."""

from collections import Counter, defaultdict
from collections.abc import Iterator
from typing import Any

from pydantic import BaseModel, Field

from gatebot.errors import FileError
from gatebot.formats.rows import NO_MESSAGE, Row
from gatebot.formats.tool_json import Id, compute_short_digest, parse_json
from gatebot.text import counted, printable

ERRORED = 2  # a `failureReason`. 1 is a failed assertion, which sets `error` too


class PromptfooTest(BaseModel):
    description: str | None = Field(default=None, coerce_numbers_to_str=True)
    vars: Any = None
    assertions: Any = Field(default=None, alias="assert")

    @property
    def title(self) -> str:
        return self.description or f"vars {compute_short_digest(self.vars)}"

    @property
    def digest(self) -> str:
        return compute_short_digest(self.vars, self.assertions)


class PromptfooProvider(BaseModel):
    id: Id
    label: str | None = None


class PromptfooResponse(BaseModel):
    cached: bool | None = None


class PromptfooResult(BaseModel):
    testCase: PromptfooTest
    testIdx: int
    promptIdx: int
    provider: PromptfooProvider
    response: PromptfooResponse | None = None
    score: float | None = None
    success: bool
    namedScores: dict[str, Any] | None = None
    failureReason: int
    error: str | None = None


class PromptfooSummary(BaseModel):
    results: list[PromptfooResult]


class PromptfooOutput(BaseModel):
    results: PromptfooSummary


def read(data: bytes, name: str) -> Iterator[Row]:
    """Yield a row for each test, prompt, provider and repeat."""
    results = parse_json(PromptfooOutput, data, name).results.results
    _check_not_cached(results, name)
    ambiguous_titles = _find_ambiguous_titles(results)
    repeats: Counter[str] = Counter()
    # `testIdx` grows with each repeat, so it orders repeats and cannot name a case.
    for result in sorted(results, key=lambda result: result.testIdx):
        case = _compute_id(result, ambiguous_titles)
        repeats[case] += 1
        scores = {**(result.namedScores or {}), "score": result.score, "success": result.success}
        error = None
        if result.failureReason == ERRORED:
            error = result.error or NO_MESSAGE
        yield Row(case, scores=scores, error=error, round=repeats[case])
    _check_equal_repeats(repeats, name)


def _check_not_cached(results: list[PromptfooResult], name: str) -> None:
    cached = [result for result in results if result.response and result.response.cached]
    if cached:
        raise FileError(
            "cached-results",
            name,
            f"has {counted(len(cached), 'response')} from promptfoo's cache, and a replay is no fresh sample",
            "Run promptfoo with --no-cache.",
        )


def _find_ambiguous_titles(results: list[PromptfooResult]) -> set[str]:
    """Return the titles that different tests share. Those tests are not repeats of one another."""
    digests_by_title = defaultdict(set)
    for result in results:
        digests_by_title[result.testCase.title].add(result.testCase.digest)
    return {title for title, digests in digests_by_title.items() if len(digests) > 1}


def _compute_id(result: PromptfooResult, ambiguous_titles: set[str]) -> str:
    title = result.testCase.title
    if title in ambiguous_titles:
        title += f" {result.testCase.digest}"
    # A label stays the same when a pull request changes the model behind it.
    provider = result.provider.label or result.provider.id
    return f"{title} (prompt {result.promptIdx}, {provider})"


def _check_equal_repeats(repeats: Counter[str], name: str) -> None:
    if len(set(repeats.values())) <= 1:
        return
    ranked = repeats.most_common()
    commonest, most = ranked[0]
    rarest, fewest = ranked[-1]
    raise FileError(
        "repeated-case",
        name,
        f"has {most:,} results for {printable(commonest, 80)}, and {fewest:,} for {printable(rarest, 80)}",
        "Remove any test that is listed twice, label providers that share an id, and let the run finish.",
    )
