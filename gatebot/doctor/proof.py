"""Says what a pass would prove under a configuration."""

from collections.abc import Callable, Iterator

from gatebot.model.config import Config
from gatebot.model.metrics import Metric
from gatebot.model.suite import Suite
from gatebot.text import first_few


def list_proven(config: Config) -> Iterator[str]:
    """Yield what is true of every pull request that has to improve, is measured, and passes without a waiver."""
    yield "No protected file was changed or deleted without approval."
    yield from _describe_gain(config)
    yield from _describe_guards(config)
    if config.confirm:
        for name, suite in config.suites.items():
            if suite.gates():
                yield _describe_confirmation(name, suite, repeats_gain=config.confirm.goal == "improve")


def has_target(suite: Suite) -> bool:
    """Return whether a gain in the suite can earn a merge."""
    return any(metric.goal == "improve" for metric in suite.metrics.values())


def _list_labels(config: Config, is_wanted: Callable[[Metric], bool]) -> list[str]:
    suites = config.suites.items()
    return [
        f"{name}/{key}" for name, suite in suites for key, each in suite.metrics.items() if is_wanted(each)
    ]


def _describe_gain(config: Config) -> Iterator[str]:
    targets = _list_labels(config, lambda metric: metric.goal == "improve")
    is_sliced = bool(_list_labels(config, lambda metric: metric.goal == "improve" and bool(metric.each)))
    where = ", on the whole or in one slice of the cases" if is_sliced else ""
    if len(targets) == 1:
        yield f"{first_few(targets)} improved{where}."
    elif targets:
        yield f"One of {first_few(targets)} improved{where}. The others showed no clear harm."


def _describe_guards(config: Config) -> Iterator[str]:
    strict = _list_labels(config, lambda metric: metric.goal == "hold" and metric.inconclusive == "block")
    lenient = _list_labels(config, lambda metric: metric.goal == "hold" and metric.inconclusive == "pass")
    bounded = _list_labels(config, lambda metric: metric.min is not None or metric.max is not None)
    if strict:
        yield f"{first_few(strict)} lost no more than the margin."
    if lenient:
        yield f"{first_few(lenient)} showed no clear harm."
    if bounded:
        yield f"{first_few(bounded)} stayed within bounds."


def _describe_confirmation(name: str, suite: Suite, repeats_gain: bool) -> str:
    where = "on its holdout" if suite.has_holdout() else "in fresh rounds of the same cases"
    if repeats_gain and has_target(suite):
        return f"A gain in {name} showed again {where}."
    return f"{name} showed no clear harm {where}."
