"""What a run takes from the repository, checked against its plan."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass

from gatebot.errors import GateError
from gatebot.exam.cases import population_of
from gatebot.exam.loader import visible_cases
from gatebot.git import Repository
from gatebot.model.case import Case
from gatebot.model.plan import Plan
from gatebot.model.suite import Suite
from gatebot.model.values import Command
from gatebot.protect.exam import exam_digest
from gatebot.protect.policy import Policy, load_policy


@dataclass(frozen=True)
class Materials:
    repository: Repository
    plan: Plan
    policy: Policy
    cases: Mapping[str, list[Case]]  # for each suite to run; empty where the base's first pass names them
    withheld: Collection[str] = ()  # variables that are not passed through, whatever `env` says


def planned_materials(repository: Repository, plan: Plan) -> Materials:
    policy = planned_policy(repository, plan)
    cases = {name: _planned_cases(repository, plan, name, suite) for name, suite in plan.suites().items()}
    return Materials(repository, plan, policy, cases)


def planned_policy(repository: Repository, plan: Plan) -> Policy:
    for commit in (plan.base, plan.head):
        if not repository.has_commit(commit):
            raise GateError(
                "unknown-ref",
                f"This repository lacks the plan's commit {commit[:12]}.",
                "Run it inside the repository that it was planned in, or fetch the commit.",
            )
    policy = load_policy(repository, plan.examiner())
    if (
        not policy
        or policy.config != plan.config
        or exam_digest(repository, plan.examiner(), policy) != plan.exam
    ):
        raise GateError("plan-mismatch", "The plan's configuration or exam is not its base's.", "Plan again.")
    return policy


def _planned_cases(repository: Repository, plan: Plan, name: str, suite: Suite) -> list[Case]:
    planned = plan.populations.get(name, {})
    cases = visible_cases(repository, plan.examiner(), suite)
    if isinstance(suite.cases, Command):  # a store may grow while a run is under way
        cases = [case for case in cases if case.id in planned]
    if population_of(cases) != planned:
        raise GateError(
            "plan-mismatch", f"The cases of {name} are not the ones that were planned.", "Plan again."
        )
    return cases
