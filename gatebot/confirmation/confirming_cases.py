"""The cases that a confirmation runs: a suite's holdout or, where it has none, its ordinary cases."""

from collections.abc import Mapping
from typing import NamedTuple

from gatebot.errors import GateError
from gatebot.exam.cases import compute_population
from gatebot.exam.loader import Exam, load_exam, load_holdout
from gatebot.git import Repository
from gatebot.model.base import digest_json
from gatebot.model.case import Case, mark_cases
from gatebot.model.ledger import Marks
from gatebot.model.plan import Plan
from gatebot.model.suite import Suite


class ConfirmingCases(NamedTuple):
    """Each suite's cases, and how many of its holdout's were left out for repeating a visible input."""

    cases: dict[str, list[Case]]
    repeats: dict[str, int]
    unopened: dict[str, Marks]  # for each sealed file that was left shut, and so has no `cases`

    def list_ids(self) -> dict[str, list[str]]:
        return {name: [case.id for case in cases] for name, cases in self.cases.items()}

    def compute_pools(self, named: Mapping[str, Marks]) -> dict[str, Marks]:
        """Return each suite's pool, by its digest. `named` has the marks of the suites that have no cases file."""
        pools = [mark_cases(cases) or named.get(suite, []) for suite, cases in self.cases.items()]
        pools += self.unopened.values()
        return {digest_json(marks): marks for marks in pools}


def select_confirming_cases(suites: Mapping[str, Suite], exam: Exam, *, unseal: bool) -> ConfirmingCases:
    """Return the cases that would confirm a change in these suites. Only `unseal` needs a sealed file's key."""
    selected = ConfirmingCases({}, {}, {})
    for name, suite in suites.items():
        if not suite.has_holdout():
            selected.cases[name] = exam[name].visible
            continue
        sealed = exam[name].sealed
        if sealed and not unseal:
            selected.unopened[name] = sealed.marks
            continue
        holdout = load_holdout(suite, exam[name])
        selected.cases[name] = holdout.cases
        if holdout.repeats:
            selected.repeats[name] = holdout.repeats
    return selected


def load_planned_holdouts(repository: Repository, plan: Plan, *, unseal: bool) -> ConfirmingCases:
    """Return the cases that confirm the plan's candidate. Raise unless they are the planned ones."""
    suites = plan.confirming_suites()
    exam = load_exam(repository, plan.base, suites)
    for name, suite in suites.items():
        if suite.holdout:  # it is a file of the base, or is checked against its own digest
            continue
        cases = exam[name].holdout if suite.split else exam[name].visible
        planned = plan.holdouts.get(name) if suite.split else digest_json(plan.populations.get(name, {}))
        if digest_json(compute_population(cases)) != planned:
            raise GateError(
                "plan-mismatch",
                f"The cases that would confirm {name} are not the ones that were planned.",
                "Plan again.",
            )
    return select_confirming_cases(suites, exam, unseal=unseal)
