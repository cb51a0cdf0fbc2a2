"""Compute where things go in a plot.

A place is a percentage, so that a plot fits any width and its text keeps its size.
"""

import math
from collections.abc import Iterable, Sequence
from decimal import Decimal
from typing import NamedTuple

from gatebot.model.verdict import MetricVerdict

LARGEST = 1e300  # beyond it, the span of an axis would overflow
SMALLEST = 1e-300

# The plot of an interval has five ticks, with zero in the middle.
ZERO_PLACE = 50
TICK_DISTANCE = 20
STEPS_TO_EDGE = 2.2  # a value may lie a little past the outer tick
MAX_LABEL_LENGTH = 6  # five longer labels would touch on a phone


class Tick(NamedTuple):
    place: float
    label: str


class Axis:
    """A vertical axis around some values, from one round number to another."""

    def __init__(self, values: Iterable[float]) -> None:
        clamped = [_clamp(value) for value in values]
        low = min(clamped)
        high = max(clamped)
        is_flat = high - low <= max(1e-9 * abs(high), SMALLEST)  # but for rounding
        if is_flat:
            padding = abs(high) / 10 if abs(high) > SMALLEST * 1e9 else 1
            low -= padding
            high += padding
        step = _round_up((high - low) / 4)
        multiples = range(math.floor(low / float(step)), math.ceil(high / float(step)) + 1)
        tick_values = [multiple * step for multiple in multiples]
        self._low = float(tick_values[0])
        self._high = float(tick_values[-1])
        self.ticks = [Tick(self.place(float(value)), _format_tick(value)) for value in tick_values]

    def place(self, value: float) -> float:
        """Return the value's place, from 0 at the top to 100 at the bottom."""
        return 100 * ((self._high - _clamp(value)) / (self._high - self._low))


class IntervalPlot(NamedTuple):
    """The places of an interval's parts, from 0 at the left to 100 at the right."""

    start: float
    point: float
    end: float
    margin: float
    ticks: list[Tick]


def place_interval(metric: MetricVerdict) -> IntervalPlot:
    """Lay out a metric's interval, with zero in the middle and better to the right, as in the comment."""
    direction = 1 if metric.better == "higher" else -1
    extent = _clamp(max(abs(metric.low), abs(metric.high), abs(metric.delta), metric.margin))
    step = _round_up(extent / STEPS_TO_EDGE if extent > SMALLEST else 0.5)

    def place(gain: float) -> float:
        return ZERO_PLACE + TICK_DISTANCE * (_clamp(gain) / float(step))

    ticks = []
    for multiple in range(-2, 3):
        label = _format_change(direction * multiple * step, in_percent=metric.scale == "log")
        ticks.append(Tick(ZERO_PLACE + TICK_DISTANCE * multiple, label))
    if any(len(tick.label) > MAX_LABEL_LENGTH for tick in ticks):
        ticks = ticks[::2]
    start, end = sorted(place(direction * value) for value in (metric.low, metric.high))
    return IntervalPlot(start, place(direction * metric.delta), end, place(-metric.margin), ticks)


def place_columns(number: int) -> list[float]:
    """Return the middles of that many equal columns."""
    return [100 * (index + 0.5) / number for index in range(number)]


def place_labels(names: Sequence[object], most: int) -> list[Tick]:
    """Return at most `most` evenly spaced labels for the columns with these names. The last column has one."""
    ticks = [Tick(place, str(name)) for place, name in zip(place_columns(len(names)), names, strict=True)]
    stride = math.ceil(len(ticks) / most)
    first = (len(ticks) - 1) % stride
    return ticks[first::stride]


def _clamp(value: float) -> float:
    return max(-LARGEST, min(LARGEST, value))


def _round_up(size: float) -> Decimal:
    """Round up to 1, 2 or 5 times a power of ten. The multiples of a Decimal print without a float's stray digits."""
    exponent = math.floor(math.log10(size))
    for digit in (1, 2, 5):
        step = Decimal(digit).scaleb(exponent)
        if float(step) >= size:
            return step
    return Decimal(1).scaleb(exponent + 1)


def _format_change(change: Decimal, in_percent: bool) -> str:
    if not change:
        return "0"
    sign = "+" if change > 0 else "-"
    if in_percent:
        return f"{sign}{_format_tick(abs(change).scaleb(2))}%"
    return f"{sign}{_format_tick(abs(change))}"


def _format_tick(value: Decimal) -> str:
    if not value:
        return "0"
    if 1e-4 <= abs(value) < 1e9:
        return f"{value:,f}"
    return f"{value.normalize():e}".replace("e+", "e")
