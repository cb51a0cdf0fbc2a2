"""Read what a confirmation shows of each gain: whether it repeated, its size, and whether it was overfit."""

import math
import sys
from collections.abc import Collection, Mapping

from gatebot.judge.metric_trial import MetricTrial, convert_interval, convert_to_change
from gatebot.judge.summary import summarise_trial
from gatebot.judge.trial import Trial
from gatebot.model.base import compute_status
from gatebot.model.confirmation import Findings, HoldoutGain, Result
from gatebot.model.ledger import GainEstimate

# Chance alone gives such a gap once in a thousand times. Choosing steps on the visible cases gives it more often.
OVERFIT_STANDARD_ERRORS = 3.09
FINEST_STEP = 1e-3  # of the gain, where the cases have no spread to round by


def decide_confirmation(
    trial: Trial, visible: Mapping[str, GainEstimate], holdouts: Collection[str]
) -> tuple[Result, Findings]:
    """Return all that is given out of a finished trial.

    `visible` has the screening's gains by SUITE/METRIC, and `holdouts` names the suites that ran on a holdout.
    """
    status = compute_status(summarise_trial(trial).reasons)
    if status != "pass":
        return ("fail" if status == "blocked" else "error"), Findings()
    on_holdout = [each for suite in trial.suites if suite.terms.suite in holdouts for each in suite.metrics]
    overfit = [
        each.label for each in on_holdout if each.label in visible and is_overfit(visible[each.label], each)
    ]
    if overfit:
        return "fail", Findings(overfit=overfit)
    # One target is enough to pass. The others have only held.
    repeated = [each for each in trial.targets if each.passed("improve")]
    gains = {each.label: round_gain(each) if each in on_holdout else None for each in repeated}
    return "pass", Findings(gains=gains)


def estimate_gain(metric: MetricTrial) -> GainEstimate:
    """Return the metric's mean gain, with its standard error on cases like these, whatever its own claim is."""
    spread = metric.read(metric.settings.goal).spread
    shared_variance = max(0.0, spread.between_rounds**2 - spread.within_cases**2) / spread.rounds
    general = math.sqrt(spread.between_cases**2 + shared_variance)
    panel = spread.run_noise / math.sqrt(spread.rounds)
    return GainEstimate(mean=spread.mean, standard_error=max(general, panel))


def is_overfit(visible: GainEstimate, metric: MetricTrial) -> bool:
    """Return whether the visible gain exceeds the one in `metric`, on the holdout, by more than chance explains."""
    holdout = estimate_gain(metric)
    allowance = OVERFIT_STANDARD_ERRORS * math.hypot(visible.standard_error, holdout.standard_error)
    return visible.mean - holdout.mean > allowance + metric.compute_tolerance()


def round_gain(metric: MetricTrial) -> HoldoutGain:
    """Return a gain and its interval, rounded to about half a standard error. The interval only widens."""
    reading = metric.read("improve")
    gain = estimate_gain(metric)
    delta = convert_to_change(gain.mean, metric.settings)
    error = abs(convert_to_change(gain.mean + gain.standard_error, metric.settings) - delta)
    ends = convert_interval(gain.mean, reading.half_width, metric.settings)
    step = _choose_step(max(error / 2, abs(delta) * FINEST_STEP, reading.tolerance, sys.float_info.min))
    # In steps, less the rounding error that would push an exact figure outwards.
    low, middle, high = (round(value / step, 6) for value in (min(ends), delta, max(ends)))
    counts = (round(middle), _round_down(low), -_round_down(-high))
    delta, low, high = (float(f"{count * step:.12g}") + 0.0 for count in counts)
    return HoldoutGain(delta=delta, low=low, high=high)


def _choose_step(size: float) -> float:
    """Return the number nearest to `size` that is 1, 2 or 5 times a power of ten."""
    power = 10.0 ** math.floor(math.log10(size))
    return min((factor * power for factor in (1, 2, 5, 10)), key=lambda step: abs(math.log(step / size)))


def _round_down(steps: float) -> float:
    """Round down to whole steps, but keep above zero what is above it: that is what the confirmation showed."""
    if 0 < steps < 1:
        return float(10 ** math.floor(math.log10(steps)))
    return math.floor(steps)
