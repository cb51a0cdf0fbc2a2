"""What every grader offers. The rest of gatebot knows a grader only through this."""

import time
from collections.abc import Collection, Mapping, Sequence
from typing import ClassVar

from gatebot.arm.answering import answer_questions
from gatebot.arm.arm_pass import ArmPass
from gatebot.arm.exchange import blame_the_arm
from gatebot.errors import Failed
from gatebot.formats.rows import Row
from gatebot.graders.labels import Expectation, Unusable
from gatebot.model.base import parse_duration
from gatebot.model.case import Case
from gatebot.model.citation import Passage
from gatebot.model.suite import Suite
from gatebot.text import find_phrase


class Grader:
    """Turns an arm's work into scores. A grader overrides the methods whose default does not suit it."""

    needs_base: bool = False  # whether it uses the base's tree or HOME, as `setup` left them
    writes_log: ClassVar[bool] = False  # whether it runs commands whose output is worth keeping
    scores_source: ClassVar[str | None] = None  # what messages call the scores' origin, unless it is the arm

    def check_case(self, case: Case) -> None:
        """Raise if the case cannot be graded. This is called before anything runs."""

    def is_supported(self, case: Case, passage: Passage) -> bool:
        """Say whether the cited passage gives the expected answer. By default, only a text or a number is checked."""
        expected = case.fields.get("expected")
        answers = expected if isinstance(expected, list) else [expected]
        texts = [str(answer) for answer in answers if type(answer) in (str, int, float)]
        quote = passage.quote.casefold()
        return not texts or any(find_phrase(quote, text.casefold()) for text in texts)

    def applies(self, case: Case, metric: str) -> bool:
        """Say whether the metric counts this case. It never sees an output, so no arm can opt out."""
        return True

    def is_self_reported(self, metric: str, cases: Sequence[Case]) -> bool:
        """Say whether the metric rests on the arm's own word for any of the cases."""
        return False

    def list_ranked_ids(self, row: Row) -> list[str] | None:
        """Return the row's ids if its output is a ranking, for the report to show which came and went."""
        return None

    def collect_answers(self, arm_pass: ArmPass, batch: Sequence[Case]) -> list[Row]:
        """Have the arm answer one batch of cases."""
        return answer_questions(arm_pass, [case.question() for case in batch], {})

    def list_differences(self, suite: Suite, rows: Sequence[Row], reference: Sequence[Row]) -> list[str]:
        """For a grader that compares arms: return the cases that `rows` answer otherwise than `reference` does."""
        return []

    def grade(self, arm_pass: ArmPass, cases: Mapping[str, Case], rows: list[Row]) -> None:
        """Set the `scores` or the `error` of each row that the arm answered. Raise `Failed` to fail the pass."""


class NoGrader(Grader):
    """Stands in where a suite has no grader: the arm reports its own scores."""

    def is_self_reported(self, metric: str, cases: Sequence[Case]) -> bool:
        return True


class LabelGrader(Grader):
    """A grader that scores each row against its case's labels. It needs only `labels` and `score`."""

    labels: ClassVar[type[Expectation]]

    def score(self, case: Case, row: Row, metrics: Collection[str]) -> dict[str, float]:
        """Return the row's score on each metric. Raise `Unusable` if its output cannot be graded."""
        raise NotImplementedError

    def check_case(self, case: Case) -> None:
        self.labels.check(case)

    def grade_row(self, case: Case, row: Row, metrics: Collection[str]) -> None:
        """Set the row's `scores`, or its `error`."""
        try:
            row.scores = self.score(case, row, metrics)
        except Unusable as problem:
            row.error = str(problem)

    def grade(self, arm_pass: ArmPass, cases: Mapping[str, Case], rows: list[Row]) -> None:
        suite = arm_pass.suite
        metrics = suite.scored_metrics()
        deadline = time.monotonic() + parse_duration(suite.timeout)
        for row in rows:
            with blame_the_arm():
                self.grade_row(cases[row.id], row, metrics)
            if time.monotonic() > deadline:  # many regexes, each just within its own limit
                raise Failed(
                    "timeout",
                    f"grading its answers took more than the `timeout` of {suite.timeout}.",
                    "Simplify the cases' patterns, or shorten the answers.",
                )
