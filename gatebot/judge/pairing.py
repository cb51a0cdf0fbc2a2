"""Line up both arms' scores by case.

A case that errored or is missing stays in the denominator, so that an arm gains nothing by dropping it.
"""

from typing import NamedTuple

import numpy as np

from gatebot.judge.interval import Scores
from gatebot.model.metrics import Metric
from gatebot.model.results import Pass
from gatebot.model.rule_version import CURRENT_RULE, RuleVersion

MISSING = "missing"
PERCENTILES = {"p50": 50, "p95": 95}
RELATIVE_TOLERANCE = 1e-9  # a smaller difference, relative to the scores, is rounding error


class AlignedPass(NamedTuple):
    """A pass in the population's order."""

    scores: dict[str, Scores]  # by metric, with NaN where a case has no score
    errors: dict[str, str]  # by case: why it has none
    unknown_ids: set[str]  # reported by the arm, and not in the population


class PairedRound(NamedTuple):
    """One metric in one round, with a score for every case."""

    base: Scores
    candidate: Scores
    difference: Scores  # oriented so that higher is better
    size: float  # of a typical score. It leaves out the filled gaps, because `worst` may be huge


def align_pass(result: Pass, ids: list[str], metrics: list[str]) -> AlignedPass:
    """Put a pass's scores in the order of `ids`, and say why any case has no score."""
    row_of_case = {case: row for row, case in enumerate(result.ids)}
    # Each column gets a NaN at its end, and a case without a usable row points there.
    no_row = -1
    rows = np.array([no_row if case in result.errors else row_of_case.get(case, no_row) for case in ids])
    scores = {}
    errors: dict[str, str] = {}
    for metric in metrics:
        column = result.scores.get(metric) or [None] * len(result.ids)
        scores[metric] = np.array([*column, None], dtype=np.float64)[rows]
        for index in np.flatnonzero(np.isnan(scores[metric])):
            case = ids[index]
            cause = f"no score for {metric}" if case in row_of_case else MISSING
            errors.setdefault(case, result.errors.get(case, cause))
    return AlignedPass(scores, errors, unknown_ids=row_of_case.keys() - ids)


def pair_scores(
    base: Scores, candidate: Scores, metric: Metric, rule: RuleVersion = CURRENT_RULE
) -> PairedRound:
    """Fill the gaps in both arms' scores, and take each case's difference."""
    if metric.scale == "log":
        # Only a watched metric gets here with a score that has no logarithm. It counts as a gap.
        base = np.where(base > 0, base, np.nan)
        candidate = np.where(candidate > 0, candidate, np.nan)
    base_errored = np.isnan(base)
    measured = np.concatenate([base[~base_errored], candidate[~np.isnan(candidate)]])
    size = find_typical_size(measured, rule)

    sign = 1 if metric.better == "higher" else -1
    if metric.worst is None:
        base, candidate = _fill_as_unchanged(base, candidate, measured)
    else:
        base, candidate = _fill_with_worst(base, candidate, metric.worst, sign)

    change = np.log(candidate) - np.log(base) if metric.scale == "log" else candidate - base
    gain = sign * change
    if rule > 1:
        # A score far above the typical one has a rounding error of its own size.
        gain[np.abs(candidate - base) <= RELATIVE_TOLERANCE * np.abs(base)] = 0
    # The base's error may have been bad luck, so it earns the candidate nothing.
    credited_gain = np.where(base_errored, np.minimum(gain, 0), gain)
    return PairedRound(base, candidate, credited_gain, size)


def summarise_pair(paired: PairedRound, metric: Metric, rule: RuleVersion = CURRENT_RULE) -> PairedRound:
    """Return the round with each arm's percentile in place of every score."""
    assert metric.summary
    # Where a case earned the candidate nothing, as when the base errored, it must not move the percentile.
    credited = np.where(paired.difference == 0, paired.base, paired.candidate)
    base, candidate = np.percentile([paired.base, credited], PERCENTILES[metric.summary], axis=1)
    return pair_scores(np.full_like(credited, base), np.full_like(credited, candidate), metric, rule)


def find_typical_size(scores: Scores, rule: RuleVersion = CURRENT_RULE) -> float:
    """Return the size of a typical score, which huge stand-ins for "no answer" do not raise."""
    if not scores.any():
        return 0.0
    if rule == 1:
        return float(np.abs(scores).mean())
    sizes = np.sort(np.abs(scores[scores != 0]))
    # One stand-in may be most of the scores, and a few different ones may be most of the distinct scores.
    return float(min(each[(len(each) - 1) // 2] for each in (sizes, np.unique(sizes))))


def _fill_with_worst(base: Scores, candidate: Scores, worst: float, sign: int) -> tuple[Scores, Scores]:
    """Give each gap the worst score. `sign` is 1 if higher is better, and otherwise -1."""
    base = np.where(np.isnan(base), worst, base)
    # Never better than the base's score, or erroring would pay where `worst` is not the worst.
    penalty = sign * np.minimum(sign * worst, sign * base)
    return base, np.where(np.isnan(candidate), penalty, candidate)


def _fill_as_unchanged(base: Scores, candidate: Scores, measured: Scores) -> tuple[Scores, Scores]:
    """Give both arms the same score wherever one has a gap: the other arm's, or else the mean of all scores.

    This is for watched metrics. One that decides, and has gaps but no `worst`, has failed its round already.
    """
    if len(measured) == len(base) + len(candidate):
        return base, candidate
    typical = measured.mean() if len(measured) else 1.0
    filler = np.nan_to_num(np.fmax(base, candidate), nan=typical)  # fmax skips a NaN
    gaps = np.isnan(base) | np.isnan(candidate)
    return np.where(gaps, filler, base), np.where(gaps, filler, candidate)
