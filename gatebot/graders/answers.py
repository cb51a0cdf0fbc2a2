"""The `answers` grader: do the top texts hold today's truth, or an answer that is known to be wrong?"""

from collections.abc import Collection
from typing import Annotated, Any, NamedTuple, Self

import regex
from pydantic import BeforeValidator, Field, field_validator, model_validator

from gatebot.errors import GateError
from gatebot.formats.rows import Row
from gatebot.graders.labels import Expectation, Id, Unusable, depth_of
from gatebot.jsonl import as_id
from gatebot.model.base import Model
from gatebot.model.case import Case
from gatebot.text import printable

DEPTH = 3
REGEX_SECONDS = 2
WRONG_CONFIDENT = -2.0

Text = Annotated[str, Field(min_length=1)]
Texts = Annotated[list[Text], BeforeValidator(lambda value: [value] if isinstance(value, str) else value)]


class Answer(NamedTuple):
    id: str | None
    text: str


class Matcher(Model):
    """An answer matches if any of these does."""

    exact: Texts = []
    regex: Texts = []
    ids: list[Id] = []

    @field_validator("regex")
    @classmethod
    def _compiles(cls, patterns: list[str]) -> list[str]:
        for pattern in patterns:
            _compiled(pattern)
        return patterns

    def is_empty(self) -> bool:
        return not (self.exact or self.regex or self.ids)

    def matches(self, answer: Answer) -> bool:
        if answer.id in self.ids or any(text in answer.text for text in self.exact):
            return True
        return any(_compiled(pattern).search(answer.text, timeout=REGEX_SECONDS) for pattern in self.regex)


class Truth(Matcher):
    abstain: bool = False
    complete: bool = False  # no other answer is supported

    @model_validator(mode="after")
    def _one_or_the_other(self) -> Self:
        if self.is_empty() != self.abstain:
            raise ValueError("it needs either a matcher (`exact`, `regex` or `ids`) or `abstain`")
        return self


class Labels(Expectation):
    expected: Truth
    traps: list[Matcher] = []


def _compiled(pattern: str) -> regex.Pattern[str]:
    try:
        return regex.compile(pattern)  # unlike `re`, it can be given a time limit; it caches
    except (regex.error, RecursionError, OverflowError) as error:
        raise ValueError(f"{pattern[:60]!r} is not a regular expression: {error}") from error


def applies(case: Case, metric: str) -> bool:
    truth = Labels.of(case).expected
    return {"hit": not truth.abstain, "abstention": truth.abstain, "unsupported": truth.complete}.get(
        depth_of(metric)[0], True
    )


def grade(case: Case, row: Row, metrics: Collection[str]) -> None:
    labels = Labels.of(case)
    try:
        if "output" not in row.fields:  # or a misspelt key would read as an abstention
            raise Unusable('it has no "output"')
        answers = _answers(row.fields["output"])
        if any(trap.ids for trap in labels.traps) and any(each.text and not each.id for each in answers):
            raise Unusable('an answer has no "id", and a trap goes by ids')
        row.scores = {metric: _measure(metric, answers, labels) for metric in metrics}
    except Unusable as fault:
        row.error = str(fault)
    except TimeoutError as error:  # the whole pass, so that the gate waits once and not once a case
        raise GateError(
            "slow-regex",
            f"a regex of case {printable(case.id, 80)} took more than {REGEX_SECONDS} s on its answer.",
            "Simplify the pattern, such as by removing nested repeats.",
        ) from error


def _answers(output: Any) -> list[Answer]:
    """A bare text is its own id."""
    answers = []
    for item in output if isinstance(output, list) else [] if output is None else [output]:
        fields = (
            item if isinstance(item, dict) else {"id": item, "text": item if isinstance(item, str) else ""}
        )
        answer = Answer(as_id(fields.get("id")), fields.get("text", ""))
        if not isinstance(answer.text, str) or not (answer.id or answer.text or item == ""):
            raise Unusable('"output" is not a list of texts, or of objects with "id" or "text"')
        answers.append(answer)
    return answers


def _measure(metric: str, answers: list[Answer], labels: Labels) -> float:
    name, k = depth_of(metric)
    top, truth = answers[: k or DEPTH], labels.expected
    if name == "unsupported":
        return sum(not truth.matches(answer) for answer in top) / len(top) if top else 0.0
    trapped = any(trap.matches(answer) for trap in labels.traps for answer in top)
    right = not trapped and (truth.abstain or any(map(truth.matches, top)))
    if name == "utility":
        return WRONG_CONFIDENT if trapped else float(right)
    return float(trapped if name == "wrong_confident" else right)
