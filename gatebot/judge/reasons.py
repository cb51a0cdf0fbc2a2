"""Word the reasons for which measurements block a merge. Nothing here decides whether they do."""

from gatebot.judge.advice import (
    KEEP_BUILDING,
    advise_on_evidence,
    is_measured_time,
    is_too_noisy,
    leans_right,
)
from gatebot.judge.case_classes import classify_cases, list_cases_that_scored_worse
from gatebot.judge.metric_trial import MetricTrial
from gatebot.judge.rule import Reading
from gatebot.judge.suite_trial import SuiteTrial
from gatebot.model.base import Reason
from gatebot.model.verdict import MetricVerdict
from gatebot.text import counted, first_few, printable

MEASURED_BLOCKS = ("no-improvement", "regression", "inconclusive", "out-of-bounds", "too-many-regressed")
FEWEST_DIGITS = 2
MOST_DIGITS = 6  # to tell a difference from the ends of a narrow interval


def explain_missed_goal(row: MetricVerdict, reading: Reading) -> Reason:
    """Return the reason for a metric that did not improve, or did not hold."""
    change = _format_change(row, reading)
    margin = _format_setting(row.margin, row)
    if reading.wrong:
        return Reason(
            code="regression",
            message=(
                f"{row.label} failed: the answer differs from the base's for {counted(len(reading.wrong), 'case')} "
                f"in round {row.rounds}: {first_few(reading.wrong)}."
            ),
            advice="Give the same answers as the base. If only floats differ, the suite needs a `tolerance`.",
        )
    if reading.lost and row.outcome != "regressed":
        return _explain_lost_slices(row, reading)
    if row.outcome == "regressed":
        by_ranks = (
            " Outliers widen the interval, and the ranks show the loss." if reading.ranks_show_harm else ""
        )
        return Reason(
            code="regression",
            message=f"{row.label} got worse: {change}, against a margin of {margin}.{by_ranks}",
            advice=_doubt_loss(row, reading)
            or "Fix or drop the change. The cases that moved most show where to look.",
        )
    if row.goal == "hold":
        return Reason(
            code="inconclusive",
            message=f"{row.label} may have lost more than its margin of {margin}: {change}.",
            advice=advise_on_evidence(row, reading),
        )
    return Reason(
        code="no-improvement",
        message=f"{row.label} {_describe_missing_gain(row, reading)}",
        advice=_advise_on_missing_gain(row, reading),
    )


def explain_promise(row: MetricVerdict, reading: Reading) -> Reason:
    """Return the reason for a target that shows no gain, on a branch that is worth more work."""
    advice = KEEP_BUILDING
    if leans_right(row) and is_too_noisy(row):
        advice += f" {advise_on_evidence(row, reading)}"
    return explain_missed_goal(row, reading).replace(advice=advice)


def _describe_missing_gain(row: MetricVerdict, reading: Reading) -> str:
    change = _format_change(row, reading)
    is_noiseless = reading.spread.run_noise <= reading.tolerance
    if is_too_noisy(row):
        return f"is too noisy to tell: {change}."
    if reading.too_few_wins and is_noiseless and not row.clusters:
        counts = f"{counted(row.cases_better, 'case')} better and {row.cases_worse:,} worse"
        return f"leans the right way, but {counts} could be chance. The interval flatters so few."
    if reading.too_few_wins:
        units = "clusters" if row.clusters else "cases"
        return f"leans the right way, but so few {units} gained that it could be chance: {change}."
    if leans_right(row) and row.min_gain:
        return f"is not shown to gain more than its `min_gain` of {_format_setting(row.min_gain, row)}: {change}."
    if leans_right(row):
        return f"leans the right way, but the gain is not proven: {change}."
    if reading.spread.mean + reading.half_width < -reading.tolerance:
        return f"had to improve, and got worse within its margin: {change}."
    if is_noiseless and row.cases_better == row.cases_worse == 0 and not row.summary:
        return "did not improve: no case moved."
    return f"shows no real gain: {change}."


def _advise_on_missing_gain(row: MetricVerdict, reading: Reading) -> str:
    if leans_right(row):  # and yet the branch is not promising, so something else is lost
        return "Keep this gain, and undo what the change loses elsewhere."
    if is_too_noisy(row):
        return advise_on_evidence(row, reading)
    return "Make a change with a larger effect, or close this one."


def _explain_lost_slices(row: MetricVerdict, reading: Reading) -> Reason:
    """Return the reason for a metric whose mean hides the loss of a slice."""
    worst = row.slices[0]
    message = (
        f"{row.label} got worse where {printable(row.each or '')} is {printable(worst.value, 80)}: "
        f"{_format_amount(worst.delta, row)} on {counted(worst.cases, 'case')}, "
        f"against a margin of {_format_setting(row.margin, row)}."
    )
    if len(reading.lost) > 1:
        message += f" It also did for {first_few([each.value for each in reading.lost[1:]])}."
    advice = _doubt_loss(row, reading) or "Keep the change from harming those cases, or drop it."
    return Reason(code="regression", message=message, advice=advice)


def _doubt_loss(row: MetricVerdict, reading: Reading) -> str:
    """Return advice for a loss that rests on one round of timings, or else nothing."""
    if is_measured_time(row) and reading.question.last_look == 1 and reading.question.band is None:
        return (
            "One round of timings cannot tell a loss from a busier machine. "
            "Allow the suite more `rounds`, or measure `instructions`."
        )
    return ""


def _format_setting(setting: float, row: MetricVerdict) -> str:
    """Return a margin or a gain as it was stated: on the log scale, it is a share."""
    return f"{setting * 100:g}%" if row.scale == "log" else f"{setting:g}"


def _format_change(row: MetricVerdict, reading: Reading) -> str:
    """Return the difference, followed by its interval if that has any width."""
    if reading.half_width <= reading.tolerance:
        return _format_amount(row.delta, row)
    for digits in range(FEWEST_DIGITS, MOST_DIGITS + 1):
        delta, low, high = (_format_amount(amount, row, digits) for amount in (row.delta, row.low, row.high))
        if delta not in (low, high):
            break
    return f"{delta} ({low} to {high})"


def _format_amount(change: float, row: MetricVerdict, digits: int = FEWEST_DIGITS) -> str:
    """Return a change with its sign and at least two digits, so that a small one never reads as zero."""
    size = change * 100 if row.scale == "log" else change
    unit = "%" if row.scale == "log" else ""
    spec = "+,.0f" if 10 ** (digits - 1) <= abs(size) < 1e9 else f"+.{digits}g"
    return f"{size:{spec}}{unit}"


def explain_broken_bound(metric: MetricTrial) -> Reason:
    """Return the reason for a mean below `min` or above `max`."""
    mean = metric.average_candidate()
    settings = metric.settings
    if settings.min is not None and mean < settings.min:
        bound = settings.min
        side = "below its minimum"
    else:
        bound = settings.max or 0.0
        side = "above its maximum"
    shown = f"{mean:.6g}"
    if shown == f"{bound:.6g}":
        shown = f"{mean:.12g}"
    # Every other mean of a metric on the log scale is geometric.
    verb = "has an arithmetic mean of" if settings.scale == "log" else "averages"
    return Reason(
        code="out-of-bounds",
        message=f"{metric.label} {verb} {shown} over {counted(len(metric.rounds), 'round')}, {side} of {bound:.12g}.",
        advice="Bring it within the bound, which applies whatever the base scores.",
    )


def explain_regressed_cases(suite: SuiteTrial) -> Reason:
    """Return the reason for a suite in which more cases scored worse than `max_regressed` allows."""
    beyond_noise = set(classify_cases(suite).regressed)
    worse = sorted(list_cases_that_scored_worse(suite), key=lambda case: case not in beyond_noise)
    message = (
        f"{counted(len(worse), 'case')} of {suite.terms.suite} got worse, and `max_regressed` is "
        f"{suite.terms.max_regressed}: {first_few(worse)}."
    )
    advice = "Keep the gain without losing those cases."
    if len(beyond_noise) < len(worse):
        message += f" Noise could explain {len(worse) - len(beyond_noise):,} of them."
    if len(beyond_noise) <= (suite.terms.max_regressed or 0):
        advice = (
            '`max_regressed` counts noise too. On a noisy suite, give the metric `each = "id"` in its place.'
        )
    return Reason(code="too-many-regressed", message=message, advice=advice)
