"""What built-in graders share: reading their part of a case, and a metric's depth."""

from typing import Annotated, Self

from pydantic import BeforeValidator, ConfigDict, ValidationError

from gatebot.errors import ContentError, GateError
from gatebot.jsonl import as_id
from gatebot.model.base import Model
from gatebot.model.case import Case
from gatebot.model.parse import explain
from gatebot.text import printable, suggestion

Id = Annotated[str, BeforeValidator(lambda value: as_id(value) or value)]


class Unusable(Exception):
    """An output that cannot be graded, which makes its case an errored one."""


class Expectation(Model):
    model_config = ConfigDict(extra="ignore")  # a case may carry notes of its own

    @classmethod
    def of(cls, case: Case) -> Self:
        try:
            return cls.model_validate(case.fields)
        except ValidationError as error:
            raise _invalid(case, explain(error, cls)) from error

    @classmethod
    def check(cls, case: Case) -> None:
        """A mistyped label would be taken for a note, and its trap or limit silently lost."""
        for key in case.fields.keys() - cls.model_fields.keys() - {"id", "input"}:
            if hint := suggestion(key, cls.model_fields.keys() - case.fields.keys(), likeness=0.85):
                raise _invalid(case, f"{printable(key, 60)} is not a label.{hint}")
        cls.of(case)


def _invalid(case: Case, cause: str) -> GateError:
    advice = "docs/graders.md shows the cases that each grader takes."
    return ContentError("invalid-cases", f"Case {printable(case.id, 80)}", cause, advice)


def depth_of(metric: str) -> tuple[str, int | None]:
    """The two halves of a name such as "ndcg@10"."""
    name, _, depth = metric.partition("@")
    return name, int(depth) if depth else None
