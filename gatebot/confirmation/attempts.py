"""A confirmation's three steps: reserve it in the ledger, run it, record its outcome.

Only the second runs candidate code, and it needs neither the ledger nor its key.
"""

from collections.abc import Callable
from datetime import UTC, datetime

from gatebot.confirmation.holdout_run import confirmation_cases, run_confirmation
from gatebot.confirmation.ledger_branch import Ledger
from gatebot.confirmation.ledger_queries import known_pools, marks_of, pools_of, recall, spent, subject_of
from gatebot.errors import Blocked, GateError
from gatebot.exam.cases import population_of
from gatebot.git import Repository
from gatebot.judge.confirmation import confirmation_terms, require_big_enough
from gatebot.judge.replay import Replay
from gatebot.judge.verdict import MEASURED_BLOCKS, measured
from gatebot.model.base import Reason, digest_json
from gatebot.model.case import Case
from gatebot.model.confirmation import Confirmation
from gatebot.model.ledger import Attempt, Entry, Event, Outcome, Recalled, Screening
from gatebot.model.plan import Plan
from gatebot.run_folder import RunFolder


def with_history(plan: Plan, ledger: Ledger) -> Plan:
    """The plan, with its recorded measurements in place of a run if the ledger has them."""
    recalled = _recall(ledger, plan)
    if not recalled:
        return plan
    return plan.replace(
        recalled=recalled, target=recalled.screening.target, created_at=recalled.screening.created_at
    )


def screening_of(folder: RunFolder) -> Screening | None:
    """What the run measured, if that is finished and a matter of scores. A crash is worth trying again."""
    plan = folder.read_plan()
    if plan.recalled:
        return plan.recalled.screening
    folder.require_not_cancelled()
    folder.slots()
    replay = Replay(plan, folder.read_round)
    if replay.advance() or not replay.digests:
        return None
    found, coverage = measured(plan, replay)
    if any(reason.code not in MEASURED_BLOCKS for reason in found.reasons):
        return None
    return Screening(
        created_at=plan.created_at,
        target=plan.target,
        reasons=found.reasons,
        metrics=found.metrics,
        suites=found.suites,
        coverage=coverage,
        results=digest_json(replay.digests),
        binary=any(metric.passed("improve") and metric.is_binary() for metric in replay.trial.targets),
        named={
            suite.terms.suite: marks_of(suite.ids) for suite in replay.trial.suites if not suite.terms.ids
        },
    )


def reserve(repository: Repository, folder: RunFolder, ledger: Ledger) -> bool:
    """Record the screening, and if it passed an attempt. Returns whether there is now a confirmation to run."""
    plan, screening = folder.read_plan(), screening_of(folder)
    if not screening or (plan.recalled and (screening.reasons or plan.recalled.confirmation)):
        return False
    if ledger.key or not any(entry.mac for entry in ledger.entries):  # a block needs no record to stand
        _append(ledger, plan, lambda: None if _is_recorded(ledger, plan, screening) else screening)
    if screening.reasons:
        return False
    confirmation = Confirmation(plan=folder.plan_digest())
    try:
        confirmation = _attempt(repository, plan, screening, ledger, confirmation)
    except GateError as error:
        confirmation = confirmation.replace(refusal=Reason.of(error))
    folder.write_confirmation(confirmation)
    return not (confirmation.refusal or confirmation.outcome)


def _attempt(
    repository: Repository, plan: Plan, screening: Screening, ledger: Ledger, blank: Confirmation
) -> Confirmation:
    confirm = plan.confirm()
    assert confirm
    cases = _planned_cases(repository, plan)
    ids = {name: [case.id for case in each] for name, each in cases.items()}
    require_big_enough(confirmation_terms(plan, screening, ids), screening.binary)
    pools = pools_of(cases, screening.named)

    def decide() -> Attempt | None:
        # Another run of the same tree may have got there since this one was planned.
        if (earlier := _recall(ledger, plan)) and earlier.screening.reasons:
            raise Blocked("not-confirmed", "An earlier run of this same tree was blocked, and that stands.")
        if earlier and earlier.confirmation:
            return None
        if spent(ledger.entries, pools) >= confirm.budget:
            raise Blocked(
                "budget-spent",
                f"It passed on the visible cases, but all {confirm.budget} confirmations have been used.",
                "Replace half of the cases that confirm, with `gatebot split rotate` or new ones, to renew the budget.",
            )
        known = known_pools(ledger.entries)
        return Attempt(
            plan=blank.plan, pools=list(pools), cases={d: m for d, m in pools.items() if d not in known}
        )

    entry = _append(ledger, plan, decide)
    if not entry and (earlier := _recall(ledger, plan)) and earlier.confirmation:
        return earlier.confirmation.replace(plan=blank.plan)
    assert entry
    return blank.replace(attempt=entry.number, left=max(0, confirm.budget - spent(ledger.entries, pools)))


def confirm(repository: Repository, folder: RunFolder, announce: Callable[[str], None]) -> None:
    """Run the attempt that was just reserved. Each run needs a reservation of its own."""
    reserved, screening = folder.read_confirmation(), screening_of(folder)
    if not (screening and reserved and reserved.attempt) or reserved.outcome:
        raise GateError(
            "no-run", "No confirmation is reserved for this run.", "Run the gate again from its start."
        )
    plan = folder.read_plan()
    cases = _planned_cases(repository, plan)  # a store may have changed since the reservation
    outcome, digest = run_confirmation(repository, plan, screening, cases, announce)
    folder.write_confirmation(reserved.replace(outcome=outcome, digest=digest))


def record(folder: RunFolder, ledger: Ledger) -> None:
    """Add the confirmation's outcome to the ledger, once."""
    plan, done = folder.read_plan(), folder.read_confirmation()
    if not (done and done.attempt and done.outcome):
        return
    outcome = Outcome(attempt=done.attempt, outcome=done.outcome, digest=done.digest)

    def decide() -> Outcome | None:
        events = {entry.number: entry.event for entry in ledger.entries if entry.subject == subject_of(plan)}
        earlier = [e for e in events.values() if isinstance(e, Outcome) and e.attempt == outcome.attempt]
        if earlier == [outcome]:
            return None
        attempt = events.get(outcome.attempt)
        if earlier or not isinstance(attempt, Attempt) or attempt.plan != done.plan:
            raise GateError(
                "foreign-results", "The ledger has no open attempt for this confirmation.", "Start anew."
            )
        return outcome

    _append(ledger, plan, decide)
    # Runs of one tree can overlap. The first outcome in the ledger answers for all of them.
    first = earlier.confirmation if (earlier := _recall(ledger, plan)) else None
    if first and first.attempt != done.attempt:
        folder.write_confirmation(first.replace(plan=done.plan))


def _planned_cases(repository: Repository, plan: Plan) -> dict[str, list[Case]]:
    assert plan.config
    cases = confirmation_cases(repository, plan.base, plan.config)
    for name, each in cases.items():
        suite = plan.config.suites[name]
        planned = plan.holdouts.get(name) if suite.split else digest_json(plan.populations.get(name, {}))
        # A sealed holdout has been held to its own digest.
        if not suite.holdout and digest_json(population_of(each)) != planned:
            raise GateError(
                "plan-mismatch",
                f"The cases that would confirm {name} are not the ones that were planned.",
                "Plan again.",
            )
    return cases


def _recall(ledger: Ledger, plan: Plan) -> Recalled | None:
    return recall(ledger.entries, plan, datetime.now(UTC), authenticated=bool(ledger.key))


def _is_recorded(ledger: Ledger, plan: Plan, screening: Screening) -> bool:
    subject = subject_of(plan)
    return bool(_recall(ledger, plan)) or any(
        (e.subject, e.event) == (subject, screening) for e in ledger.entries
    )


def _append(ledger: Ledger, plan: Plan, decide: Callable[[], Event | None]) -> Entry | None:
    return ledger.append(subject_of(plan), plan.head, plan.tree or "", decide)
