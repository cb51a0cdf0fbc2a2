"""Compute the interval around a mean paired difference.

The letters are those of docs/statistics.md: t rounds, n cases, and the interval M ± h.
"""

import math
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
import scipy  # it loads scipy.special on first use, which spares a job that only plans
from numpy.typing import NDArray

from gatebot.model.metrics import Claim

Scores = NDArray[np.float64]  # indexed [round, case], or [case] for one pass
Labels = NDArray[np.intp]  # each case's cluster, numbered from 0 with no gaps


def sum_by_cluster(differences: Scores, clusters: Labels | None) -> Scores:
    """Return each cluster's total in each round. Without clusters, each case is one."""
    if clusters is None:
        return differences
    return np.array([np.bincount(clusters, weights=row) for row in differences], dtype=np.float64)


@dataclass(frozen=True)
class Spread:
    """The mean of the differences, and the three ways in which they vary."""

    rounds: int  # t
    cases: int  # n
    clusters: float  # G: how many clusters of equal size would be worth as much. Without any, n
    mean: float  # M
    between_rounds: float  # s: the SD of the rounds' means
    within_cases: float  # w: what that SD would be if clusters varied independently
    between_cases: float  # c: the standard error that comes from the choice of clusters

    @classmethod
    def of(cls, differences: Scores, clusters: Labels | None = None) -> Self:
        """Measure the spread. With one round or one cluster there is none in that direction, which counts as zero."""
        t, n = differences.shape
        mean = float(differences.mean())
        totals = sum_by_cluster(differences, clusters)
        sizes = np.ones(n) if clusters is None else np.bincount(clusters)
        s = w = c = 0.0
        if t > 1:
            s = float(differences.mean(axis=1).std(ddof=1))
            w = math.sqrt(totals.var(axis=0, ddof=1).sum()) / n
        if len(sizes) > 1:
            # A cluster pulls the mean towards itself by its share of the cases, which shrinks its residual.
            residuals = totals.mean(axis=0) - sizes * mean
            c = math.sqrt((residuals**2 / (1 - sizes / n)).sum()) / n
        worth = n * n / float((sizes**2).sum())
        return cls(t, n, clusters=worth, mean=mean, between_rounds=s, within_cases=w, between_cases=c)

    @property
    def run_noise(self) -> float:
        """The SD of one round's mean difference: the larger of its two estimates."""
        return max(self.between_rounds, self.within_cases)

    def half_width(self, alpha: float, claim: Claim) -> float:
        """Return h, for an interval that errs on each side with probability `alpha`."""
        t = self.rounds
        s, w, c = self.between_rounds, self.within_cases, self.between_cases
        t_over_rounds = _student_quantile(alpha, t - 1)

        # On these cases, only run noise matters. A few rounds can agree by luck and make s too small,
        # so w, which pools all the cases, sets a floor.
        panel = max(t_over_rounds * s, _normal_quantile(alpha) * w) / math.sqrt(t)
        if claim == "panel":
            return panel

        # On cases like these, the choice of cases matters too. c includes each case's own noise, but not the noise
        # that moves a whole pass at once. The two are independent, so they add in quadrature.
        shared_noise = math.sqrt(max(0.0, s * s - w * w) / t)
        general = math.hypot(
            _student_quantile(alpha, max(1, self.clusters - 1)) * c, t_over_rounds * shared_noise
        )
        return max(panel, general)

    def with_rounds(self, rounds: int) -> Self:
        """Return the spread to expect after more rounds, which average out the part of c that is run noise."""
        noise_variance = self.within_cases**2
        lasting_variance = max(0.0, self.between_cases**2 - noise_variance / self.rounds)
        between_cases = math.sqrt(lasting_variance + noise_variance / rounds)
        return replace(self, rounds=rounds, between_cases=between_cases)

    def with_cases(self, cases: int) -> Self:
        """Return the spread to expect from more cases, which do nothing against noise that moves a whole pass."""
        shrink = math.sqrt(self.cases / cases)
        independent_noise = min(self.between_rounds, self.within_cases)
        removed_variance = independent_noise**2 * (1 - shrink**2)
        return replace(
            self,
            cases=cases,
            clusters=self.clusters * cases / self.cases,
            between_rounds=math.sqrt(self.between_rounds**2 - removed_variance),
            within_cases=self.within_cases * shrink,
            between_cases=self.between_cases * shrink,
        )


def _student_quantile(alpha: float, degrees_of_freedom: float) -> float:
    """Return T(a, k), the upper-alpha point of Student's t. One observation has no spread for it to multiply."""
    if degrees_of_freedom == 0:
        return 0.0
    return -float(scipy.special.stdtrit(degrees_of_freedom, alpha))


def _normal_quantile(alpha: float) -> float:
    """Return Z(a), the upper-alpha point of the standard normal distribution."""
    return -float(scipy.special.ndtri(alpha))
