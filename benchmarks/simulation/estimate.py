"""A simulated mean, with its simulation error."""

import math
from collections.abc import Sequence
from typing import NamedTuple, Self

import numpy as np
from scipy.stats import binomtest


class Estimate(NamedTuple):
    """A value, and the distance from it to the further end of its 95% interval."""

    value: float
    error: float

    @classmethod
    def mean(cls, samples: Sequence[float]) -> Self:
        """Estimate a mean, by the normal approximation."""
        error = 1.96 * float(np.std(samples, ddof=1)) / math.sqrt(len(samples))
        return cls(float(np.mean(samples)), error)

    @classmethod
    def percent(cls, events: Sequence[bool]) -> Self:
        """Estimate a rate by Wilson's interval, which keeps a width when the event never happened."""
        test = binomtest(int(sum(events)), len(events))
        low, high = test.proportion_ci(method="wilson")
        return cls(100 * test.statistic, 100 * max(test.statistic - low, high - test.statistic))

    def __format__(self, spec: str) -> str:
        return f"{self.value:{spec}} ± {self.error:{spec}}"
