"""Say what to do about a metric that missed its goal: one thing, and one that can be done."""

from collections.abc import Sequence

from gatebot.judge.rule import Reading, Shortfall, estimate_shortfall
from gatebot.model.base import Reason
from gatebot.model.values import MAX_ROUNDS
from gatebot.model.verdict import MetricVerdict
from gatebot.text import counted

KEEP_BUILDING = "Keep building on this branch: it is judged as a whole, so small gains add up."

NEGLIGIBLE = 0.01  # of the base's score: a change that nobody would miss, where no margin says more
MAX_GROWTH = 10  # nobody makes a suite more than this many times as costly, to settle one change
HALVING = 4  # times the evidence halves an interval
CUSHION = 2  # times the evidence that settles a question half of the time settles it about four times in five


def leans_right(row: MetricVerdict) -> bool:
    """Return whether a metric that had to improve came out on the better side of zero."""
    rounding = 1e-9 if row.scale == "log" else 1e-9 * abs(row.base)
    return row.goal == "improve" and _orient(row, row.delta) > rounding


def is_promising(rows: Sequence[MetricVerdict], reasons: Sequence[Reason]) -> bool:
    """Return whether all that is lacking is proof of a gain, and a target leans the right way."""
    if {reason.code for reason in reasons} != {"no-improvement"}:
        return False
    return any(map(leans_right, rows)) and all(map(holds_so_far, rows))


def holds_so_far(row: MetricVerdict) -> bool:
    """Return whether a metric is within its margin and bounds. A run may stop before that is settled."""
    mean = row.candidate if row.bounded_mean is None else row.bounded_mean
    if (row.min is not None and mean < row.min) or (row.max is not None and mean > row.max):
        return False
    if row.goal == "watch" or row.passed or row.outcome in ("improved", "held"):
        return True
    return _orient(row, row.delta) >= -row.margin


def is_too_noisy(row: MetricVerdict) -> bool:
    """Return whether the interval has room for both a gain and a loss that would matter."""
    negligible = NEGLIGIBLE if row.scale == "log" else NEGLIGIBLE * abs(row.base)
    matters = max(row.margin, negligible)
    return row.low < -matters and row.high > matters


def estimate_feasible_shortfall(reading: Reading) -> Shortfall:
    """Return how many more rounds or cases would settle a reading, unless that is more than anyone would add."""
    shortfall = estimate_shortfall(reading)
    if shortfall.rounds and shortfall.rounds > MAX_GROWTH * reading.question.last_look:
        return Shortfall()
    if shortfall.cases and shortfall.cases > MAX_GROWTH * reading.spread.cases:
        return Shortfall()
    return shortfall


def is_measured_time(row: MetricVerdict) -> bool:
    """Return whether the metric is a time that gatebot took of `run`, which other work on the machine disturbs."""
    return row.metric in ("wall_seconds", "cpu_seconds") and row.better == "lower" and not row.self_reported


def advise_on_evidence(row: MetricVerdict, reading: Reading) -> str:
    """Return the changes to the suite that would narrow a metric's interval."""
    advice = _advise_on_size(row, reading)
    if is_measured_time(row):
        advice += " Or measure `instructions`, which a busy machine does not disturb."
    return advice


def _advise_on_size(row: MetricVerdict, reading: Reading) -> str:
    if reading.question.band is not None:
        return "To narrow the band, make the suite's runs steadier and calibrate it again."
    spread = reading.spread
    allowed_rounds = reading.question.last_look
    # A mean on the wrong side would only be settled as a failure, which is no reason to pay for more.
    could_pass = leans_right(row) if row.goal == "improve" else holds_so_far(row)
    if could_pass and row.more_rounds:
        rounds = CUSHION * max(allowed_rounds, row.rounds + row.more_rounds)
        if rounds <= MAX_ROUNDS:
            return f"To settle a difference of this size, allow the suite about {counted(rounds, 'round')}."
    if could_pass and row.more_cases:
        cases = _round_up(CUSHION * (row.cases + row.more_cases))
        return f"To settle a difference of this size, give the suite about {_count_cases(cases, row)}."

    rounds = HALVING * allowed_rounds
    cases = _round_up(HALVING * row.cases)
    at_most = spread.with_rounds(allowed_rounds)
    with_more_rounds = spread.with_rounds(rounds).half_width(reading.alpha, row.claim)
    with_more_cases = at_most.with_cases(cases).half_width(reading.alpha, row.claim)
    if spread.run_noise <= reading.tolerance or with_more_cases < with_more_rounds:
        return f"To halve the interval, give the suite about {_count_cases(cases, row)}."
    if rounds <= MAX_ROUNDS:
        return f"To narrow the interval, allow the suite about {counted(rounds, 'round')}."
    return (
        "To narrow the interval, make the runs steadier. `gatebot calibrate` names the cases that vary most."
    )


def _count_cases(cases: int, row: MetricVerdict) -> str:
    return counted(cases, "case") + (", with the new ones in new clusters" if row.clusters else "")


def _orient(row: MetricVerdict, change: float) -> float:
    return change if row.better == "higher" else -change


def _round_up(number: int) -> int:
    """Round up to two digits, which is all that an estimate has."""
    step = int(10 ** max(0, len(str(number)) - 2))
    return -(-number // step) * step
