"""What the built-in graders share: reading their part of a case, and a metric's depth."""

from typing import Annotated, NamedTuple, Self

from pydantic import BeforeValidator, ConfigDict, ValidationError

from gatebot.errors import ContentError
from gatebot.jsonl import as_id
from gatebot.model.base import Model
from gatebot.model.case import Case
from gatebot.model.parse import explain_invalid
from gatebot.text import printable, suggest_name

Id = Annotated[str, BeforeValidator(lambda value: as_id(value) or value)]


class Unusable(Exception):
    """An output cannot be graded, which makes its case an errored one."""


class Expectation(Model):
    """The labels that a grader reads from a case. Each grader subclasses this with its own."""

    model_config = ConfigDict(extra="ignore")  # a case may carry notes of its own

    @classmethod
    def read(cls, case: Case) -> Self:
        try:
            return cls.model_validate(case.fields)
        except ValidationError as error:
            raise _describe_invalid_case(case, explain_invalid(error, cls)) from error

    @classmethod
    def check(cls, case: Case) -> None:
        """Raise unless the case has valid labels."""
        notes = case.fields.keys() - cls.model_fields.keys() - {"id", "input"}
        absent_labels = cls.model_fields.keys() - case.fields.keys()
        # A mistyped label would be taken for a note, and its trap or limit silently lost.
        for key in notes:
            hint = suggest_name(key, absent_labels, likeness=0.85)
            if hint:
                raise _describe_invalid_case(case, f"{printable(key, 60)} is not a label.{hint}")
        cls.read(case)


def _describe_invalid_case(case: Case, detail: str) -> ContentError:
    advice = "docs/graders.md shows the cases that each grader takes."
    return ContentError("invalid-cases", f"Case {printable(case.id, 80)}", detail, advice)


class MetricName(NamedTuple):
    """The two halves of a name such as "ndcg@10"."""

    kind: str
    depth: int | None


def split_metric_name(metric: str) -> MetricName:
    kind, _, depth = metric.partition("@")
    return MetricName(kind, int(depth) if depth else None)
