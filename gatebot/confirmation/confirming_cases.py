"""The cases that a confirmation runs: a suite's holdout or, where it has none, its ordinary cases."""

from collections.abc import Mapping
from typing import NamedTuple

from gatebot.errors import GateError
from gatebot.exam.cases import compute_population
from gatebot.exam.loader import Exam, load_exam, load_holdout
from gatebot.git import Repository
from gatebot.model.base import digest_json
from gatebot.model.case import Case
from gatebot.model.plan import Plan
from gatebot.model.suite import Suite


class ConfirmingCases(NamedTuple):
    """Each suite's cases, and how many of its holdout's were left out for repeating a visible input."""

    cases: dict[str, list[Case]]
    repeats: dict[str, int]

    def list_ids(self) -> dict[str, list[str]]:
        return {name: [case.id for case in cases] for name, cases in self.cases.items()}


def select_confirming_cases(suites: Mapping[str, Suite], exam: Exam) -> ConfirmingCases:
    """Return the cases that would confirm a change in these suites."""
    selected = ConfirmingCases({}, {})
    for name, suite in suites.items():
        if not suite.has_holdout():
            selected.cases[name] = exam[name].visible
            continue
        holdout = load_holdout(suite, exam[name])
        selected.cases[name] = holdout.cases
        if holdout.repeats:
            selected.repeats[name] = holdout.repeats
    return selected


def load_planned_holdouts(repository: Repository, plan: Plan) -> ConfirmingCases:
    """Return the cases that confirm the plan's candidate. Raise unless they are the planned ones."""
    suites = plan.confirming_suites()
    exam = load_exam(repository, plan.base, suites)
    for name, suite in suites.items():
        if suite.holdout:  # a sealed one is checked against its own digest
            continue
        cases = exam[name].holdout if suite.split else exam[name].visible
        planned = plan.holdouts.get(name) if suite.split else digest_json(plan.populations.get(name, {}))
        if digest_json(compute_population(cases)) != planned:
            raise GateError(
                "plan-mismatch",
                f"The cases that would confirm {name} are not the ones that were planned.",
                "Plan again.",
            )
    return select_confirming_cases(suites, exam)
