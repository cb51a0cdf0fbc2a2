"""What a run takes from the repository, checked against its plan."""

from dataclasses import replace
from pathlib import Path

from gatebot.arm.trees import ArmSpec
from gatebot.errors import GateError
from gatebot.exam.cases import compute_population
from gatebot.exam.loader import load_exam
from gatebot.git import Repository
from gatebot.model.case import Case
from gatebot.model.changed_tests import TESTS_ARM
from gatebot.model.plan import Plan
from gatebot.model.values import Command
from gatebot.protect.exam_digest import compute_exam_digest
from gatebot.protect.policy import load_policy
from gatebot.run.experiment import Conditions


def load_planned_conditions(repository: Repository, plan: Plan, folder: Path) -> Conditions:
    """Return the conditions that the plan froze. Raise unless this repository has them."""
    for commit in (plan.base, plan.head, *(anchor.commit for anchor in plan.anchors)):
        if not repository.has_commit(commit):
            raise GateError(
                "unknown-ref",
                f"This repository lacks the plan's commit {commit[:12]}.",
                "Run it inside the repository that it was planned in, or fetch the commit.",
            )
    exam_commit = plan.exam_commit()
    policy = load_policy(repository, exam_commit)
    if (
        not policy
        or policy.config.with_defaults_of(plan.rule) != plan.config
        or compute_exam_digest(repository, exam_commit, policy) != plan.exam
    ):
        raise GateError("plan-mismatch", "The plan's configuration or exam is not its base's.", "Plan again.")
    return Conditions(repository, exam_commit, policy, ArmSpec("base", plan.base), plan.snapshots, folder)


def make_planned_arms(repository: Repository, plan: Plan) -> list[ArmSpec]:
    """Return the base, the candidate, and any anchors or changed tests. A step runs as it is, against its parent."""
    if plan.parent:
        arms = [ArmSpec("base", plan.parent), ArmSpec("candidate", plan.head)]
    else:
        arms = [ArmSpec("base", plan.base), ArmSpec("candidate", _merge_again(repository, plan))]
    if plan.tests and plan.tests.suites:
        base, candidate = arms
        paths = frozenset([*plan.tests.added, *plan.tests.approved])
        if plan.skipped:  # the candidate comes first, so that it runs even if the base cannot
            return [replace(candidate, own_tests=paths), base]
        arms.append(
            ArmSpec(TESTS_ARM, candidate.tree, suites=plan.tests.suites, own_tests=paths, runs_once=True)
        )
    commits = {anchor.arm: anchor.commit for anchor in plan.anchors if anchor.arm != "base"}
    for name, commit in commits.items():
        suites = {anchor.suite for anchor in plan.anchors if anchor.arm == name}
        arms.append(ArmSpec(name, commit, suites=suites))
    return arms


def _merge_again(repository: Repository, plan: Plan) -> str:
    """Return the plan's tree. Another machine may have planned, and then this one lacks it."""
    tree = repository.merge(plan.exam_commit(), plan.head)
    if tree != plan.tree:
        raise GateError(
            "plan-mismatch",
            "Merging the plan's commits here gives another tree than the plan's.",
            "Plan again, with the same version of git as this machine has.",
        )
    return tree


def load_planned_cases(repository: Repository, plan: Plan) -> dict[str, list[Case]]:
    """Return each suite's visible cases. Raise unless they are the planned ones."""
    suites = plan.suites()
    planned_cases = {}
    for name, sides in load_exam(repository, plan.exam_commit(), suites).items():
        planned = plan.populations.get(name, {})
        cases = sides.visible
        if isinstance(suites[name].cases, Command):  # a store may grow while a run is under way
            cases = [case for case in cases if case.id in planned]
        if compute_population(cases) != planned:
            raise GateError(
                "plan-mismatch", f"The cases of {name} are not the ones that were planned.", "Plan again."
            )
        by_id = {case.id: case for case in cases}
        planned_cases[name] = [by_id[case_id] for case_id in planned]
    return planned_cases
