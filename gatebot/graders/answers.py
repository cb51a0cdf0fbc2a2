"""The `answers` grader: do the top texts contain today's truth, or an answer that is known to be wrong?"""

from collections.abc import Collection
from typing import Annotated, Any, NamedTuple, Self

import regex
from pydantic import BeforeValidator, Field, field_validator, model_validator

from gatebot.errors import GateError
from gatebot.formats.rows import Row
from gatebot.graders.labels import Expectation, Id, Unusable, split_metric_name
from gatebot.graders.protocol import LabelGrader
from gatebot.jsonl import as_id
from gatebot.model.base import Model
from gatebot.model.case import Case
from gatebot.model.citation import Passage
from gatebot.text import find_phrase, printable

DEFAULT_DEPTH = 3
REGEX_SECONDS = 2
WRONG_CONFIDENT = -2.0

Text = Annotated[str, Field(min_length=1)]
Texts = Annotated[list[Text], BeforeValidator(lambda value: [value] if isinstance(value, str) else value)]


class Answer(NamedTuple):
    id: str | None
    text: str


class AnswerMatcher(Model):
    """Ways to recognise an answer. It matches if any of them does."""

    exact: Texts = []
    regex: Texts = []
    ids: list[Id] = []

    @field_validator("regex")
    @classmethod
    def _check_patterns(cls, patterns: list[str]) -> list[str]:
        for pattern in patterns:
            _compile(pattern)
        return patterns

    def is_empty(self) -> bool:
        return not (self.exact or self.regex or self.ids)

    def matches(self, answer: Answer) -> bool:
        if answer.id in self.ids or any(text in answer.text for text in self.exact):
            return True
        return any(_compile(pattern).search(answer.text, timeout=REGEX_SECONDS) for pattern in self.regex)


class ExpectedAnswer(AnswerMatcher):
    abstain: bool = False
    complete: bool = False  # no other answer is supported

    @model_validator(mode="after")
    def _require_matcher_or_abstain(self) -> Self:
        if self.is_empty() != self.abstain:
            raise ValueError("it needs either a matcher (`exact`, `regex` or `ids`) or `abstain`")
        return self


class AnswerLabels(Expectation):
    expected: ExpectedAnswer
    traps: list[AnswerMatcher] = []


class AnswersGrader(LabelGrader):
    labels = AnswerLabels

    def is_supported(self, case: Case, passage: Passage) -> bool:
        expected = AnswerLabels.read(case).expected
        if expected.abstain or any(map(passage.is_in_document, expected.ids)):
            return True
        if any(find_phrase(passage.quote, text) for text in expected.exact):
            return True
        try:
            return expected.replace(exact=[]).matches(Answer(None, passage.quote))
        except TimeoutError as error:
            raise _slow_regex_error(case, "quote") from error

    def applies(self, case: Case, metric: str) -> bool:
        expected = AnswerLabels.read(case).expected
        match split_metric_name(metric).kind:
            case "hit":
                return not expected.abstain
            case "abstention":
                return expected.abstain
            case "unsupported":
                return expected.complete
        return True

    def score(self, case: Case, row: Row, metrics: Collection[str]) -> dict[str, float]:
        labels = AnswerLabels.read(case)
        if "output" not in row.fields:  # or a misspelt key would read as an abstention
            raise Unusable('it has no "output"')
        answers = _read_answers(row.fields["output"])
        lacks_an_id = any(answer.text and not answer.id for answer in answers)
        if lacks_an_id and any(trap.ids for trap in labels.traps):
            raise Unusable('an answer has no "id", and a trap goes by ids')
        try:
            return {metric: _measure(metric, answers, labels) for metric in metrics}
        except TimeoutError as error:  # fail the whole pass, so that the gate waits once and not once a case
            raise _slow_regex_error(case, "answer") from error


def _slow_regex_error(case: Case, text: str) -> GateError:
    return GateError(
        "slow-regex",
        f"a regex of case {printable(case.id, 80)} took more than {REGEX_SECONDS} s on its {text}.",
        "Simplify the pattern, such as by removing nested repeats.",
    )


def _compile(pattern: str) -> regex.Pattern[str]:
    try:
        return regex.compile(pattern)  # unlike `re`, it can be given a time limit; it caches
    except (regex.error, RecursionError, OverflowError) as error:
        raise ValueError(f"{pattern[:60]!r} is not a regular expression: {error}") from error


def _read_answers(output: Any) -> list[Answer]:
    if output is None:
        return []
    items = output if isinstance(output, list) else [output]
    return [_read_answer(item) for item in items]


def _read_answer(item: Any) -> Answer:
    if isinstance(item, str):  # a bare text is its own id
        return Answer(as_id(item), item)
    fields = item if isinstance(item, dict) else {"id": item}
    answer = Answer(as_id(fields.get("id")), fields.get("text", ""))
    if not isinstance(answer.text, str) or not (answer.id or answer.text):
        raise Unusable('"output" is not a list of texts, or of objects with "id" or "text"')
    return answer


def _measure(metric: str, answers: list[Answer], labels: AnswerLabels) -> float:
    kind, depth = split_metric_name(metric)
    top = answers[: depth or DEFAULT_DEPTH]
    expected = labels.expected
    if kind == "unsupported":
        return sum(not expected.matches(answer) for answer in top) / len(top) if top else 0.0
    trapped = any(trap.matches(answer) for trap in labels.traps for answer in top)
    if kind == "wrong_confident":
        return float(trapped)
    if trapped:
        return WRONG_CONFIDENT if kind == "utility" else 0.0
    return float(expected.abstain or any(map(expected.matches, top)))
