"""Compute the interval around a mean paired difference, and the sign test that backs it up.

The letters are those of docs/statistics.md: t rounds, n cases, and the interval M ± h.
"""

import math
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from numpy.typing import NDArray
from scipy.special import bdtrc, ndtri, stdtrit

from gatebot.model.metrics import Claim

Scores = NDArray[np.float64]  # indexed [round, case], or [case] for one pass


@dataclass(frozen=True)
class Spread:
    """The mean of the differences, and the three ways in which they vary."""

    rounds: int  # t
    cases: int  # n
    mean: float  # M
    between_rounds: float  # s: the SD of the rounds' means
    within_cases: float  # w: what that SD would be if cases varied independently
    between_cases: float  # c: the standard error that comes from the choice of cases

    @classmethod
    def of(cls, differences: Scores) -> Self:
        """Measure the spread. With one round or one case there is none in that direction, which counts as zero."""
        t, n = differences.shape
        s = w = c = 0.0
        if t > 1:
            round_means = differences.mean(axis=1)
            s = float(round_means.std(ddof=1))
            case_variances = differences.var(axis=0, ddof=1)
            w = math.sqrt(case_variances.sum()) / n
        if n > 1:
            case_means = differences.mean(axis=0)
            c = math.sqrt(case_means.var(ddof=1) / n)
        mean = float(differences.mean())
        return cls(rounds=t, cases=n, mean=mean, between_rounds=s, within_cases=w, between_cases=c)

    @property
    def run_noise(self) -> float:
        """The SD of one round's mean difference: the larger of its two estimates."""
        return max(self.between_rounds, self.within_cases)

    def half_width(self, alpha: float, claim: Claim) -> float:
        """Return h, for an interval that errs on each side with probability `alpha`."""
        t, n = self.rounds, self.cases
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
        general = math.hypot(_student_quantile(alpha, n - 1) * c, t_over_rounds * shared_noise)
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
            between_rounds=math.sqrt(self.between_rounds**2 - removed_variance),
            within_cases=self.within_cases * shrink,
            between_cases=self.between_cases * shrink,
        )


def _student_quantile(alpha: float, degrees_of_freedom: int) -> float:
    """Return T(a, k), the upper-alpha point of Student's t. One observation has no spread for it to multiply."""
    if degrees_of_freedom == 0:
        return 0.0
    return -float(stdtrit(degrees_of_freedom, alpha))


def _normal_quantile(alpha: float) -> float:
    """Return Z(a), the upper-alpha point of the standard normal distribution."""
    return -float(ndtri(alpha))


def fails_sign_test(differences: Scores, alpha: float, tolerance: float) -> bool:
    """Return whether these are plain wins and losses that the exact, one-sided sign test puts down to chance.

    Student's t overstates a few such results: two wins out of two have no spread, and so an interval of no width.
    The test applies only if each case is -1, 0 or 1, and the same in every round.
    """
    signs = np.clip(np.rint(differences[0]), -1, 1)
    if np.abs(differences - signs).max() > tolerance:
        return False
    wins = int((signs > 0).sum())
    losses = int((signs < 0).sum())
    if wins == 0:
        return True
    p_value = float(bdtrc(wins - 1, wins + losses, 0.5))  # P(X >= wins), for X ~ Binomial(wins + losses, 1/2)
    return p_value > alpha
