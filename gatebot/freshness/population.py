"""How today's cases differ from those that were evaluated. Counts only: a holdout's are among them."""

from collections.abc import Mapping

from gatebot.errors import Blocked
from gatebot.freshness.commit_state import Current
from gatebot.freshness.evidence import HALF, Evidence, short
from gatebot.freshness.lifetime import RENEW
from gatebot.model.freshness import PopulationChange
from gatebot.model.plan import Population


def evaluated_cases(now: Current, then: Current, evidence: Evidence) -> dict[str, Population]:
    """Holdouts included. A store has no past: what only a digest tells of is the same today, or unknown."""
    if not then.stores():  # the exam's digest vouches for the files
        return then.committed()
    today = now.as_planned_at(then)
    if evidence.populations is not None:
        visible, same = evidence.populations, today.holdout_digests == evidence.holdouts
    elif evidence.fingerprint is not None:
        visible, same = today.visible, short(today.digest) == evidence.fingerprint[HALF:]
    else:
        visible, same = today.visible, today.digest == evidence.population
    if not same:
        raise Blocked("population-changed", "The exported cases are not those that were evaluated.", RENEW)
    return {name: cases | today.holdouts.get(name, {}) for name, cases in visible.items()}


def difference(before: Mapping[str, Population], after: Mapping[str, Population]) -> PopulationChange:
    if not (before or after):
        return PopulationChange()
    added = removed = changed = unchanged = 0
    for suite in {*before, *after}:
        old, new = before.get(suite, {}), after.get(suite, {})
        kept, same = len(old.keys() & new.keys()), len(old.items() & new.items())
        added, removed = added + len(new) - kept, removed + len(old) - kept
        changed, unchanged = changed + kept - same, unchanged + same
    return PopulationChange(added=added, removed=removed, changed=changed, unchanged=unchanged)
