"""Test differences by their signs and ranks, where Student's t would be misled.

It overstates a few wins: two out of two have no spread, and so an interval of no width. It understates a steady loss
beside one outlier, which widens the interval more than it moves the mean.
"""

import math

import numpy as np
import scipy  # it loads scipy.special on first use, which spares a job that only plans

from gatebot.judge.interval import Labels, Scores, sum_by_cluster

MAX_SUMS = 2**14  # how many outcomes of the flips are listed one by one
NOISE_ERRORS = 3  # a total within this many standard errors of the observed one counts as a tie


def compute_sign_flip_p(differences: Scores, clusters: Labels | None, tolerance: float) -> float:
    """Return the chance of so large a total if a coin chose the sign of each cluster's mean difference."""
    totals = sum_by_cluster(differences, clusters)
    means = totals.mean(axis=0)
    moved = means[np.abs(means) > tolerance]
    if not len(moved):
        return 1.0
    sizes = np.abs(moved)
    # Run noise would otherwise break ties, and one flicker would count as a win. A whole win always counts.
    noise = math.sqrt(totals.var(axis=0, ddof=1).sum() / len(totals)) if len(totals) > 1 else 0.0
    slack = min(NOISE_ERRORS * noise, sizes.max() / 2)
    # Sizes that differ only by rounding are equal, so that the unit changes nothing.
    relative_sizes = np.round(sizes / sizes.max(), 9)
    bar = (np.sign(moved) * relative_sizes).sum() - slack / sizes.max() - 1e-8
    return _compute_tail(relative_sizes, bar)


def _compute_tail(sizes: Scores, bar: float) -> float:
    """Return the chance that the sizes, each with a random sign, add up to `bar` or more.

    It is exact for up to 14 sizes, or for many equal ones. Past that, the smallest ones add up to a normal variable.
    """
    values, counts = np.unique(sizes, return_counts=True)
    sums = np.zeros(1)
    chances = np.ones(1)
    unlisted = len(values)
    while unlisted and len(sums) * (counts[unlisted - 1] + 1) <= MAX_SUMS:
        unlisted -= 1
        count = counts[unlisted]
        wins = np.arange(count + 1)
        sums = np.add.outer(sums, values[unlisted] * (2 * wins - count)).ravel()
        chances = np.outer(chances, np.diff(scipy.special.bdtr(wins, count, 0.5), prepend=0)).ravel()
    if not unlisted:
        return float(chances[sums >= bar].sum())
    rest_sd = math.sqrt((counts[:unlisted] * values[:unlisted] ** 2).sum())
    return float((chances * scipy.special.ndtr((sums - bar) / rest_sd)).sum())


def compute_plain_sign_p(differences: Scores, tolerance: float) -> float:
    """Return the p-value of rule 1's sign test, or zero unless each case is -1, 0 or 1 and the same in every round."""
    signs = np.clip(np.rint(differences[0]), -1, 1)
    if np.abs(differences - signs).max() > tolerance:
        return 0.0
    wins = int((signs > 0).sum())
    losses = int((signs < 0).sum())
    if wins == 0:
        return 1.0
    # P(X >= wins), for X ~ Binomial(wins + losses, 1/2).
    return float(scipy.special.bdtrc(wins - 1, wins + losses, 0.5))


def rank_differences(differences: Scores, tolerance: float) -> Scores:
    """Return each difference's rank by size, with its sign. Ties share a rank, and what did not move stays zero."""
    sizes = np.abs(differences)
    moved = np.sort(sizes[sizes > tolerance])
    ranks = (np.searchsorted(moved, sizes, "left") + np.searchsorted(moved, sizes, "right") + 1) / 2
    return np.where(sizes > tolerance, np.sign(differences) * ranks, 0.0)
