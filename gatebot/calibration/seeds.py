"""Tells the variation that GATEBOT_SEED causes from plain run noise."""

import math
from dataclasses import dataclass

import numpy as np
from scipy.special import fdtrc, stdtrit

from gatebot.judge.interval import Scores

SIGNIFICANCE = 0.05


@dataclass(frozen=True)
class SeedEffect:
    """What the seed alone does to a metric's mean, in the unit of the differences."""

    sd: float
    luck: float  # the gain that another seed exceeds with the chance alpha


def measure_seed_effect(varied: Scores, fixed: Scores, alpha: float, tolerance: float) -> SeedEffect | None:
    """Compare passes that each had their own seed with passes that shared one. None if the seed shows no effect.

    Both are indexed [pass, case].
    """
    varied_variance = float(varied.var(axis=0, ddof=1).mean())
    fixed_variance = float(fixed.var(axis=0, ddof=1).mean())
    if math.sqrt(fixed_variance) > tolerance:
        # Cases may all move together, so only the passes count as degrees of freedom.
        p_value = fdtrc(len(varied) - 1, len(fixed) - 1, varied_variance / fixed_variance)
        if p_value > SIGNIFICANCE:
            return None
    variance = np.var(varied.mean(axis=1), ddof=1) - np.var(fixed.mean(axis=1), ddof=1)
    sd = math.sqrt(max(0.0, float(variance)))
    # Both arms' seeds are draws, so their difference has twice the variance.
    luck = -float(stdtrit(len(varied) - 1, alpha)) * math.sqrt(2) * sd
    return SeedEffect(sd, luck)
