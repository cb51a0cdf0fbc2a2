"""Find the cases that are shown to be far worse, for a pass to name. Nothing here decides whether it passes."""

import numpy as np

from gatebot.judge.interval import Scores
from gatebot.judge.metric_trial import MetricTrial
from gatebot.judge.slices import SlicedRounds, Slices

FAR_WORSE = 1 / 3  # a loss of this share of the larger score: a third lower, or half as high again
MAX_SUSPECTS = 1000


def find_far_worse(metric: MetricTrial, most: int) -> list[int]:
    """Return the positions of up to `most` such cases, the worst first. All the cases share alpha."""
    losses = _measure_relative_losses(metric)
    worst_first = np.argsort(-losses, kind="stable")[:MAX_SUSPECTS].tolist()
    suspects = {metric.ids[case]: [case] for case in worst_first if losses[case] >= FAR_WORSE}
    if not suspects:
        return []
    held = metric.read_as_guard()
    sliced = SlicedRounds(Slices(suspects, are_cases=True), metric.stack_differences(), held.tolerance)
    alpha = metric.terms.alpha / len(metric.ids)
    shown = []
    for case, positions in suspects.items():
        if sliced.read_loss(case, sliced.measure(case, held.question), alpha, held):
            shown += positions
    return shown[:most]


def _measure_relative_losses(metric: MetricTrial) -> Scores:
    """Return each case's mean loss, as a share of the larger of its two scores."""
    means = metric.average_by_case(len(metric.rounds))
    if metric.settings.scale == "log":
        return -np.expm1(np.minimum(means.difference, 0))
    larger = np.maximum(np.abs(means.base), np.abs(means.candidate))
    return -means.difference / np.where(larger > 0, larger, 1)
