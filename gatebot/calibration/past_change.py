"""Measures a real change from the history, to learn how unevenly a change falls on the cases."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from scipy.special import fdtrc

from gatebot.git import Repository
from gatebot.git.first_parents import list_first_parents
from gatebot.judge.interval import Scores, Spread
from gatebot.judge.metric_trial import MetricTrial
from gatebot.judge.pairing import pair_scores
from gatebot.protect.policy import Policy

STEPS_BACK = (1, 2, 4, 8)  # in changes to the system. Each step costs a `setup` and at least one pass
MAX_COMMITS = 100
SIGNIFICANCE = 0.01


@dataclass(frozen=True)
class PastChange:
    """The difference between an earlier commit and the calibrated one."""

    since: str
    differences: dict[str, Scores]  # [round, case], for each metric whose cases it moved


def find_earlier_commits(repository: Repository, commit: str, policy: Policy) -> Iterator[str]:
    """Yield a few ancestors that differ from `commit` in more than the exam, the nearest first."""
    steps = 0
    newer = commit
    untried = None
    for older in list_first_parents(repository, commit, MAX_COMMITS):
        changes = repository.list_changes(older, newer)
        newer = older
        if all(policy.find_rule(change.path) for change in changes):
            continue
        steps += 1
        untried = older
        if steps in STEPS_BACK:
            untried = None
            yield older
        if steps == STEPS_BACK[-1]:
            return
    if untried:  # a short history ends between two steps
        yield untried


def compare_passes(earlier: MetricTrial, present: MetricTrial) -> Scores | None:
    """Return the differences between two commits' passes, or None unless they moved the cases beyond noise."""
    if earlier.ids != present.ids:
        return None
    pairs = zip(earlier.rounds, present.rounds, strict=False)  # the present commit may have had more
    differences = np.array(
        [pair_scores(old.base, new.base, present.settings).difference for old, new in pairs]
    )
    rounds, cases = differences.shape
    tolerance = present.compute_tolerance()
    spread = Spread.of(differences)
    if spread.within_cases <= tolerance:
        return differences if np.abs(differences).max() > tolerance else None
    # An analysis of variance: do the cases' means differ by more than their rounds would explain?
    ratio = spread.between_cases**2 * rounds / spread.within_cases**2
    is_beyond_noise = cases > 1 and fdtrc(cases - 1, cases * (rounds - 1), ratio) < SIGNIFICANCE
    return differences if is_beyond_noise else None
