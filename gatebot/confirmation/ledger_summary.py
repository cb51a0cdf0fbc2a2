"""The ledger at a glance."""

from datetime import datetime
from typing import NamedTuple

from gatebot.confirmation.holdout_run import confirmation_cases
from gatebot.confirmation.ledger_branch import open_ledger
from gatebot.confirmation.ledger_queries import pools_of, spent
from gatebot.errors import GateError
from gatebot.git import Repository
from gatebot.model.confirmation import Result
from gatebot.model.ledger import Attempt, Outcome, Screening
from gatebot.protect.policy import load_policy
from gatebot.text import printable


class Tried(NamedTuple):
    number: int
    at: datetime
    head: str
    tree: str
    outcome: Result | None  # None: it is running, or was cut short


class Summary(NamedTuple):
    attempts: list[Tried]
    screened: int
    budget: int
    left: int
    authenticated: bool


def summarise(repository: Repository, ref: str) -> Summary:
    commit = repository.resolve(ref)
    policy = load_policy(repository, commit)
    if not (policy and policy.config.confirm):
        raise GateError(
            "no-ledger", f"{printable(ref)} has no [confirm] table, and so no ledger.", "Commit one."
        )
    budget = policy.config.confirm.budget
    ledger = open_ledger(repository, policy.config.confirm.branch)
    events = [entry.event for entry in ledger.entries]
    outcomes = {event.attempt: event.outcome for event in events if isinstance(event, Outcome)}
    screenings = [event for event in events if isinstance(event, Screening)]
    pools = pools_of(
        confirmation_cases(repository, commit, policy.config), screenings[-1].named if screenings else {}
    )
    return Summary(
        attempts=[
            Tried(entry.number, entry.at, entry.head, entry.tree, outcomes.get(entry.number))
            for entry in ledger.entries
            if isinstance(entry.event, Attempt)
        ],
        screened=len(screenings),
        budget=budget,
        left=max(0, budget - spent(ledger.entries, pools)),
        authenticated=bool(ledger.key),
    )
