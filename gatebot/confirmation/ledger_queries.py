"""What a ledger's entries say about one tree, and about the budget. No I/O."""

import hashlib
import json
from collections.abc import Iterable, Mapping, Sequence
from datetime import datetime

from gatebot.model.base import digest_json
from gatebot.model.case import Case
from gatebot.model.confirmation import Confirmation
from gatebot.model.ledger import Attempt, Entry, Marks, Outcome, Recalled, Screening
from gatebot.model.plan import Plan


def subject_of(plan: Plan) -> str:
    """The same for an empty commit, a new message or a re-run: none of those may roll the dice again."""
    return digest_json([plan.tree, plan.base, plan.exam, plan.snapshots, plan.populations, plan.holdouts])


def recall(entries: Sequence[Entry], plan: Plan, at: datetime, *, authenticated: bool) -> Recalled | None:
    """The first fresh screening of this tree, with the confirmation that settled it. Unauthenticated, only a block."""
    subject = subject_of(plan)
    ours = [entry for entry in entries if entry.subject == subject]
    for place, entry in enumerate(ours):
        if isinstance(screening := entry.event, Screening) and at < plan.valid_until(screening.created_at):
            confirmation = _settling(ours[place:])
            blocked = screening.reasons or (confirmation and confirmation.outcome == "fail")
            if authenticated or blocked:
                return Recalled(entry=entry.number, screening=screening, confirmation=confirmation)
    return None


def _settling(entries: Sequence[Entry]) -> Confirmation | None:
    attempts = {entry.number: entry.event for entry in entries if isinstance(entry.event, Attempt)}
    for event in (entry.event for entry in entries):
        if isinstance(event, Outcome) and event.outcome != "error" and event.attempt in attempts:
            plan = attempts[event.attempt].plan
            return Confirmation(plan=plan, attempt=event.attempt, outcome=event.outcome, digest=event.digest)
    return None


def marks_of(names: Iterable[str]) -> Marks:
    return sorted(hashlib.sha256(name.encode()).hexdigest()[:12] for name in names)


def pools_of(cases: Mapping[str, list[Case]], named: Mapping[str, Marks]) -> dict[str, Marks]:
    """The cases that a confirmation draws on, by digest. Marks show how sets overlap, and no id or content."""
    # A case with a new tag or a corrected answer is still the question that candidates were tried on.
    asked = {
        suite: [json.dumps(case.question(), sort_keys=True) for case in each] for suite, each in cases.items()
    }
    pools = (marks_of(questions) or named.get(suite, []) for suite, questions in asked.items())
    return {digest_json(marks): marks for marks in pools}


def known_pools(entries: Iterable[Entry]) -> dict[str, Marks]:
    attempts = (entry.event for entry in entries if isinstance(entry.event, Attempt))
    # By their own digests: without a key anyone can write an entry, and a false list would renew the budget.
    return {digest_json(marks): marks for attempt in attempts for marks in attempt.cases.values()}


def spent(entries: Sequence[Entry], pools: Mapping[str, Marks]) -> int:
    """Attempts against the most used of these pools. One stops counting once half of its cases are replaced."""
    attempts = [entry.event for entry in entries if isinstance(entry.event, Attempt)]
    known = known_pools(entries)

    def against(current: set[str]) -> int:
        alike = {
            digest
            for digest, marks in known.items()
            if 2 * len(current.intersection(marks)) > min(len(marks), len(current))
        }
        return sum(not alike.isdisjoint(attempt.pools) for attempt in attempts)

    return max((against(set(marks)) for marks in pools.values()), default=0)
