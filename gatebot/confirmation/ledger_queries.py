"""What a ledger's entries say about one tree, and about the budget. No I/O.

A pool is the set of cases that a confirmation draws on in one suite. The ledger stores it as marks: a short hash for
each case, which shows how pools overlap and gives away no id or content.
"""

from collections.abc import Iterable, Mapping, Sequence
from datetime import datetime
from typing import NamedTuple

from gatebot.model.base import digest_json
from gatebot.model.confirmation import Confirmation, HoldoutGain
from gatebot.model.ledger import Attempt, Entry, Marks, Outcome, Recalled, Screening
from gatebot.model.plan import Plan


class ConfirmedGain(NamedTuple):
    """A gain in one metric that showed again in a confirmation."""

    entry: int  # the number of the outcome's entry
    head: str
    tree: str
    base: str | None  # 0.1.0 did not record it
    label: str  # SUITE/METRIC
    holdout: HoldoutGain | None  # None for a suite without a holdout, and from 0.1.0


def compute_subject(plan: Plan) -> str:
    """Return the digest under which the ledger files what a plan measures.

    It is the same after an empty commit, a new message or a re-run, so that none of those earns another try.
    """
    parts = [plan.tree, plan.base, plan.exam, plan.snapshots, plan.populations, plan.holdouts]
    # Added only where they apply, so that any other plan has the subject that 0.1.0 gave it.
    if plan.mounts:
        parts.append(plan.mounts)
    if plan.holds_on_holdout:
        parts.append("hold")
    return digest_json(parts)


def recall_screening(
    entries: Sequence[Entry], plan: Plan, at: datetime, *, authenticated: bool
) -> Recalled | None:
    """Return the first screening of the plan's subject that is still valid, with the confirmation that settled it.

    Anyone can write to a ledger that is not authenticated, so only a block is recalled from one. The same
    goes for another run's screening if the plan cannot tell whether the `mounts` have changed since.
    """
    subject = compute_subject(plan)
    subject_entries = [entry for entry in entries if entry.subject == subject]
    for index, entry in enumerate(subject_entries):
        screening = entry.event
        if not isinstance(screening, Screening) or at >= plan.valid_until(screening.created_at):
            continue
        confirmation = _find_confirmation(subject_entries[index:])
        confirmation_failed = confirmation is not None and confirmation.outcome == "fail"
        has_same_mounts = not plan.has_unseen_mounts() or screening.created_at == plan.created_at
        if (authenticated and has_same_mounts) or screening.reasons or confirmation_failed:
            return Recalled(entry=entry.number, screening=screening, confirmation=confirmation)
    return None


def _find_confirmation(entries: Sequence[Entry]) -> Confirmation | None:
    """Return the first pass or failure of an attempt that is among `entries`."""
    attempts = _index_attempts(entries)
    for entry in entries:
        event = entry.event
        if isinstance(event, Outcome) and event.outcome != "error" and event.attempt in attempts:
            plan = attempts[event.attempt].plan
            return Confirmation(
                plan=plan,
                attempt=event.attempt,
                outcome=event.outcome,
                digest=event.digest,
                findings=event.findings,
            )
    return None


def list_confirmed_gains(entries: Sequence[Entry]) -> list[ConfirmedGain]:
    """List the confirmed gains, oldest first. Believe them only if the ledger is authenticated.

    0.1.0 did not record which gains showed again, so its passes give every gain of their screening.
    """
    attempts = _index_attempts(entries)
    screenings: dict[str, Screening] = {}  # the latest of each subject
    settled: set[str] = set()  # the subjects whose latest screening has its answer
    confirmed = []
    for entry in entries:
        event = entry.event
        if isinstance(event, Screening):
            screenings[entry.subject] = event
            settled.discard(entry.subject)
        if not isinstance(event, Outcome) or event.outcome == "error" or entry.subject in settled:
            continue
        settled.add(entry.subject)
        if event.outcome != "pass" or event.attempt not in attempts or entry.subject not in screenings:
            continue
        screened = screenings[entry.subject].list_gains()
        gains = event.findings.gains if event.findings else dict.fromkeys(screened)
        base = attempts[event.attempt].base
        for label, holdout in gains.items():
            confirmed.append(ConfirmedGain(entry.number, entry.head, entry.tree, base, label, holdout))
    return confirmed


def find_known_pools(entries: Iterable[Entry]) -> dict[str, Marks]:
    """Return every pool that an attempt has listed, by its digest."""
    pools = {}
    for attempt in _index_attempts(entries).values():
        for marks in attempt.cases.values():
            # Not by the stated digest: without a key anyone can write an entry, and a false list would renew
            # the budget.
            pools[digest_json(marks)] = marks
    return pools


def count_spent_attempts(entries: Sequence[Entry], pools: Mapping[str, Marks]) -> int:
    """Return how many attempts count against the most used of `pools`."""
    attempts = find_spent_attempts(entries).values()
    earlier_pools = find_known_pools(entries)
    counts = []
    for marks in pools.values():
        similar = _find_similar_pools(set(marks), earlier_pools)
        counts.append(sum(1 for attempt in attempts if similar.intersection(attempt.pools)))
    return max(counts, default=0)


def find_spent_attempts(entries: Sequence[Entry]) -> dict[int, Attempt]:
    """Return the attempts that count against a budget, by the numbers of their entries."""
    outcomes = index_outcomes(entries)
    attempts = _index_attempts(entries)
    return {number: each for number, each in attempts.items() if _is_spent(each, outcomes.get(number))}


def _is_spent(attempt: Attempt, outcome: Outcome | None) -> bool:
    """Return whether an attempt counts. One at a gain does from its start, so that cancelling it buys nothing."""
    if attempt.no_harm:
        return outcome is not None and outcome.outcome == "fail"
    if outcome is None or outcome.findings is None:
        return True
    return outcome.outcome != "pass" and not outcome.findings.unusable


def index_outcomes(entries: Iterable[Entry]) -> dict[int, Outcome]:
    """Return each attempt's outcome, by the attempt's number. A second one for the same attempt changes nothing."""
    outcomes: dict[int, Outcome] = {}
    for entry in entries:
        if isinstance(entry.event, Outcome):
            outcomes.setdefault(entry.event.attempt, entry.event)
    return outcomes


def _find_similar_pools(marks: set[str], pools: Mapping[str, Marks]) -> set[str]:
    """Return the digests of the pools that count as `marks`. One stops counting once half of its cases are replaced."""
    similar = set()
    for digest, other_marks in pools.items():
        shared = len(marks.intersection(other_marks))
        if 2 * shared > min(len(marks), len(other_marks)):
            similar.add(digest)
    return similar


def _index_attempts(entries: Iterable[Entry]) -> dict[int, Attempt]:
    """Return the attempts by the numbers of their entries."""
    return {entry.number: entry.event for entry in entries if isinstance(entry.event, Attempt)}
