"""The built-in graders that read labels from a case. `checks` and grader commands are in run/."""

from collections.abc import Callable, Collection, Sequence
from typing import NamedTuple

from gatebot.errors import GateError
from gatebot.formats.rows import Row
from gatebot.graders import answers, effects, ranking
from gatebot.model.case import Case
from gatebot.model.suite import Suite
from gatebot.text import printable


class Grader(NamedTuple):
    check: Callable[[Case], None]
    grade: Callable[[Case, Row, Collection[str]], None] | None  # None: it is scored as it runs
    applies: Callable[[Case, str], bool]  # decided by the case alone, so that no arm can opt out
    self_reported: Callable[[Case, str], bool] = lambda case, metric: False


GRADERS = {
    "ranking": Grader(ranking.Labels.check, ranking.grade, ranking.applies, ranking.self_reported),
    "answers": Grader(answers.Labels.check, answers.grade, answers.applies),
    "effects": Grader(effects.Labels.check, None, effects.applies),
}


def grader_of(suite: Suite) -> Grader | None:
    return GRADERS.get(suite.grader) if isinstance(suite.grader, str) else None


def check_cases(suite: Suite, cases: Sequence[Case]) -> None:
    """A case that cannot be graded should not cost a run to find."""
    if not (grader := grader_of(suite)):
        return
    for case in cases:
        grader.check(case)
    for metric in suite.scored_metrics() if cases else []:
        if not any(grader.applies(case, metric) for case in cases):
            raise GateError(
                "no-cases",
                f"No case has the labels that {printable(metric)} needs.",
                "Label some, or drop the metric.",
            )


def exempt_cases(suite: Suite, cases: Sequence[Case]) -> dict[str, list[str]]:
    """For each metric that leaves some out, the cases that it does not apply to."""
    if not (grader := grader_of(suite)):
        return {}
    exempt = {
        metric: [case.id for case in cases if not grader.applies(case, metric)] for metric in suite.metrics
    }
    return {metric: ids for metric, ids in exempt.items() if ids}


def self_reported_metrics(suite: Suite, cases: Sequence[Case]) -> list[str]:
    if grader := grader_of(suite):
        return [m for m in suite.scored_metrics() if any(grader.self_reported(case, m) for case in cases)]
    if suite.grader == "checks":
        return [metric for metric in suite.scored_metrics() if metric != "passed"]
    return [] if suite.grader else suite.scored_metrics()
