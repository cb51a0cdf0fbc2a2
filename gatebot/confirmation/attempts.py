"""A confirmation's three steps: reserve it in the ledger, run it, record its outcome.

Only the second runs candidate code, and it needs neither the ledger nor its key.
"""

from collections.abc import Callable
from datetime import UTC, datetime

from gatebot.confirmation.holdout_run import load_confirmation_cases, run_confirmation
from gatebot.confirmation.ledger_branch import Ledger
from gatebot.confirmation.ledger_queries import (
    compute_marks,
    compute_pools,
    compute_subject,
    count_spent_attempts,
    find_known_pools,
    recall_screening,
)
from gatebot.errors import Blocked, GateError
from gatebot.exam.cases import compute_population
from gatebot.git import Repository
from gatebot.judge.confirmation import build_confirmation_terms, require_big_enough
from gatebot.judge.replay import Replay
from gatebot.judge.verdict import MEASURED_BLOCKS, summarise_replay
from gatebot.model.base import Reason, digest_json
from gatebot.model.case import Case
from gatebot.model.confirmation import Confirmation
from gatebot.model.ledger import Attempt, Entry, Event, Outcome, Recalled, Screening
from gatebot.model.plan import Plan
from gatebot.run_folder import RunFolder
from gatebot.text import Announce


def apply_ledger(plan: Plan, ledger: Ledger) -> Plan:
    """Return the plan with its recorded measurements in place of a run, if the ledger has them."""
    recalled = _recall(ledger, plan)
    if not recalled:
        return plan
    screening = recalled.screening
    return plan.replace(recalled=recalled, target=screening.target, created_at=screening.created_at)


def read_screening(folder: RunFolder) -> Screening | None:
    """Return what the run measured, if that is finished and a matter of scores. A crash is worth trying again."""
    plan = folder.read_plan()
    if plan.recalled:
        return plan.recalled.screening
    folder.require_not_cancelled()
    folder.list_slots()  # refuses stray files
    replay = Replay.of_plan(plan, folder.read_round)
    is_unfinished = bool(replay.advance())
    if is_unfinished or not replay.rounds:
        return None
    found, coverage = summarise_replay(plan, replay)
    if any(reason.code not in MEASURED_BLOCKS for reason in found.reasons):
        return None
    if coverage.remembered:  # the ledger would make it final, and it cost nothing to find
        return None
    trial = replay.trial
    return Screening(
        created_at=plan.created_at,
        target=plan.target,
        reasons=found.reasons,
        metrics=found.metrics,
        suites=found.suites,
        coverage=coverage,
        results=digest_json(replay.digests),
        binary=any(metric.passed("improve") and metric.is_binary() for metric in trial.targets),
        named={suite.terms.suite: compute_marks(suite.ids) for suite in trial.suites if not suite.terms.ids},
    )


def reserve(repository: Repository, folder: RunFolder, ledger: Ledger) -> bool:
    """Record the screening and, if it passed, an attempt. Return whether there is now a confirmation to run."""
    plan = folder.read_plan()
    screening = read_screening(folder)
    if not screening:
        return False
    if plan.recalled and (screening.reasons or plan.recalled.confirmation):
        return False
    can_write = ledger.key or not any(entry.mac for entry in ledger.entries)
    if can_write:  # a block needs no record to stand
        _append(ledger, plan, lambda: None if _is_recorded(ledger, plan, screening) else screening)
    if screening.reasons:
        return False
    try:
        confirmation = _reserve_attempt(repository, plan, folder.plan_digest(), screening, ledger)
    except GateError as error:
        confirmation = Confirmation(plan=folder.plan_digest(), refusal=Reason.of(error))
    folder.write_confirmation(confirmation)
    return not (confirmation.refusal or confirmation.outcome)


def _reserve_attempt(
    repository: Repository, plan: Plan, plan_digest: str, screening: Screening, ledger: Ledger
) -> Confirmation:
    """Add an attempt to the ledger, or return the outcome that another run of this tree has recorded."""
    settings = plan.confirm()
    assert settings
    cases = _load_planned_holdouts(repository, plan)
    ids = {name: [case.id for case in each] for name, each in cases.items()}
    require_big_enough(build_confirmation_terms(plan, screening, ids), screening.binary)
    pools = compute_pools(cases, screening.named)

    def decide() -> Attempt | None:
        # Another run of the same tree may have got there since this one was planned.
        earlier = _recall(ledger, plan)
        if earlier and earlier.screening.reasons:
            raise Blocked("not-confirmed", "An earlier run of this same tree was blocked, and that stands.")
        if earlier and earlier.confirmation:
            return None
        if count_spent_attempts(ledger.entries, pools) >= settings.budget:
            raise Blocked(
                "budget-spent",
                f"It passed on the visible cases, but all {settings.budget} confirmations have been used.",
                "Replace half of the cases that confirm, with `gatebot split rotate` or new ones, to renew the budget.",
            )
        known = find_known_pools(ledger.entries)
        new_pools = {digest: marks for digest, marks in pools.items() if digest not in known}
        return Attempt(plan=plan_digest, pools=list(pools), cases=new_pools)

    entry = _append(ledger, plan, decide)
    if entry:
        left = max(0, settings.budget - count_spent_attempts(ledger.entries, pools))
        return Confirmation(plan=plan_digest, attempt=entry.number, left=left)
    earlier = _recall(ledger, plan)
    assert earlier and earlier.confirmation
    return earlier.confirmation.replace(plan=plan_digest)


def confirm(repository: Repository, folder: RunFolder, announce: Announce) -> None:
    """Run the attempt that was just reserved. Each run needs a reservation of its own."""
    reserved = folder.read_confirmation()
    screening = read_screening(folder)
    if not (screening and reserved and reserved.attempt) or reserved.outcome:
        raise GateError(
            "no-run", "No confirmation is reserved for this run.", "Run the gate again from its start."
        )
    plan = folder.read_plan()
    cases = _load_planned_holdouts(repository, plan)  # a store may have changed since the reservation
    announce("confirming")
    outcome, digest = run_confirmation(repository, plan, screening, cases)
    folder.write_confirmation(reserved.replace(outcome=outcome, digest=digest))


def record(folder: RunFolder, ledger: Ledger) -> None:
    """Add the confirmation's outcome to the ledger, once."""
    plan = folder.read_plan()
    done = folder.read_confirmation()
    if not (done and done.attempt and done.outcome):
        return
    outcome = Outcome(attempt=done.attempt, outcome=done.outcome, digest=done.digest)
    subject = compute_subject(plan)

    def decide() -> Outcome | None:
        events = {entry.number: entry.event for entry in ledger.entries if entry.subject == subject}
        recorded = [
            each for each in events.values() if isinstance(each, Outcome) and each.attempt == done.attempt
        ]
        if recorded == [outcome]:
            return None
        attempt = events.get(outcome.attempt)
        if recorded or not isinstance(attempt, Attempt) or attempt.plan != done.plan:
            raise GateError(
                "foreign-results", "The ledger has no open attempt for this confirmation.", "Start anew."
            )
        return outcome

    _append(ledger, plan, decide)
    # Runs of one tree can overlap. The first outcome in the ledger answers for all of them.
    earliest = _recall(ledger, plan)
    if earliest and earliest.confirmation and earliest.confirmation.attempt != done.attempt:
        folder.write_confirmation(earliest.confirmation.replace(plan=done.plan))


def _load_planned_holdouts(repository: Repository, plan: Plan) -> dict[str, list[Case]]:
    """Return the cases that confirm. Raise unless they are the planned ones."""
    assert plan.config
    cases = load_confirmation_cases(repository, plan.base, plan.config)
    for name, each in cases.items():
        suite = plan.config.suites[name]
        if suite.holdout:  # a sealed one has been checked against its own digest
            continue
        planned = plan.holdouts.get(name) if suite.split else digest_json(plan.populations.get(name, {}))
        if digest_json(compute_population(each)) != planned:
            raise GateError(
                "plan-mismatch",
                f"The cases that would confirm {name} are not the ones that were planned.",
                "Plan again.",
            )
    return cases


def _recall(ledger: Ledger, plan: Plan) -> Recalled | None:
    return recall_screening(ledger.entries, plan, datetime.now(UTC), authenticated=bool(ledger.key))


def _is_recorded(ledger: Ledger, plan: Plan, screening: Screening) -> bool:
    if _recall(ledger, plan):
        return True
    subject = compute_subject(plan)
    return any(entry.subject == subject and entry.event == screening for entry in ledger.entries)


def _append(ledger: Ledger, plan: Plan, decide: Callable[[], Event | None]) -> Entry | None:
    return ledger.append(compute_subject(plan), plan.head, plan.tree or "", decide)
