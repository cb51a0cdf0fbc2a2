"""Making the plan: everything that can stop a pull request without running it, then what to run."""

import secrets
from collections.abc import Mapping
from dataclasses import dataclass
from datetime import UTC, datetime

from gatebot.errors import Blocked
from gatebot.exam.cases import population_of
from gatebot.exam.loader import sides_of
from gatebot.git import Repository
from gatebot.model.base import Reason, digest_json
from gatebot.model.config import Config
from gatebot.model.plan import MAX_SEED, Demand, Plan
from gatebot.model.protection import Waiver
from gatebot.model.verdict import Skipped
from gatebot.plan.artifacts import check_artifacts, earliest_deadline
from gatebot.plan.bands import bands_of
from gatebot.plan.inspection import Inspection, inspect_merge
from gatebot.protect.approval import Comments, trailers
from gatebot.protect.exam import exam_digest
from gatebot.snapshot.configured import snapshot_digests
from gatebot.text import first_few

TARGET_TRAILER = "Eval-Target"


@dataclass(frozen=True)
class Options:
    demand: Demand = "improve"
    seed: int | None = None
    comments: Comments | None = None
    waiver: Waiver | None = None
    git_env: Mapping[str, str] | None = None  # what git needs to reach the ledger


def make_plan(repository: Repository, base_ref: str, head_ref: str, options: Options) -> Plan:
    base, head = repository.resolve(base_ref), repository.resolve(head_ref)
    # A release is trusted, so it is its own base as far as the exam goes.
    found = inspect_merge(repository, head if options.demand == "release" else base, head, options.comments)
    config = found.policy.config if found.policy else None
    reasons = list(found.reasons)
    now, artifacts, deadline = datetime.now(UTC).replace(microsecond=0), None, None
    if not reasons and options.demand != "protect":
        artifacts, reasons = check_artifacts(repository, base, found, now)
        if found.tree and not reasons:
            deadline = earliest_deadline(repository, base, found.tree, found.approved or found.policy)
    skipped = "stopped" if reasons else _skipped(found, options.demand)
    target, populations, holdouts, snapshots, bands = None, {}, {}, {}, {}
    if config and not skipped:
        sides = {name: sides_of(repository, found.base, suite) for name, suite in config.suites.items()}
        populations = {name: population_of(each.visible) for name, each in sides.items()}
        # A sealed holdout needs no digest here: the configuration has it.
        holdouts = {
            n: digest_json(population_of(s.holdout)) for n, s in sides.items() if config.suites[n].split
        }
        snapshots = snapshot_digests(repository, found.base, config)
        bands = bands_of(repository, found.base, config, populations, snapshots)
        try:
            target = _target(repository.message(found.head), config) if options.demand == "improve" else None
        except Blocked as block:
            reasons, skipped = [Reason.of(block)], "stopped"
    return Plan(
        created_at=now,
        base=base,
        head=head,
        tree=found.tree,
        seed=secrets.randbelow(MAX_SEED + 1) if options.seed is None else options.seed,
        demand=options.demand,
        target=target,
        config=config,
        exam=exam_digest(repository, found.base, found.policy) if found.policy else None,
        protected=None if options.demand == "release" else found.protection,
        waiver=options.waiver,
        artifacts=artifacts,
        deadline=deadline,
        exam_restored=bool(found.exam_changes) and not skipped,
        populations={name: population for name, population in populations.items() if population},
        holdouts=holdouts,
        snapshots=snapshots,
        bands=bands,
        reasons=reasons,
        skipped=skipped,
    )


def _skipped(found: Inspection, demand: Demand) -> Skipped | None:
    if demand == "protect":
        return "protect-only"
    if not (found.policy and found.policy.config.suites):
        return "no-suites"
    return "exam-only" if found.changes and found.changes == found.exam_changes else None


def _target(message: str, config: Config) -> str | None:
    """The metric that the head commit bets on. One bet only, or it would be no bet."""
    named = set(trailers(message, TARGET_TRAILER))
    targets = [
        f"{name}/{key}"
        for name, suite in config.suites.items()
        for key, metric in suite.metrics.items()
        if metric.goal == "improve"
    ]
    if len(named) > 1 or not named <= set(targets):
        raise Blocked(
            "unknown-target",
            f"The head commit's {TARGET_TRAILER} trailer must name one metric to improve, "
            f"not {first_few(sorted(named))}.",
            f"Name one of {first_few(targets, 10)}, or drop the trailer." if targets else "Drop the trailer.",
        )
    return named.pop() if named else None
