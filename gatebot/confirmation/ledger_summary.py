"""What `gatebot ledger` shows. The fields' names are those of its `--json`."""

from collections.abc import Sequence
from datetime import datetime
from typing import NamedTuple

from gatebot.confirmation.confirming_cases import select_confirming_cases
from gatebot.confirmation.ledger_branch import open_ledger
from gatebot.confirmation.ledger_queries import (
    count_spent_attempts,
    find_spent_attempts,
    index_outcomes,
)
from gatebot.errors import GateError
from gatebot.exam.loader import load_exam
from gatebot.git import Repository
from gatebot.model.confirmation import Result
from gatebot.model.ledger import Attempt, Entry, Screening
from gatebot.protect.policy import load_policy
from gatebot.text import printable


class AttemptSummary(NamedTuple):
    """One attempt at confirmation, and how it ended."""

    number: int
    at: datetime
    head: str
    tree: str
    outcome: Result | None  # None: it is running, or was cut short
    spent: bool


class LedgerSummary(NamedTuple):
    """A ledger's attempts, and what is left of the budget for one commit's cases."""

    attempts: list[AttemptSummary]
    screened: int
    budget: int
    left: int
    authenticated: bool


def summarise_ledger(repository: Repository, ref: str) -> LedgerSummary:
    """Read the ledger that `ref` configures, and count the attempts that are left for its cases."""
    commit = repository.resolve(ref)
    policy = load_policy(repository, commit)
    if policy is None or policy.config.confirm is None:
        raise GateError(
            "no-ledger", f"{printable(ref)} has no [confirm] table, and so no ledger.", "Commit one."
        )
    confirm = policy.config.confirm
    ledger = open_ledger(repository, confirm.branch)
    screenings = [entry.event for entry in ledger.entries if isinstance(entry.event, Screening)]
    # Only a run shows the cases of a suite that has no cases file, so the last screening's stand in.
    named = screenings[-1].named if screenings else {}
    suites = {name: suite for name, suite in policy.config.suites.items() if suite.gates()}
    exam = load_exam(repository, commit, suites)
    pools = select_confirming_cases(suites, exam, unseal=False).compute_pools(named)
    return LedgerSummary(
        attempts=_summarise_attempts(ledger.entries),
        screened=len(screenings),
        budget=confirm.budget,
        left=max(0, confirm.budget - count_spent_attempts(ledger.entries, pools)),
        authenticated=bool(ledger.key),
    )


def _summarise_attempts(entries: Sequence[Entry]) -> list[AttemptSummary]:
    outcomes = {number: event.outcome for number, event in index_outcomes(entries).items()}
    spent = find_spent_attempts(entries)
    return [
        AttemptSummary(
            entry.number, entry.at, entry.head, entry.tree, outcomes.get(entry.number), entry.number in spent
        )
        for entry in entries
        if isinstance(entry.event, Attempt)
    ]
