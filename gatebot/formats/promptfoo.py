"""Read the file of `promptfoo eval --output FILE.json`."""

from collections import Counter, defaultdict
from collections.abc import Iterator
from functools import cached_property
from typing import Any

from pydantic import BaseModel, Field

from gatebot.errors import FileError
from gatebot.formats.outputs import LoggedOutput
from gatebot.formats.repeats import average_case
from gatebot.formats.rows import NO_MESSAGE, CaseTexts, Row
from gatebot.formats.tool_json import Id, compute_short_digest, parse_json
from gatebot.text import counted

ERRORED = 2  # a `failureReason`. 1 is a failed assertion, which sets `error` too


class PromptfooOptions(BaseModel):
    repeat: int | None = None


class PromptfooTest(BaseModel):
    description: str | None = Field(default=None, coerce_numbers_to_str=True)
    vars: Any = None
    assertions: Any = Field(default=None, alias="assert")
    options: PromptfooOptions | None = None
    metadata: dict[str, Any] | None = None

    @property
    def title(self) -> str:
        return self.description or f"vars {compute_short_digest(self.vars)}"

    @cached_property
    def digest(self) -> str:
        return compute_short_digest(self.vars, self.assertions)


class PromptfooProvider(BaseModel):
    id: Id
    label: str | None = None


class PromptfooResponse(BaseModel):
    output: Any = None
    cached: bool | None = None


class PromptfooGrade(BaseModel):
    reason: Any = None
    metadata: dict[str, Any] | None = None
    componentResults: list["PromptfooGrade | None"] | None = None

    def list_leaves(self) -> list["PromptfooGrade"]:
        """Return the grades of single assertions, which may be nested in sets."""
        parts = [part for part in self.componentResults or [] if part]
        return [leaf for part in parts for leaf in part.list_leaves()] or [self]


class PromptfooResult(BaseModel):
    testCase: PromptfooTest
    testIdx: int
    promptIdx: int
    promptId: str | None = None
    provider: PromptfooProvider
    response: PromptfooResponse | None = None
    score: float | None = None
    success: bool
    namedScores: dict[str, Any] | None = None
    gradingResult: PromptfooGrade | None = None
    failureReason: int | None = None  # older versions have none
    error: str | None = None

    @property
    def provider_name(self) -> str:
        # A label stays the same when a pull request changes the model behind it.
        return self.provider.label or self.provider.id

    def list_grades(self) -> list[PromptfooGrade]:
        return self.gradingResult.list_leaves() if self.gradingResult else []

    @property
    def output(self) -> Any:
        return self.response.output if self.response else None

    def find_provider_error(self) -> str | None:
        """Return why there was no answer, or None if there was one."""
        if self.failureReason == ERRORED:
            return self.error or NO_MESSAGE
        if self.failureReason is None and self.error and not self.gradingResult:
            return self.error
        return None

    def find_judge_error(self) -> str | None:
        """Return why the answer was not graded, or None if it was. A broken judge is logged as a wrong answer."""
        for grade in self.list_grades():
            if grade.metadata and grade.metadata.get("graderError"):
                return f"its judge failed: {grade.reason or NO_MESSAGE}"
        return None


class PromptfooSummary(BaseModel):
    results: list[PromptfooResult]


class PromptfooOutput(BaseModel):
    results: PromptfooSummary
    runtimeOptions: PromptfooOptions | None = None


def read(data: bytes, name: str, details: bool) -> Iterator[Row]:
    """Yield a row for each test, prompt, provider and repeat. Uneven repeats cannot be rounds, and are averaged."""
    output = parse_json(PromptfooOutput, data, name)
    results = output.results.results
    _check_not_cached(results, name)
    ambiguous_titles = _find_ambiguous_titles(results)
    repeats_by_case: dict[str, list[Row]] = defaultdict(list)
    planned: dict[str, int] = {}
    # `testIdx` grows with each repeat, so it orders repeats and cannot name a case.
    for result in sorted(results, key=lambda result: result.testIdx):
        row = _build_row(result, ambiguous_titles)
        if details:
            _add_details(row, result)
        repeats_by_case[row.id].append(row)
        row.round = len(repeats_by_case[row.id])
        planned[row.id] = _count_planned_repeats(result.testCase.options, output.runtimeOptions)

    is_even = len({len(repeats) for repeats in repeats_by_case.values()}) == 1
    for case, repeats in repeats_by_case.items():
        if is_even:
            yield from repeats
        else:
            yield average_case(repeats, planned[case])


def read_outputs(data: bytes, name: str) -> Iterator[LoggedOutput]:
    """Yield the output of each test, prompt, provider and repeat."""
    results = parse_json(PromptfooOutput, data, name).results.results
    _check_not_cached(results, name)
    ambiguous_titles = _find_ambiguous_titles(results)
    for result in sorted(results, key=lambda result: result.testIdx):
        test = result.testCase
        names = [test.title, _build_row(result, ambiguous_titles).id]
        if isinstance(test.vars, dict) and "id" in test.vars:
            names.append(str(test.vars["id"]))
        yield LoggedOutput(names, result.output, result.find_provider_error(), not result.success)


def _count_planned_repeats(*options: PromptfooOptions | None) -> int:
    """Return the first number of repeats that is set."""
    return next((each.repeat for each in options if each and each.repeat), 1)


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
    tests = {(result.testCase.title, result.testCase.digest) for result in results}
    uses = Counter(title for title, _ in tests)
    return {title for title, count in uses.items() if count > 1}


def _build_row(result: PromptfooResult, ambiguous_titles: set[str]) -> Row:
    test = result.testCase
    full_title = f"{test.title} {test.digest}"
    title = full_title if test.title in ambiguous_titles else test.title
    prompt = result.promptId[:12] if result.promptId else result.promptIdx
    return Row(
        f"{title} (prompt {result.promptIdx}, {result.provider_name})",
        full_id=f"{full_title} (prompt {prompt}, {result.provider_name})",
        scores={**(result.namedScores or {}), "score": result.score, "success": result.success},
        error=result.find_provider_error() or result.find_judge_error(),
        failed=not result.success,
    )


def _add_details(row: Row, result: PromptfooResult) -> None:
    test = result.testCase
    variables = test.vars if isinstance(test.vars, dict) else {}
    place = {"test": test.title, "prompt": result.promptIdx, "provider": result.provider_name}
    row.metadata = place | variables | (test.metadata or {})
    reasons = [str(grade.reason) for grade in result.list_grades() if grade.reason]
    row.texts = CaseTexts(test.vars, test.assertions, result.output, "\n".join(reasons) or None)
