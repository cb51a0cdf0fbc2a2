"""Making the plan: everything that can stop a pull request without running it, then what to run."""

from collections.abc import Mapping
from dataclasses import dataclass
from datetime import UTC, datetime

from gatebot.errors import Blocked, GateError
from gatebot.exam.cases import compute_population
from gatebot.exam.loader import load_exam
from gatebot.exam.sealed_history import plan_seal
from gatebot.git import ABSENT, Repository
from gatebot.git.first_parents import read_branch_commit
from gatebot.judge.step import reword_stop_for_step
from gatebot.model.base import Reason, digest_json
from gatebot.model.config import CONFIG_FILE, Config
from gatebot.model.groups import cluster_cases
from gatebot.model.plan import Demand, Plan, new_seed
from gatebot.model.protection import Waiver
from gatebot.model.rule_version import CURRENT_RULE
from gatebot.plan.artifacts import check_artifacts, find_earliest_deadline
from gatebot.plan.bands import load_bands
from gatebot.plan.changed_tests import plan_changed_tests
from gatebot.plan.inspection import Inspection, inspect_merge
from gatebot.plan.measuring_tools import find_tool_changes
from gatebot.protect.approval import CommentApprovalCheck, find_trailers
from gatebot.protect.exam_digest import compute_exam_digest
from gatebot.snapshot.configured import compute_snapshot_digests
from gatebot.text import first_few

TARGET_TRAILER = "Eval-Target"


@dataclass(frozen=True)
class PlanOptions:
    """What the caller asks of a plan, and the facts that only it can know."""

    demand: Demand = "improve"
    seed: int | None = None
    comments: CommentApprovalCheck | None = None
    waiver: Waiver | None = None
    git_env: Mapping[str, str] | None = None  # what git needs to reach the ledger
    is_step: bool = False  # for `try`: the head is compared with its first parent, and nothing is claimed
    in_merge_queue: bool = False  # it met the holdout before it joined
    on_the_arms_machine: bool = True  # in a workflow another machine runs them, and has its own `mounts`


def make_plan(repository: Repository, base_ref: str, head_ref: str, options: PlanOptions) -> Plan:
    """Check protection and artifacts and, unless they stop the pull request, freeze what is to run."""
    base = repository.resolve(base_ref)
    head = repository.resolve(head_ref)
    is_release = options.demand == "release"
    # A release is trusted, so it is its own base as far as the exam goes.
    inspection = inspect_merge(repository, head if is_release else base, head, options.comments)
    policy = inspection.policy
    plan = Plan(
        created_at=datetime.now(UTC).replace(microsecond=0),
        base=base,
        head=head,
        tree=inspection.tree,
        seed=new_seed() if options.seed is None else options.seed,
        rule=CURRENT_RULE,
        demand=options.demand,
        holds_on_holdout=options.demand == "hold" and not options.in_merge_queue,
        config=policy.config if policy else None,
        exam=compute_exam_digest(repository, inspection.base, policy) if policy else None,
        protected=None if is_release else inspection.protection,
        waiver=options.waiver,
        parent=_find_parent(repository, base, head) if options.is_step else None,
        skipped="protect-only",  # all that has been checked so far
    )
    if inspection.reasons:
        return _stop(plan, inspection.reasons)
    if options.demand == "protect":
        return plan

    plan = _add_artifacts(repository, plan, inspection)
    if plan.reasons:
        return plan
    if not (plan.config and plan.config.suites):
        if options.is_step:  # or a loop would keep every step unmeasured
            raise GateError("no-suites", "The base has no suite to run.", f"Commit one in {CONFIG_FILE}.")
        return plan.replace(skipped="no-suites")
    config = plan.config
    plan = plan.replace(tests=plan_changed_tests(inspection))
    if _changes_only_the_exam(inspection):
        return _skip_measuring(repository, plan, config)

    assert policy and inspection.tree
    plan = _add_exam(repository, plan, config)
    arms = (plan.parent, head) if plan.parent else (base, inspection.tree)
    plan = plan.replace(tool_changes=find_tool_changes(repository, policy, *arms))
    try:
        target = _read_target(repository, plan)
    except Blocked as block:
        return _stop(plan, [Reason.of(block)])
    return plan.replace(target=target, exam_restored=bool(inspection.exam_changes), skipped=None)


def _changes_only_the_exam(inspection: Inspection) -> bool:
    """Say whether an approved pull request changes only what the base protects, or adds a sealed file besides."""
    if not inspection.approved:  # files that need no approval are no reason to ask less of a pull request
        return False
    holdouts = [suite.holdout for suite in inspection.approved.config.suites.values() if suite.holdout]
    sealed = {holdout.source for holdout in holdouts if holdout.key_env}
    others = set(inspection.changes).difference(inspection.exam_changes)
    return all(change.old_mode == ABSENT and change.path in sealed for change in others)


def _find_parent(repository: Repository, base: str, head: str) -> str:
    """Return the commit that a loop's step builds on."""
    parents = read_branch_commit(repository, head).parents
    if not parents or repository.is_ancestor(head, base):
        raise GateError(
            "usage",
            "The head has no commit that the base lacks.",
            "Commit the step on a branch of the base first.",
        )
    return parents[0]


def _stop(plan: Plan, reasons: list[Reason]) -> Plan:
    if plan.parent:
        reasons = [reword_stop_for_step(each, plan.protected) for each in reasons]
    return plan.replace(reasons=list(reasons), skipped="stopped")


def _skip_measuring(repository: Repository, plan: Plan, config: Config) -> Plan:
    """Return the plan of an approved change to the exam alone, in which only changed tests run."""
    plan = plan.replace(skipped="exam-only")
    if not any(suite.replica for suite in plan.suites().values()):
        return plan
    return plan.replace(snapshots=compute_snapshot_digests(repository, plan.base, config))


def _add_artifacts(repository: Repository, plan: Plan, inspection: Inspection) -> Plan:
    """Return the plan with the check of the candidate's artifacts, stopped if any is invalid."""
    assert inspection.tree
    report, reasons = check_artifacts(repository, plan.base, inspection, plan.created_at)
    plan = plan.replace(artifacts=report)
    if reasons:
        return _stop(plan, reasons)
    policy = inspection.approved or inspection.policy
    return plan.replace(deadline=find_earliest_deadline(repository, plan.base, inspection.tree, policy))


def _add_exam(repository: Repository, plan: Plan, config: Config) -> Plan:
    """Return the plan with the digests of the cases and snapshots, and the bands of any calibration."""
    commit = plan.exam_commit()
    exam = load_exam(repository, commit, config.suites)
    populations = {name: compute_population(sides.visible) for name, sides in exam.items()}
    sealed = {
        name: plan_seal(repository, config.suites[name], sides.sealed)
        for name, sides in exam.items()
        if sides.sealed
    }
    # A holdout outside the repository needs no digest here: the configuration has it.
    split_suites = [name for name, suite in config.suites.items() if suite.split]
    snapshots = compute_snapshot_digests(repository, commit, config)
    clusters = {
        name: cluster_cases(exam[name].visible, suite.cluster) for name, suite in config.suites.items()
    }
    return plan.replace(
        populations={name: population for name, population in populations.items() if population},
        clusters={name: each for name, each in clusters.items() if each},
        holdouts={name: digest_json(compute_population(exam[name].holdout)) for name in split_suites},
        sealed=sealed,
        snapshots=snapshots,
        bands=load_bands(repository, commit, config, populations, snapshots),
    )


def _read_target(repository: Repository, plan: Plan) -> str | None:
    """Return the one metric that the head commit says it improves, if it names one."""
    assert plan.config
    if plan.demand != "improve":
        return None
    named = set(find_trailers(repository.read_message(plan.head), TARGET_TRAILER))
    targets = [
        f"{name}/{key}"
        for name, suite in plan.config.suites.items()
        for key, metric in suite.metrics.items()
        if metric.goal == "improve"
    ]
    if len(named) > 1 or not named <= set(targets):
        advice = (
            f"Name one of {first_few(targets, 10)}, or drop the trailer." if targets else "Drop the trailer."
        )
        raise Blocked(
            "unknown-target",
            f"The head commit's {TARGET_TRAILER} trailer must name one metric to improve, "
            f"not {first_few(sorted(named))}.",
            advice,
        )
    return named.pop() if named else None
