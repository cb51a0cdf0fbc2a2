"""What `gatebot calibrate` prints for the person who is choosing settings."""

import math
from collections.abc import Iterator

from click import style

from gatebot.calibration.advice import USUAL_ROUNDS, FlakyCase, MetricAdvice
from gatebot.calibration.calibrate import CalibrationResult
from gatebot.calibration.noise_forecast import POWER, SmallestGain
from gatebot.model.config import Config
from gatebot.model.confirmation import Confirm
from gatebot.model.metrics import Metric
from gatebot.model.suite import Suite
from gatebot.report.figures import format_number, format_pair
from gatebot.text import counted, printable

CAVEAT = (
    f"Each gain is the smallest found about {POWER:.0%} of the time, if all cases share it equally. Passes of\n"
    "the base cannot show how a real change varies between cases: one that helps some and hurts others needs more."
)


def render_calibrations(config: Config, results: list[CalibrationResult]) -> str:
    """Return a section for each suite, and a caveat if any of them states a gain."""
    sections = ["\n".join(_describe_suite(config, result)) for result in results]
    if any(advice.screening for result in results for advice in result.advice.values()):
        sections.append(CAVEAT)
    return "\n\n".join(sections)


def _describe_suite(config: Config, result: CalibrationResult) -> Iterator[str]:
    suite = config.suites[result.suite]
    file = printable(result.file)
    heading = style(f"Suite {result.suite}:", bold=True)
    if result.failure or not result.calibration:
        written = f"{file} says so" if result.calibration else "nothing was written"
        yield f"{heading} not calibrated, and {written}."
        return
    yield f"{heading} wrote {file}"
    for name, advice in result.advice.items():
        noise = result.calibration.metrics[name]
        yield (
            f"  Metric {style(printable(name), bold=True)}: mean {format_number(noise.mean or 0)}, "
            f"SD {format_number(noise.sd or 0, 2)} over {noise.n:,} passes"
        )
        for line in _describe_metric(config, suite, suite.metrics[name], advice):
            yield f"    {line}"
    for note in result.notes:
        yield f"  {printable(note)}"
    for step in _list_next_steps(suite, result):
        yield f"  → {step}"


def _list_next_steps(suite: Suite, result: CalibrationResult) -> Iterator[str]:
    noisy = [suite.metrics[name] for name, advice in result.advice.items() if advice.noisy]
    if suite.rule == "paired" and suite.rounds == 1 and any(metric.decides() for metric in noisy):
        yield f"Set `rounds = {USUAL_ROUNDS}`: 1 declares it deterministic, so noise would pass as a gain."
    elif suite.rounds > 1 and not noisy:
        yield "No score varied. If none ever can, `rounds = 1` saves time."
    if suite.calibration:
        yield "Commit the file."
    else:
        yield f'Commit the file, and add `calibration = "{printable(result.file)}"` under [suites.{result.suite}].'


def _describe_metric(config: Config, suite: Suite, metric: Metric, advice: MetricAdvice) -> Iterator[str]:
    if advice.screening:
        rounds = counted(advice.screening.rounds, "round")
        yield f"Smallest gain in {rounds}: {_describe_gain(metric, advice.screening)}."
        if not advice.screening.attainable:
            yield '→ The suite has no room for such a gain. Add harder cases, or set `goal = "hold"`.'
    if metric.goal != "watch":
        yield _describe_margin(metric, advice)
    if advice.confirmation:
        yield from _describe_confirmation(config, suite, metric, advice.confirmation)
    if advice.flakiest:
        cases = ", ".join(map(_describe_flaky_case, advice.flakiest))
        yield f"Flakiest of {counted(advice.varying, 'case')} that varied: {cases}"


def _describe_confirmation(
    config: Config, suite: Suite, metric: Metric, smallest: SmallestGain
) -> Iterator[str]:
    where = "Holdout" if suite.split or suite.holdout else "Fresh rounds"
    size = "big enough" if smallest.attainable else "too small"
    budget = (config.confirm or Confirm()).budget
    unused = "" if config.confirm else " It is unused until there is a [confirm] table."
    yield (
        f"{where} of {counted(smallest.cases, 'case')}: {size}. "
        f"Confirming at a budget of {budget:,} takes {_describe_gain(metric, smallest)}.{unused}"
    )
    if not smallest.attainable:
        yield '→ Add cases there, lower the budget, or set `goal = "hold"` under [confirm].'


def _describe_gain(metric: Metric, smallest: SmallestGain) -> str:
    cases = counted(smallest.cases, "case")
    if smallest.wins is None:
        return f"more than {cases} can show"
    if not smallest.gain:
        amount = "any amount"
    elif metric.scale == "log":
        amount = f"{format_number(smallest.gain * 100, 2)}%"
    else:
        amount = format_number(smallest.gain, 2)
    if smallest.wins > 1:
        return f"{amount}, with at least {smallest.wins:,} of {cases} better"
    return amount


def _describe_margin(metric: Metric, advice: MetricAdvice) -> str:
    if not advice.noisy:
        return "Margin: noise needs none, so choose the loss that you would accept."
    visible = _round_up(advice.margin)
    confirming = _round_up(advice.confirmation_margin or advice.margin)
    needed = f"{visible:g} or more"
    if confirming > visible:
        needed += f", and {confirming:g} to hold in a confirmation"
    current = f"{metric.margin:g}"
    if (metric.margin or 0) < advice.margin:
        current += ", which will block some harmless changes"
    return f"Margin: {needed}. It is {current}."


def _describe_flaky_case(case: FlakyCase) -> str:
    low, high = format_pair(case.low, case.high)
    return f"{printable(case.id, 60)} ({low} to {high})"


def _round_up(value: float) -> float:
    """Round up to two digits, so that the figure can be copied into gatebot.toml."""
    step = 10.0 ** (math.floor(math.log10(value)) - 1)
    return math.ceil(value / step) * step
