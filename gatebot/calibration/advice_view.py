"""What `gatebot calibrate` prints for the person who is choosing settings."""

import math
from collections.abc import Iterator

from click import style

from gatebot.calibration.advice import USUAL_ROUNDS, ChangeSize, FlakyCase, MetricAdvice
from gatebot.calibration.calibrate import CalibrationResult
from gatebot.calibration.noise_forecast import POWER, SmallestGain
from gatebot.model.config import Config
from gatebot.model.confirmation import Confirm
from gatebot.model.metrics import Metric
from gatebot.model.suite import Suite
from gatebot.report.figures import format_number, format_pair
from gatebot.text import counted, printable

CAVEAT = f"Each gain is the smallest that is found about {POWER:.0%} of the time."
UNMEASURED_CAVEAT = (
    "A lower bound assumes that all cases gain alike. A real change helps some and hurts others, and needs more.\n"
    "To measure one, pass `--against` a commit that scores differently."
)
CLEAN_CASES = 3  # a rate of 3/n leaves n cases clean one time in twenty


def render_calibrations(config: Config, results: list[CalibrationResult]) -> str:
    """Return a section for each suite, and a caveat if any of them states a gain."""
    sections = ["\n".join(_describe_suite(config, result)) for result in results]
    gains = [advice.screening for result in results for advice in result.advice.values() if advice.screening]
    if any(gain.is_lower_bound for gain in gains):
        sections.append(f"{CAVEAT}\n{UNMEASURED_CAVEAT}")
    elif gains:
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
        for line in _describe_metric(config, suite, suite.metrics[name], advice, result.against):
            yield f"    {line}"
    for note in (*_describe_limits(result), *result.notes):
        yield f"  {printable(note)}"
    for step in _list_next_steps(suite, result):
        yield f"  → {step}"


def _describe_limits(result: CalibrationResult) -> Iterator[str]:
    """Yield what the suite cannot detect."""
    if result.uses_seed is False:
        yield (
            "The suite seems to ignore GATEBOT_SEED. If the system has a seed of its own, changing only that can pass "
            "as a gain: take it from GATEBOT_SEED, and calibrate again."
        )
    if result.cases > CLEAN_CASES:
        rate = format_number(100 * CLEAN_CASES / result.cases, 2)
        yield (
            f"{result.cases:,} clean cases bound a rare collapse only at about 3/n: "
            f"a change that fails on up to {rate}% of inputs can go unseen."
        )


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


def _describe_metric(
    config: Config, suite: Suite, metric: Metric, advice: MetricAdvice, against: str | None
) -> Iterator[str]:
    if metric.goal == "watch":
        yield "It is only watched. If it had to improve or hold:"
    if advice.past_change and against:
        size = _format_amount(metric, advice.past_change.size)
        sd = _format_amount(metric, advice.past_change.sd)
        yield f"A real change, against {against[:12]}: {size} in the mean, with an SD of {sd} between cases."
    if advice.screening:
        rounds = counted(advice.screening.rounds, "round")
        yield f"Smallest gain in {rounds}: {_describe_gain(metric, advice.screening)}."
        if not advice.screening.attainable and metric.goal == "improve":
            yield '→ The suite has no room for such a gain. Add harder cases, or set `goal = "hold"`.'
    yield _describe_margin(metric, advice)
    if advice.screening:
        yield from _describe_seed_effect(metric, advice)
    if advice.confirmation:
        yield from _describe_confirmation(config, suite, metric, advice.confirmation, advice.past_change)
    if advice.flakiest:
        cases = ", ".join(map(_describe_flaky_case, advice.flakiest))
        yield f"Flakiest of {counted(advice.varying, 'case')} that varied: {cases}"


def _describe_seed_effect(metric: Metric, advice: MetricAdvice) -> Iterator[str]:
    if not (advice.seed_sd and advice.min_gain):
        return
    yield f"GATEBOT_SEED alone moves the mean by an SD of {_format_amount(metric, advice.seed_sd)}."
    if (metric.min_gain or 0) < advice.min_gain:
        yield f"→ Set `min_gain = {_round_up(advice.min_gain):g}`, or a lucky seed can pass as a gain."


def _describe_confirmation(
    config: Config, suite: Suite, metric: Metric, smallest: SmallestGain, change: ChangeSize | None
) -> Iterator[str]:
    where = "Holdout" if suite.split or suite.holdout else "Fresh rounds"
    is_enough = change is not None and change.size >= smallest.gain
    if not smallest.attainable:
        size = "too small"
    elif change:
        size = f"{'big enough' if is_enough else 'too small'} for a gain the size of that change"
    elif smallest.is_lower_bound:
        size = "only a real change can show whether that is enough"
    else:
        size = "enough for the gain that follows"
    budget = (config.confirm or Confirm()).budget
    unused = "" if config.confirm else " It is unused until there is a [confirm] table."
    yield (
        f"{where} of {counted(smallest.cases, 'case')}: {size}. "
        f"Confirming at a budget of {budget:,} takes {_describe_gain(metric, smallest)}.{unused}"
    )
    if change and change.cases_to_confirm:
        yield f"→ About {change.cases_to_confirm:,} cases there would confirm such a gain."
    elif not smallest.attainable:
        yield '→ Add cases there, lower the budget, or set `goal = "hold"` under [confirm].'
    elif change and not is_enough:
        yield "→ Gather several such gains on one branch, and gate that once."


def _describe_gain(metric: Metric, smallest: SmallestGain) -> str:
    units = counted(smallest.clusters, "cluster") if smallest.clusters else counted(smallest.cases, "case")
    if smallest.wins is None:
        return f"more than {units} can show"
    parts = []
    if smallest.gain:
        parts.append(_format_amount(metric, smallest.gain))
    if smallest.wins > 1:
        parts.append(f"at least {smallest.wins:,} of {units} better")
    needed = ", with ".join(parts) or "a better mean"
    return f"{needed} (a lower bound)" if smallest.is_lower_bound else needed


def _format_amount(metric: Metric, amount: float) -> str:
    if metric.scale == "log":
        return f"{format_number(amount * 100, 2)}%"
    return format_number(amount, 2)


def _describe_margin(metric: Metric, advice: MetricAdvice) -> str:
    if not advice.noisy:
        return "Margin: noise needs none, so choose the loss that you would accept."
    visible = _round_up(advice.margin)
    confirming = _round_up(advice.confirmation_margin or advice.margin)
    needed = f"{visible:g} or more"
    if confirming > visible:
        needed += f", and {confirming:g} to hold in a confirmation"
    if metric.margin is None:
        return f"Margin: {needed}."
    current = f"{metric.margin:g}"
    if metric.margin < advice.margin:
        current += ", which will block some harmless changes"
    return f"Margin: {needed}. It is {current}."


def _describe_flaky_case(case: FlakyCase) -> str:
    low, high = format_pair(case.low, case.high)
    return f"{printable(case.id, 60)} ({low} to {high})"


def _round_up(value: float) -> float:
    """Round up to two digits, so that the figure can be copied into gatebot.toml."""
    step = 10.0 ** (math.floor(math.log10(value)) - 1)
    return math.ceil(value / step) * step
