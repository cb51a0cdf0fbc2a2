"""A confirmation's three steps: reserve it in the ledger, run it, record its outcome.

Only the second runs candidate code, and it needs neither the ledger nor its key.
"""

from collections.abc import Callable
from datetime import UTC, datetime

from gatebot.confirmation.budget import (
    count_attempts_left,
    describe_spent_budget,
    digest_pool_sources,
    find_pools_of,
    is_spent_already,
)
from gatebot.confirmation.confirming_cases import ConfirmingCases, load_planned_holdouts
from gatebot.confirmation.holdout_run import Answer, run_confirmation, try_base_on_holdout
from gatebot.confirmation.ledger_branch import Ledger
from gatebot.confirmation.ledger_queries import (
    compute_subject,
    find_known_pools,
    recall_screening,
)
from gatebot.errors import Blocked, GateError, Outage
from gatebot.git import Repository
from gatebot.judge.confirmation import build_confirmation_terms, require_big_enough
from gatebot.judge.holdout import estimate_gain
from gatebot.judge.reasons import MEASURED_BLOCKS
from gatebot.judge.replay import Replay
from gatebot.judge.terms import Terms
from gatebot.judge.verdict import summarise_replay
from gatebot.model.base import Reason, digest_json
from gatebot.model.case import compute_marks
from gatebot.model.confirmation import Confirmation, Findings
from gatebot.model.ledger import Attempt, Entry, Event, Outcome, Recalled, Screening
from gatebot.model.plan import Plan
from gatebot.run.stage import Worker
from gatebot.run_folder import RunFolder


def apply_ledger(repository: Repository, plan: Plan, ledger: Ledger) -> Plan:
    """Return the plan with its recorded measurements in place of a run, or stopped if no attempt is left for it."""
    recalled = _recall(ledger, plan)
    if recalled:
        screening = recalled.screening
        return plan.replace(recalled=recalled, target=screening.target, created_at=screening.created_at)
    # A waiver lifts a spent budget, but not a crash, so the run must go ahead.
    if not plan.waiver and is_spent_already(repository, plan, ledger.entries):
        return plan.replace(reasons=[Reason.of(describe_spent_budget(plan))], skipped="stopped")
    return plan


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
        estimates={
            metric.label: estimate_gain(metric) for metric in trial.targets if metric.passed("improve")
        },
    )


def reserve(repository: Repository, folder: RunFolder, ledger: Ledger, worker: Worker | None = None) -> bool:
    """Record the screening and, if it passed, an attempt. Return whether there is now a confirmation to run.

    Given a worker, it first has the base try the holdout. A workflow's reserve job cannot run an arm, and has
    no key for a sealed file.
    """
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
        confirmation = _reserve_attempt(repository, folder, screening, ledger, worker)
    except GateError as error:
        folder.require_not_cancelled()
        confirmation = Confirmation(plan=folder.plan_digest(), refusal=Reason.of(error))
    folder.write_confirmation(confirmation)
    return not (confirmation.refusal or confirmation.outcome)


def refuse(folder: RunFolder, reason: Reason) -> None:
    """Answer with `reason` if the screening passed, in a run that cannot be confirmed. Nothing is spent."""
    screening = read_screening(folder)
    if screening and not screening.reasons:
        folder.write_confirmation(Confirmation(plan=folder.plan_digest(), refusal=reason))


def _reserve_attempt(
    repository: Repository, folder: RunFolder, screening: Screening, ledger: Ledger, worker: Worker | None
) -> Confirmation:
    """Add an attempt to the ledger, or return the outcome that another run of this tree has recorded."""
    plan = folder.read_plan()
    plan_digest = folder.plan_digest()
    confirming, terms = _load_cases_and_terms(repository, plan, screening, unseal=worker is not None)
    pools = confirming.compute_pools(screening.named)
    if worker and count_attempts_left(plan, ledger.entries, pools):
        unusable = try_base_on_holdout(worker, terms, confirming, screening)
        if unusable:
            return Confirmation(plan=plan_digest, refusal=unusable)

    def decide() -> Attempt | None:
        # Another run of the same tree may have got there since this one was planned.
        earlier = _recall(ledger, plan)
        if earlier and earlier.screening.reasons:
            raise Blocked("not-confirmed", "An earlier run of this same tree was blocked, and that stands.")
        if earlier and earlier.confirmation:
            return None
        if not count_attempts_left(plan, ledger.entries, pools):
            raise describe_spent_budget(plan)
        known = find_known_pools(ledger.entries)
        new_pools = {digest: marks for digest, marks in pools.items() if digest not in known}
        return Attempt(
            plan=plan_digest,
            pools=list(pools),
            cases=new_pools,
            base=plan.base,
            exam=digest_pool_sources(plan),
            no_harm=plan.holds_on_holdout,
        )

    entry = _append(ledger, plan, decide)
    if entry:
        left = count_attempts_left(plan, ledger.entries, pools)
        return Confirmation(plan=plan_digest, attempt=entry.number, left=left)
    earlier = _recall(ledger, plan)
    assert earlier and earlier.confirmation
    return earlier.confirmation.replace(plan=plan_digest)


def _load_cases_and_terms(
    repository: Repository, plan: Plan, screening: Screening, *, unseal: bool
) -> tuple[ConfirmingCases, list[Terms]]:
    """Return the cases and terms of a confirmation. Raise if they cannot be read, or if no result could pass."""
    confirming = load_planned_holdouts(repository, plan, unseal=unseal)
    terms = build_confirmation_terms(plan, screening, confirming.list_ids())
    require_big_enough(terms, confirming.cases, screening.binary, confirming.repeats)
    return confirming, terms


def confirm(worker: Worker, *, has_tried_base: bool) -> None:
    """Run the attempt that was just reserved. Each run needs a reservation of its own."""
    folder = worker.folder
    reserved = folder.read_confirmation()
    screening = read_screening(folder)
    if not (screening and reserved and reserved.attempt) or reserved.outcome:
        raise GateError(
            "no-run", "No confirmation is reserved for this run.", "Run the gate again from its start."
        )
    plan = folder.read_plan()
    try:  # a store may have changed since the reservation, and a workflow has not yet tried its key
        confirming, terms = _load_cases_and_terms(worker.repository, plan, screening, unseal=True)
    except GateError as error:  # the candidate has seen nothing, so the attempt is given back
        findings = Findings(unusable=Reason.of(error))
        folder.write_confirmation(reserved.replace(outcome="error", findings=findings))
        return
    unusable = None if has_tried_base else try_base_on_holdout(worker, terms, confirming, screening)
    if unusable:
        answer = Answer("error", Findings(unusable=unusable))
    else:
        try:
            answer = run_confirmation(worker, terms, confirming, screening)
        except Outage as outage:
            # Never a `fail`, but the attempt is spent: the candidate has seen the holdout.
            folder.write_confirmation(reserved.replace(outcome="error", refusal=Reason.of(outage)))
            raise
    folder.write_confirmation(reserved.replace(**answer._asdict()))


def record(folder: RunFolder, ledger: Ledger) -> None:
    """Add the confirmation's outcome to the ledger, once."""
    plan = folder.read_plan()
    done = folder.read_confirmation()
    if not (done and done.attempt and done.outcome):
        return
    outcome = Outcome(attempt=done.attempt, outcome=done.outcome, digest=done.digest, findings=done.findings)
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
    answer = done
    earliest = _recall(ledger, plan)
    if earliest and earliest.confirmation and earliest.confirmation.attempt != done.attempt:
        answer = earliest.confirmation.replace(plan=done.plan)
    attempt = ledger.entries[outcome.attempt - 1].event
    assert isinstance(attempt, Attempt)
    left = count_attempts_left(plan, ledger.entries, find_pools_of(attempt, ledger.entries))
    folder.write_confirmation(answer.replace(left=left))


def _recall(ledger: Ledger, plan: Plan) -> Recalled | None:
    return recall_screening(ledger.entries, plan, datetime.now(UTC), authenticated=bool(ledger.key))


def _is_recorded(ledger: Ledger, plan: Plan, screening: Screening) -> bool:
    if _recall(ledger, plan):
        return True
    subject = compute_subject(plan)
    return any(entry.subject == subject and entry.event == screening for entry in ledger.entries)


def _append(ledger: Ledger, plan: Plan, decide: Callable[[], Event | None]) -> Entry | None:
    return ledger.append(compute_subject(plan), plan.head, plan.tree or "", decide)
