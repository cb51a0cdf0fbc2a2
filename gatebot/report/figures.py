"""Format numbers and intervals, in the same way for every view."""

import math
import sys

from gatebot.model.verdict import MetricVerdict

# Sizes outside this range are written with an exponent.
SMALLEST_PLAIN = 1e-4
LARGEST_PLAIN = 1e12
ROUNDING = 1e-14  # of a score: what sums of floats can be off by
GAP_ERROR = 0.2  # the share by which rounding may stretch or shrink the gap between two scores

# The drawing of an interval.
SIDE = 10  # cells on each side of zero
AXIS = "·"
BAR = "━"
POINT = "●"
ZERO = "│"
CROSSING = "┿"
MARGIN = "┊"
LEGEND = f"{BAR}{POINT}{BAR} the interval, {ZERO} no change, {MARGIN} the margin. Right is better."


def format_number(value: float, digits: int = 3, beside: float = 0) -> str:
    """Return `value` to the decimal place that gives `digits` digits to the larger of it and `beside`."""
    if value == 0:
        return "0"
    size = max(abs(value), abs(beside))
    if not SMALLEST_PLAIN <= size < LARGEST_PLAIN:
        mantissa, exponent = f"{value:.{digits - 1}e}".split("e")
        return f"{mantissa}e{int(exponent)}"
    places = max(0, digits - 1 - math.floor(math.log10(size)))
    if round(value, places) == 0:
        # Which side of zero a bound is on decides the outcome, so it is never rounded away.
        return format_number(value, digits=1)
    return f"{value:,.{places}f}"


def format_pair(base: float, candidate: float) -> tuple[str, str]:
    """Return two scores, with enough digits to show how far apart they are."""
    for digits in range(3, 12):
        base_text = format_number(base, digits, beside=candidate)
        candidate_text = format_number(candidate, digits, beside=base)
        shown = float(candidate_text.replace(",", "")) - float(base_text.replace(",", ""))
        if math.isclose(base, candidate) or math.isclose(shown, candidate - base, rel_tol=GAP_ERROR):
            break
    return base_text, candidate_text


def format_setting(value: float) -> str:
    """Return a number that the user chose, in full."""
    return f"{value:,.12g}".replace("e-0", "e-")


def format_margin(metric: MetricVerdict) -> str:
    """Return the margin, in percent on the log scale."""
    return format_threshold(metric, metric.margin)


def format_threshold(metric: MetricVerdict, setting: float) -> str:
    """Return a margin or a least gain, in percent on the log scale."""
    if metric.scale == "log":
        return f"{format_setting(setting * 100)}%"
    return format_setting(setting)


def format_difference(metric: MetricVerdict) -> str:
    """Return the difference with its sign, in percent on the log scale."""
    return _format_change(metric, metric.delta)


def has_spread(metric: MetricVerdict) -> bool:
    """Return whether the interval is wider than the rounding of the scores makes it."""
    size = 1 if metric.scale == "log" else abs(metric.base)
    return not math.isclose(metric.low, metric.high, abs_tol=ROUNDING * size)


def format_interval(metric: MetricVerdict) -> str:
    """Return the ends of the interval, written like the difference."""
    if not has_spread(metric):
        return "no spread"
    return f"{_format_change(metric, metric.low)} to {_format_change(metric, metric.high)}"


def _format_change(metric: MetricVerdict, change: float) -> str:
    """Return a change with its sign, to the decimal place that suits the metric's interval."""
    factor = 100 if metric.scale == "log" else 1
    unit = "%" if metric.scale == "log" else ""
    size = min(abs(change) * factor, sys.float_info.max)
    furthest_end = min(max(abs(metric.low), abs(metric.high)) * factor, sys.float_info.max)
    # Two digits are all that an uncertain figure has, but 0.115 would lose too much as 0.12.
    starts_with_one = f"{max(size, furthest_end):e}".startswith("1")
    text = format_number(size, digits=3 if starts_with_one else 2, beside=furthest_end) + unit
    if change == 0:
        return text
    return f"+{text}" if change > 0 else f"-{text}"


def draw_interval(metric: MetricVerdict) -> str:
    """Draw the interval against zero and the margin, with zero in the middle and better to the right."""
    direction = 1 if metric.better == "higher" else -1
    low, point, high = sorted(direction * value for value in (metric.low, metric.delta, metric.high))
    extent = max(-low, high, metric.margin) or 1

    def find_nearest_cell(value: float) -> int:
        return round(value / extent * SIDE)

    margin_cell = 0
    if metric.margin > 0:
        # The margin leaves a cell free on each side, so that nothing has to be drawn on the wrong side of it.
        margin_cell = min(-2, max(1 - SIDE, find_nearest_cell(-metric.margin)))

    def find_cell(value: float) -> int:
        """Return the nearest cell that is on the value's own side of both zero and the margin."""
        nearest = find_nearest_cell(value)
        if value == 0:
            return 0
        if value > 0:
            return max(nearest, 1)
        if value < -metric.margin:
            return min(nearest, margin_cell - 1)
        return min(-1, max(nearest, margin_cell + 1))

    bar = range(find_cell(low), find_cell(high) + 1)
    cells = {cell: BAR if cell in bar else AXIS for cell in range(-SIDE, SIDE + 1)}
    # Each of these is drawn over the one before.
    cells[margin_cell] = MARGIN
    cells[0] = CROSSING if 0 in bar else ZERO
    cells[find_cell(point)] = POINT
    return "".join(cells.values())
