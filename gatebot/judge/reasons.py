"""Word the reasons for which measurements block a merge. Nothing here decides whether they do."""

from gatebot.judge.case_classes import classify_cases
from gatebot.judge.metric_trial import MetricTrial
from gatebot.judge.rule import Reading
from gatebot.judge.suite_trial import SuiteTrial
from gatebot.model.base import Reason
from gatebot.model.verdict import MetricVerdict
from gatebot.text import counted, first_few, printable


def explain_missed_goal(row: MetricVerdict, reading: Reading) -> Reason:
    """Return the reason for a metric that did not improve, or did not hold."""
    label = f"{row.suite}/{row.metric}"
    change = _format_change(row, reading)
    margin = _format_setting(row.margin, row)
    if reading.lost and row.outcome != "regressed":
        return _explain_lost_slices(row, reading)
    if row.outcome == "regressed":
        by_ranks = (
            " Outliers widen the interval, and the ranks show the loss." if reading.ranks_show_harm else ""
        )
        return Reason(
            code="regression",
            message=f"{label} got worse: {change}, against a margin of {margin}.{by_ranks}",
            advice="Fix or drop the change. The cases that moved most show where to look.",
        )
    if row.goal == "hold":
        return Reason(
            code="inconclusive",
            message=f"{label} may have lost more than its margin of {margin}: {change}.",
            advice="Give the suite more rounds or cases, or widen the margin if such a loss is acceptable.",
        )
    if row.min_gain and reading.spread.mean > 0 and not reading.too_few_wins:
        least = _format_setting(row.min_gain, row)
        message = f"{label} is not shown to gain more than its `min_gain` of {least}: {change}."
    elif reading.too_few_wins:
        counts = f"{counted(row.cases_better, 'case')} better and {row.cases_worse:,} worse"
        message = f"{label} shows no real gain: {counts} could be chance. The interval flatters so few."
    elif reading.spread.mean + reading.half_width < -reading.tolerance:
        message = f"{label} had to improve, and got worse within its margin: {change}."
    elif row.cases_better == row.cases_worse == 0:
        message = f"{label} did not improve: no case moved."
    else:
        message = f"{label} shows no real gain: {change}."
    return Reason(
        code="no-improvement",
        message=message,
        advice="Make a change with a larger effect, or close this one. Running it again only rolls the dice.",
    )


def _explain_lost_slices(row: MetricVerdict, reading: Reading) -> Reason:
    """Return the reason for a metric whose mean hides the loss of a slice."""
    worst = row.slices[0]
    spec = "+.1%" if row.scale == "log" else "+.2g"
    message = (
        f"{row.suite}/{row.metric} got worse where {printable(row.each or '')} is {printable(worst.value, 80)}: "
        f"{worst.delta:{spec}} on {counted(worst.cases, 'case')}, "
        f"against a margin of {_format_setting(row.margin, row)}."
    )
    if len(reading.lost) > 1:
        message += f" It also did for {first_few([each.value for each in reading.lost[1:]])}."
    return Reason(
        code="regression", message=message, advice="Keep the change from harming those cases, or drop it."
    )


def _format_setting(setting: float, row: MetricVerdict) -> str:
    """Return a margin or a gain as it was stated: on the log scale, it is a share."""
    return f"{setting * 100:g}%" if row.scale == "log" else f"{setting:g}"


def _format_change(row: MetricVerdict, reading: Reading) -> str:
    """Return the difference, followed by its interval if that has any width."""
    spec = "+.1%" if row.scale == "log" else "+.2g"
    if reading.half_width <= reading.tolerance:
        return f"{row.delta:{spec}}"
    return f"{row.delta:{spec}} ({row.low:{spec}} to {row.high:{spec}})"


def explain_broken_bound(metric: MetricTrial) -> Reason:
    """Return the reason for a mean below `min` or above `max`."""
    mean = metric.average_candidate()
    settings = metric.settings
    if settings.min is not None and mean < settings.min:
        bound = f"below its minimum of {settings.min:g}"
    else:
        bound = f"above its maximum of {settings.max:g}"
    return Reason(
        code="out-of-bounds",
        message=f"{metric.label} averages {mean:.6g} over {counted(len(metric.rounds), 'round')}, {bound}.",
        advice="Bring it within the bound, which applies whatever the base scores.",
    )


def explain_regressed_cases(suite: SuiteTrial) -> Reason:
    """Return the reason for a suite in which more cases regressed than `max_regressed` allows."""
    regressed = classify_cases(suite).regressed
    return Reason(
        code="too-many-regressed",
        message=f"{counted(len(regressed), 'case')} of {suite.terms.suite} got worse, and `max_regressed` is "
        f"{suite.terms.max_regressed}: {first_few(regressed)}.",
        advice="Keep the gain without losing those cases.",
    )
