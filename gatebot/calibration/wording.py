"""What `gatebot calibrate` tells the person who is choosing settings."""

import math
from collections.abc import Iterator

from click import style

from gatebot.calibration.advice import POWER, USUAL_ROUNDS, Advice, Reach
from gatebot.calibration.calibrate import Calibrated
from gatebot.model.config import Config
from gatebot.model.confirmation import Confirm
from gatebot.model.metrics import Metric
from gatebot.model.suite import Suite
from gatebot.report.figures import number, pair
from gatebot.text import counted, printable

CAVEAT = (
    f"Each gain is the smallest found about {POWER:.0%} of the time, if all cases share it equally. Passes of\n"
    "the base cannot show how a real change varies between cases: one that helps some and hurts others needs more."
)


def render(config: Config, results: list[Calibrated]) -> str:
    sections = ["\n".join(_suite(config, result)) for result in results]
    gains = any(advice.screening for result in results for advice in result.advice.values())
    return "\n\n".join(sections + [CAVEAT] * gains)


def _suite(config: Config, result: Calibrated) -> Iterator[str]:
    suite, file = config.suites[result.suite], printable(result.file)
    heading = style(f"Suite {result.suite}:", bold=True)
    if result.failure or not result.calibration:
        written = f"{file} says so" if result.calibration else "nothing was written"
        yield f"{heading} not calibrated, and {written}."
        return
    yield f"{heading} wrote {file}"
    for name, advice in result.advice.items():
        noise = result.calibration.metrics[name]
        yield (
            f"  Metric {style(printable(name), bold=True)}: mean {number(noise.mean or 0)}, "
            f"SD {number(noise.sd or 0, 2)} over {noise.n:,} passes"
        )
        yield from (f"    {line}" for line in _metric(config, suite, suite.metrics[name], advice))
    yield from (f"  {printable(note)}" for note in result.notes)
    noisy = [name for name, advice in result.advice.items() if advice.noisy]
    if suite.rule == "paired" and suite.rounds == 1 and any(suite.metrics[name].decides() for name in noisy):
        yield f"  → Set `rounds = {USUAL_ROUNDS}`: 1 declares it deterministic, so noise would pass as a gain."
    elif suite.rounds > 1 and not noisy:
        yield "  → No score varied. If none ever can, `rounds = 1` saves time."
    key = "" if suite.calibration else f', and add `calibration = "{file}"` under [suites.{result.suite}]'
    yield f"  → Commit the file{key}."


def _metric(config: Config, suite: Suite, metric: Metric, advice: Advice) -> Iterator[str]:
    if advice.screening:
        yield f"Smallest gain in {counted(advice.screening.rounds, 'round')}: {_reach(metric, advice.screening)}."
        if not advice.screening.attainable:
            yield '→ The suite has no room for such a gain. Add harder cases, or set `goal = "hold"`.'
    if metric.goal != "watch":
        yield _margin(metric, advice)
    if reach := advice.confirmation:
        where = "Holdout" if suite.split or suite.holdout else "Fresh rounds"
        size = "big enough" if reach.attainable else "too small"
        budget = (config.confirm or Confirm()).budget
        unused = "" if config.confirm else " It is unused until there is a [confirm] table."
        yield (
            f"{where} of {counted(reach.cases, 'case')}: {size}. "
            f"Confirming at a budget of {budget:,} takes {_reach(metric, reach)}.{unused}"
        )
        if not reach.attainable:
            yield '→ Add cases there, lower the budget, or set `goal = "hold"` under [confirm].'
    if advice.flakiest:
        cases = (f"{printable(c.id, 60)} ({' to '.join(pair(c.low, c.high))})" for c in advice.flakiest)
        yield f"Flakiest of {counted(advice.varying, 'case')} that varied: {', '.join(cases)}"


def _reach(metric: Metric, reach: Reach) -> str:
    if reach.wins is None:
        return f"more than {counted(reach.cases, 'case')} can show"
    amount = number(reach.gain * 100, 2) + "%" if metric.scale == "log" else number(reach.gain, 2)
    wins = (
        f", with at least {reach.wins:,} of {counted(reach.cases, 'case')} better" if reach.wins > 1 else ""
    )
    return (amount if reach.gain else "any amount") + wins


def _margin(metric: Metric, advice: Advice) -> str:
    if not advice.noisy:
        return "Margin: noise needs none, so choose the loss that you would accept."
    visible, confirming = _rounded_up(advice.margin), _rounded_up(advice.confirmation_margin or advice.margin)
    more = f", and {confirming:g} to hold in a confirmation" if confirming > visible else ""
    tight = (metric.margin or 0) < advice.margin
    now = f"It is {metric.margin:g}" + (", which will block some harmless changes." if tight else ".")
    return f"Margin: {visible:g} or more{more}. {now}"


def _rounded_up(value: float) -> float:
    """To two digits, so that the figure can be copied into gatebot.toml."""
    step = 10.0 ** (math.floor(math.log10(value)) - 1)
    return math.ceil(value / step) * step
