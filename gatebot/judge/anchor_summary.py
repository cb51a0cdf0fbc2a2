"""Turn the trial of an anchor into a row of the verdict, and into a reason if it blocks."""

import math

from gatebot.judge.anchor_trial import AnchorTrial, compute_margin_left
from gatebot.judge.metric_trial import convert_interval, convert_to_change
from gatebot.judge.moves import average_scores, find_moves
from gatebot.model.anchor import AnchorVerdict
from gatebot.model.base import Reason


def build_anchor_row(trial: AnchorTrial) -> AnchorVerdict:
    metric = trial.against_anchor
    settings = metric.settings
    reading = metric.read("hold")
    mean = reading.spread.mean
    low, high = convert_interval(mean, reading.half_width, settings)
    left = max(0.0, compute_margin_left(reading))
    return AnchorVerdict(
        commit=trial.anchor.commit,
        kind=trial.anchor.kind,
        anchor=float(average_scores(find_moves(metric, reading.spread.rounds).base, metric)),
        delta=convert_to_change(mean, settings),
        low=low,
        high=high,
        left=math.fabs(convert_to_change(-left, settings)),
        base_past_margin=trial.is_base_past_margin(),
        passed=trial.passed("hold"),
    )


def explain_missed_anchor(trial: AnchorTrial) -> Reason:
    """Return the reason for a metric that holds against the base, and not against its anchor."""
    settings = trial.against_anchor.settings
    reading = trial.deciding.read("hold")
    spec = "+.1%" if settings.scale == "log" else "+.2g"
    change = f"{convert_to_change(reading.spread.mean, settings):{spec}}"
    margin = f"{(settings.margin or 0) * 100:g}%" if settings.scale == "log" else f"{settings.margin:g}"
    label = trial.against_anchor.label
    place = "the start of the branch" if trial.anchor.kind == "start" else "its anchor"
    anchor = f"{place}, {trial.anchor.commit[:12]}"
    advice = "Win back what was lost. To accept the loss, a maintainer changes gatebot.toml, which moves the anchor."
    if trial.is_base_past_margin():
        message = f"{label} got worse, {change}, and its margin of {margin} against {anchor}, is used up."
        return Reason(code="regression", message=message, advice=advice)
    if reading.outcome == "regressed":
        message = f"{label} has lost more than its margin of {margin} since {anchor}: {change} in all."
        return Reason(code="regression", message=message, advice=advice)
    message = f"{label} may have lost more than its margin of {margin} since {anchor}: {change} in all."
    return Reason(code="inconclusive", message=message, advice=advice)
