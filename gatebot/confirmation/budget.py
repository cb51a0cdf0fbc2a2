"""Whether a plan's cases have a confirmation left, and what to do if they have none."""

from collections.abc import Mapping, Sequence

from gatebot.confirmation.confirming_cases import load_planned_holdouts
from gatebot.confirmation.ledger_queries import (
    count_spent_attempts,
    find_known_pools,
    find_spent_attempts,
)
from gatebot.errors import Blocked, GateError
from gatebot.git import Repository
from gatebot.model.base import digest_json
from gatebot.model.ledger import Attempt, Entry, Marks
from gatebot.model.plan import Plan
from gatebot.model.suite import Suite


def count_attempts_left(plan: Plan, entries: Sequence[Entry], pools: Mapping[str, Marks]) -> int:
    """Return how many more attempts may draw on `pools`."""
    settings = plan.confirm()
    assert settings
    return max(0, settings.budget - count_spent_attempts(entries, pools))


def is_spent_already(repository: Repository, plan: Plan, entries: Sequence[Entry]) -> bool:
    """Return whether it is known before any run that the budget is spent. If not, the reservation has the last word."""
    settings = plan.confirm()
    assert settings
    spent = list(find_spent_attempts(entries).values())
    if len(spent) < settings.budget:
        return False
    # A workflow's plan job has no token for a hosted holdout, and only a run shows the cases of some suites.
    # An earlier attempt at the same exam has listed them all.
    exam = digest_pool_sources(plan)
    earlier = next((attempt for attempt in spent if attempt.exam == exam), None)
    if earlier:
        return not count_attempts_left(plan, entries, find_pools_of(earlier, entries))
    try:
        pools = load_planned_holdouts(repository, plan, unseal=False).compute_pools(named={})
    except GateError:
        return False
    return not count_attempts_left(plan, entries, pools)


def find_pools_of(attempt: Attempt, entries: Sequence[Entry]) -> dict[str, Marks]:
    """Return the pools that an attempt drew on."""
    return {digest: marks for digest, marks in find_known_pools(entries).items() if digest in attempt.pools}


def digest_pool_sources(plan: Plan) -> str:
    """Return a digest of all that decides which cases the plan's confirmation draws on."""
    suites = plan.confirming_suites()
    names_cases = not all(suite.has_cases() for suite in suites.values())
    sources = {}
    for name, suite in suites.items():
        if name in plan.sealed:
            sources[name] = plan.sealed[name].checksum
        elif suite.holdout and suite.holdout.digest:
            sources[name] = suite.holdout.digest
        else:
            sources[name] = plan.holdouts.get(name) or digest_json(plan.populations.get(name, {}))
    return digest_json([sources, plan.base if names_cases else None])


def describe_spent_budget(plan: Plan) -> Blocked:
    """Return the block for a spent budget, with the way to renew each kind of holdout that the plan has."""
    settings = plan.confirm()
    assert settings
    ways = dict.fromkeys(_describe_renewal(suite) for suite in plan.confirming_suites().values())
    return Blocked(
        "budget-spent",
        f"The budget of confirmations is spent ({settings.budget:,} of {settings.budget:,}), so no change can pass "
        "on these cases. That says nothing against this one.",
        f"Keep the branch. To renew the budget, a maintainer {', and '.join(ways)}.",
    )


def _describe_renewal(suite: Suite) -> str:
    if suite.split:
        return "replaces half of the held-out cases with `gatebot split rotate`"
    if suite.holdout and suite.holdout.key_env:
        return "seals new cases into a new file with `gatebot split seal` and names that in gatebot.toml"
    if suite.holdout:
        return (
            "replaces half of the sealed holdout's cases with new ones and updates `holdout` in gatebot.toml"
        )
    return "replaces half of the cases with new ones where a suite has no holdout"
