"""Works out what the base's noise means for a metric's settings, by the gate's own rule.

Passes of the base cannot show how a real change varies between cases, so each figure is a lower bound.
"""

from dataclasses import dataclass

from gatebot.calibration.noise_forecast import NoiseForecast, SmallestGain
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
class MetricAdvice:
    """The advice for one metric, as `--json` gives it. Under the log scale, gains and margins are fractions."""

    noisy: bool
    margin: float
    screening: SmallestGain | None  # for a metric to improve
    confirmation: SmallestGain | None  # likewise, unless it is confirmed by holding
    confirmation_margin: float | None  # for a metric that may have to hold there
    varying: int  # the number of cases whose score varied
    flakiest: list[FlakyCase]


def advise(
    config: Config, suite: Suite, metric: Metric, ids: list[str], scores: Scores, confirming: int | None
) -> MetricAdvice:
    """Return the margin that a metric needs, and the smallest gains that it can show.

    `scores` are indexed [pass, case]. `confirming` is the number of cases that would confirm a gain.
    """
    forecast = NoiseForecast(metric, scores)
    declared_deterministic = suite.rounds == 1 and suite.rule == "paired"
    # One paired round cannot allow for noise, so the figures are for the rounds that it should have.
    rounds = USUAL_ROUNDS if declared_deterministic and forecast.noisy else suite.rounds
    band = _compute_band(suite, scores, forecast.noisy)

    screening = None
    if metric.goal == "improve":
        alpha = suite.alpha / _count_metrics_to_improve(config)
        screening = forecast.compute_smallest_gain(len(ids), rounds, alpha, metric.claim, band)

    confirmation = None
    confirmation_margin = None
    if confirming and metric.goal != "watch":
        confirm = config.confirm or Confirm()
        confirm_rounds = 1 if declared_deterministic and not forecast.noisy else confirm.rounds
        confirmation_margin = forecast.compute_margin(confirming, confirm_rounds, suite.alpha)
        if metric.goal == confirm.goal == "improve":
            alpha = suite.alpha / confirm.budget
            claim = confirm.claim or metric.claim
            confirmation = forecast.compute_smallest_gain(confirming, confirm_rounds, alpha, claim)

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
    )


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
