"""Works out what a calibration means for a metric's settings, by the gate's own rule."""

from collections.abc import Callable
from dataclasses import dataclass

from gatebot.calibration.noise_forecast import Measurements, NoiseForecast, SmallestGain
from gatebot.judge.advice import MAX_GROWTH
from gatebot.judge.interval import Scores
from gatebot.model.config import Config
from gatebot.model.confirmation import Confirm
from gatebot.model.metrics import Metric
from gatebot.model.suite import Suite

MAX_FLAKY_CASES = 5
USUAL_ROUNDS: int = Suite.model_fields["rounds"].default


@dataclass(frozen=True)
class FlakyCase:
    """A case whose score varied between passes, with its lowest and highest score."""

    id: str
    low: float
    high: float


@dataclass(frozen=True)
class ChangeSize:
    """What a real change did to a metric."""

    size: float  # of its mean difference, whichever way that went
    sd: float  # of the cases' differences
    cases_to_confirm: int | None  # a gain of that size, if the holdout is too small and a larger one would do


@dataclass(frozen=True)
class MetricAdvice:
    """The advice for one metric, as `--json` gives it. Under the log scale, gains and margins are fractions."""

    noisy: bool
    margin: float
    screening: SmallestGain | None  # for a metric to improve, or for a watched one if it had to
    confirmation: SmallestGain | None  # likewise, unless it is confirmed by holding
    confirmation_margin: float | None  # for a metric that may have to hold there
    varying: int  # the number of cases whose score varied
    flakiest: list[FlakyCase]
    seed_sd: float | None  # of the mean over GATEBOT_SEED, if that has an effect
    min_gain: float | None  # what a change of seed alone exceeds with the chance alpha
    past_change: ChangeSize | None


def advise(
    config: Config, suite: Suite, metric: Metric, measured: Measurements, confirming: int | None
) -> MetricAdvice:
    """Return the margin that a metric needs, and the smallest gains that it can show.

    `confirming` is the number of cases that would confirm a gain. A watched metric gets the advice for every goal.
    """
    ids = measured.ids
    scores = measured.scores
    forecast = NoiseForecast(metric, measured)
    declared_deterministic = suite.rounds == 1 and suite.rule == "paired"
    # One paired round cannot allow for noise, so the figures are for the rounds that it should have.
    rounds = USUAL_ROUNDS if declared_deterministic and forecast.noisy else suite.rounds
    band = _compute_band(suite, scores, forecast.noisy)

    screening = None
    if metric.goal != "hold":
        targets = _count_metrics_to_improve(config) + (metric.goal == "watch")
        claim = "panel" if metric.goal == "watch" and len(ids) == 1 else metric.claim
        screening = forecast.compute_smallest_gain(len(ids), rounds, suite.alpha / targets, claim, band)

    confirm = config.confirm or Confirm()
    confirm_rounds = 1 if declared_deterministic and not forecast.noisy else confirm.rounds

    def forecast_confirmation(cases: int) -> SmallestGain:
        claim = confirm.claim or metric.claim
        return forecast.compute_smallest_gain(cases, confirm_rounds, suite.alpha / confirm.budget, claim)

    confirmation = None
    confirmation_margin = None
    if confirming:
        confirmation_margin = forecast.compute_margin(confirming, confirm_rounds, suite.alpha)
        if screening and confirm.goal == "improve":
            confirmation = forecast_confirmation(confirming)

    past_change = None
    if measured.change is not None:
        size = forecast.convert_to_setting(abs(float(measured.change.mean())))
        sd = float(measured.change.mean(axis=0).std())
        needed = _count_cases_to_confirm(size, confirmation, forecast_confirmation) if confirmation else None
        past_change = ChangeSize(size, sd, needed)

    seed = forecast.measure_seed_effect(suite.alpha)
    varying = forecast.list_varying_cases()
    return MetricAdvice(
        noisy=forecast.noisy,
        margin=forecast.compute_margin(len(ids), rounds, suite.alpha, band),
        screening=screening,
        confirmation=confirmation,
        confirmation_margin=confirmation_margin,
        varying=len(varying),
        flakiest=[
            FlakyCase(ids[case], float(scores[:, case].min()), float(scores[:, case].max()))
            for case in varying[:MAX_FLAKY_CASES]
        ],
        seed_sd=seed.sd if seed else None,
        min_gain=seed.luck if seed else None,
        past_change=past_change,
    )


def _count_cases_to_confirm(
    gain: float, present: SmallestGain, forecast: Callable[[int], SmallestGain]
) -> int | None:
    """Return the least multiple of the present cases that would confirm a gain, unless they do or none would."""
    for multiple in range(1, MAX_GROWTH + 1):
        smallest = forecast(multiple * present.cases)
        if smallest.attainable and smallest.gain <= gain:
            return smallest.cases if multiple > 1 else None
    return None


def _compute_band(suite: Suite, scores: Scores, noisy: bool) -> float | None:
    """Return the band rule's threshold, which is twice the SD of the passes' means. Under another rule, None."""
    if suite.rule != "band":
        return None
    if not noisy:
        return 0.0
    return 2 * float(scores.mean(axis=1).std(ddof=1))


def _count_metrics_to_improve(config: Config) -> int:
    goals = [metric.goal for suite in config.suites.values() for metric in suite.metrics.values()]
    return goals.count("improve")
