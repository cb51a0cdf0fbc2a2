"""Word what a verdict says about time: what a pass cost, and which gains in timings deserve doubt."""

import re

from gatebot.model.base import ARMS
from gatebot.model.metrics import INSTRUCTIONS, USAGE
from gatebot.model.verdict import MetricVerdict, Verdict
from gatebot.report import figures
from gatebot.text import first_few

UNBELIEVABLE_SPEED_UP = 10
MAX_SUITES = 3
# Names such as `seconds`, `parse_ms` and `ns/op`.
TIMING_NAME = re.compile(
    r"(?<![a-z])(seconds|secs?|time|latency|duration|elapsed|[mnuµ]s)(?![a-z])", re.IGNORECASE
)


def describe_cost(verdict: Verdict) -> str:
    """Return how long a pass took in each arm, or nothing if none was timed."""
    costs = []
    for suite in verdict.suites:
        if len(suite.seconds) == len(ARMS):
            base, candidate = (figures.format_number(suite.seconds[arm], 2) for arm in ARMS)
            costs.append(f"{suite.suite} {base} s → {candidate} s")
    return first_few(costs, MAX_SUITES)


def describe_doubts(verdict: Verdict) -> list[str]:
    """Return a sentence for each reason to doubt the timings that earned a pass."""
    gains = [metric for metric in verdict.metrics if _is_gain_in_timing(metric)]
    doubts = []
    if any(metric.self_reported and _is_unbelievable(metric) for metric in gains):
        doubts.append(
            f"A self-reported gain of over {UNBELIEVABLE_SPEED_UP} times is too large to believe: "
            "look for a cache or skipped work."
        )
    if any(_has_unknown_noise(metric) for metric in gains):
        doubts.append("One round of timings cannot tell a gain from a quieter machine.")
    for metric in verdict.metrics:
        if _is_rise_in_cost(metric):
            doubts.append(
                f"A rise in {metric.metric} counted as a gain: if it is a cost, say that lower is better."
            )
    return doubts


def _is_rise_in_cost(metric: MetricVerdict) -> bool:
    """Say whether a suite's own score, named like a cost that gatebot measures, passed by rising."""
    is_named_like_a_cost = metric.metric in USAGE and metric.metric != INSTRUCTIONS
    return is_named_like_a_cost and metric.better == "higher" and metric.outcome == "improved"


def _is_gain_in_timing(metric: MetricVerdict) -> bool:
    is_timing = metric.better == "lower" and TIMING_NAME.search(metric.metric)
    return bool(is_timing and metric.goal == "improve" and metric.passed)


def _is_unbelievable(metric: MetricVerdict) -> bool:
    pairs = [(metric.base, metric.candidate)]
    pairs += [(part.base, part.candidate) for part in metric.slices]
    pairs += [(case.base, case.candidate) for case in metric.moved]
    return any(base > UNBELIEVABLE_SPEED_UP * candidate for base, candidate in pairs)


def _has_unknown_noise(metric: MetricVerdict) -> bool:
    # Only a calibrated band gives one round an interval on these very cases.
    is_calibrated = metric.claim == "panel" and metric.low < metric.high
    return metric.rounds == 1 and not is_calibrated
