"""Find the cases that moved by more than their noise. This describes a run, and no decision depends on it."""

import math
from typing import NamedTuple

import numpy as np
import scipy  # it loads scipy.special on first use, which spares a job that only plans

from gatebot.judge.interval import Scores
from gatebot.judge.metric_trial import MetricTrial

FALSE_MOVES = 0.05  # about the chance that a change which does nothing shows any case as moved
SD_PER_MEDIAN_DEVIATION = 1.4826  # of a normal distribution
FEWEST_TIMINGS_FOR_NOISE = 5
ASSUMED_TIMING_NOISE = 0.1  # relative, where there are fewer
FEWEST_CASES_TO_TRIM = 10
NOISIEST_SHARE = 0.05
DWARFING = 10  # times the SD of the other cases


class Moves(NamedTuple):
    """What became of each case of one metric."""

    base: Scores  # its mean over the rounds
    candidate: Scores
    gain: Scores  # oriented so that higher is better, and relative for a timing
    direction: Scores  # 1 if it got better, -1 if it got worse, and 0 within noise

    def count_better(self) -> int:
        return int((self.direction > 0).sum())

    def count_worse(self) -> int:
        return int((self.direction < 0).sum())

    def rank(self, direction: int) -> list[int]:
        """Return the positions of the cases that went in one direction, the largest move first."""
        positions = np.flatnonzero(self.direction == direction)
        order = np.argsort(-np.abs(self.gain[positions]), kind="stable")
        return list(positions[order].tolist())


def average_scores(scores: Scores, metric: MetricTrial) -> Scores:
    """Average along the first axis. On the log scale the mean is geometric, because the difference is a ratio."""
    if metric.settings.scale == "log":
        return np.asarray(np.exp(np.log(scores).mean(axis=0)))
    return np.asarray(scores.mean(axis=0))


def find_moves(metric: MetricTrial, rounds: int) -> Moves:
    """Return how each case moved in the first `rounds` rounds."""
    paired = metric.rounds[:rounds]
    base = average_scores(np.array([each.base for each in paired]), metric)
    candidate = average_scores(np.array([each.candidate for each in paired]), metric)
    differences = np.array([each.difference for each in paired])
    differs = np.abs(differences.mean(axis=0)) > metric.compute_tolerance()
    if metric.is_timing and metric.settings.scale == "linear":
        # A slow case varies by more than a quick one takes in all.
        size = np.abs(base) + np.abs(candidate)
        differences = differences / np.where(size > 0, size, 1)
    gain = differences.mean(axis=0)
    noise = _measure_noise(differences) if rounds > 1 else _estimate_noise_of_one_round(metric, gain)
    # A pass's one figure says nothing of any case.
    has_moved = differs & (np.abs(gain) > noise) & (metric.summary is None)
    return Moves(base, candidate, gain, np.where(has_moved, np.sign(gain), 0))


def _measure_noise(differences: Scores) -> Scores:
    """Return how far from zero noise alone could take each case's mean difference."""
    rounds, cases = differences.shape
    own_sd = differences.std(axis=0, ddof=1)
    # A few rounds of one case can agree by luck, so the noise of all the cases sets a floor.
    pooled_sd = _pool_noise(own_sd)
    for_any_case = _find_quantile(cases, cases * (rounds - 1)) * np.maximum(own_sd, pooled_sd)
    # Noise that moves a whole pass is the same in every case, and only the rounds measure it.
    for_one_case = _find_quantile(1, rounds - 1) * own_sd
    return np.asarray(np.maximum(for_any_case, for_one_case) / math.sqrt(rounds))


def _pool_noise(own_sd: Scores) -> float:
    """Return the cases' common SD. A few that dwarf the rest, as a timeout does, are left out: they would hide all."""
    variances = np.sort(own_sd**2)
    of_all = math.sqrt(float(variances.mean()))
    if len(variances) < FEWEST_CASES_TO_TRIM:
        return of_all
    of_most = math.sqrt(float(variances[: -math.ceil(NOISIEST_SHARE * len(variances))].mean()))
    return of_most if of_all > DWARFING * of_most else of_all


def _estimate_noise_of_one_round(metric: MetricTrial, gain: Scores) -> float:
    """Return the same for a single round, which declares a suite deterministic unless more is known."""
    cases = len(gain)
    if metric.terms.bands:
        # A band is 2 SD of one pass's mean, and a case's difference has two passes in it.
        sd = metric.terms.bands.widths[metric.name] / 2 * math.sqrt(2 * cases)
    elif metric.is_timing and cases < FEWEST_TIMINGS_FOR_NOISE:
        # Among so few, a real move would be taken for noise. A linear gain is relative to the sum of both timings.
        return ASSUMED_TIMING_NOISE / 2 if metric.settings.scale == "linear" else ASSUMED_TIMING_NOISE
    elif metric.is_timing:
        # No two timings are equal. What most cases do is taken for noise.
        sd = SD_PER_MEDIAN_DEVIATION * float(np.median(np.abs(gain - np.median(gain))))
    else:
        return 0.0
    return _find_quantile(cases, cases) * sd


def _find_quantile(cases: int, degrees_of_freedom: int) -> float:
    """Return the two-sided point of Student's t, with FALSE_MOVES shared among that many cases."""
    return -float(scipy.special.stdtrit(degrees_of_freedom, FALSE_MOVES / 2 / cases))
