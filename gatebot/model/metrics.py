"""What a suite asks of one metric."""

from collections.abc import Mapping
from typing import Any, Literal, Self

from pydantic import Field, model_validator

from gatebot.model.base import Model
from gatebot.model.catalog import SAME, SILENT_FAILURES, find_grader_spec, find_traits

Goal = Literal["improve", "hold", "watch"]
Better = Literal["higher", "lower"]
Claim = Literal["general", "panel"]
Scale = Literal["linear", "log"]
Summary = Literal["p50", "p95"]

LATENCY = "latency_ms"
RESTART_IDENTITY = "restart_identity"
MODEL_CALLS = "model_calls"
MODEL_TOKENS = "model_tokens"
MODEL_USAGE = (MODEL_CALLS, MODEL_TOKENS)
PEAK_MB = "peak_mb"
INSTRUCTIONS = "instructions"
USAGE = ("wall_seconds", "cpu_seconds", PEAK_MB, INSTRUCTIONS)  # what gatebot can measure of a `run` command
TIMINGS = (LATENCY, "seconds", *USAGE)  # what no two passes have quite the same


def is_log_likelihood(name: str, format: str | None) -> bool:
    """Say whether the metric is lm-eval's `perplexity`, for which its samples hold log-likelihoods."""
    return format == "lm-eval" and name.partition(",")[0] == "perplexity"


def add_built_in_keys(name: str, suite: Mapping[str, Any], stated: Mapping[str, Any]) -> dict[str, Any]:
    """Return a metric's stated keys, over what gatebot knows of it given the suite's other keys."""
    known = dict(_find_built_in(name, suite))
    direction = known.get("better", "higher")
    is_reversed = stated.get("better", direction) != direction
    if is_reversed or stated.get("scale") == "log":
        known.pop("worst", None)  # it would be the best score, or have no logarithm
    if suite.get("format") == "metrics" and suite.get("rule") != "band":
        known["claim"] = "panel"  # it has one case, so nothing can be said of others
    if name == SAME and find_traits(suite.get("grader"), name) and stated.get("goal") != "watch":
        # With no margin, one wrong answer blocks, however rare and whatever the noise.
        known |= {} if stated.get("margin") else {"margin": 0.0, "min": 1.0}
    if name == SILENT_FAILURES and suite.get("restart") == "crash" and stated.get("goal") != "watch":
        # Likewise one lost write, even if the base loses more.
        known |= {} if stated.get("margin") else {"margin": 0.0, "max": 0.0}
    return {**known, **stated}


def _find_built_in(name: str, suite: Mapping[str, Any]) -> dict[str, Any]:
    if _is_known_cost(name, suite):
        return {"better": "lower"}
    if name == RESTART_IDENTITY:
        return {"worst": 0.0}
    if suite.get("format") == "go":
        return {} if name.endswith("/s") else {"better": "lower"}  # a rate, or else a cost such as B/op
    if is_log_likelihood(name, suite.get("format")):
        return {}  # zero is its best score, and it has no worst
    traits = find_traits(suite.get("grader"), name)
    if traits:
        return traits
    is_a_tools_score = suite.get("format", "jsonl") not in ("jsonl", "csv", "metrics")
    return {"worst": 0.0} if is_a_tools_score else {}


def _is_known_cost(name: str, suite: Mapping[str, Any]) -> bool:
    """Say whether the configuration alone shows that the metric is a cost."""
    if name in USAGE:
        # Elsewhere it may be the suite's own score, as for following instructions. Only a pass tells.
        is_always_measured = not find_grader_spec(suite.get("grader")).allows_other_metrics
        return is_always_measured or suite.get("format") == "metrics"
    return name in TIMINGS or (name in MODEL_USAGE and bool(suite.get("gateways")))


class Metric(Model):
    goal: Goal = Field(description="Whether it must improve, must hold, or is only shown.")
    margin: float | None = Field(
        default=None, ge=0, description="The loss tolerated when it must hold. Required unless it is watched."
    )
    min_gain: float | None = Field(
        default=None, ge=0, description="The gain that the interval must lie above, in the unit of `margin`."
    )
    each: str | None = Field(
        default=None,
        min_length=1,
        description="A field of the cases. Each of its values is judged too; `id` is each case.",
    )
    summary: Summary | None = Field(
        default=None, description="Judge this percentile of each pass's cases, in place of their mean."
    )
    better: Better = Field(
        default="higher", description="The good direction. Built-in metrics know theirs, and their `worst`."
    )
    claim: Claim | None = Field(
        default=None,
        description="`panel`: real on these cases (the default to hold). `general`: also on similar ones.",
    )
    scale: Scale = Field(
        default="linear", description="`log` compares ratios; `margin` and `min_gain` are then fractions."
    )
    inconclusive: Literal["block", "pass"] = Field(
        default="block", description="With `pass`, a metric that must hold blocks only on evidence of harm."
    )
    worst: float | None = Field(default=None, description="The score of a case that errored or is missing.")
    min: float | None = Field(default=None, description="The lowest mean that the candidate may have.")
    max: float | None = Field(default=None, description="The highest mean that the candidate may have.")
    ratchet: bool = Field(
        default=False,
        description="Hold the margin against the [anchor](loop.md#the-ratchet) too, so that losses add up.",
    )

    def as_measured_cost(self) -> Self:
        """Return its settings once gatebot has measured it. A `worst` of zero would be the best of costs."""
        return self.replace(better="lower", worst=self.worst or None)

    def decides(self) -> bool:
        """Say whether it can stand in the way of a merge."""
        return self.goal != "watch" or self.min is not None or self.max is not None

    @model_validator(mode="after")
    def _require_consistent(self) -> Self:
        if self.margin is None and self.goal != "watch":
            raise ValueError("it needs a `margin`: the loss to tolerate when this metric must hold")
        if self.ratchet and self.goal == "watch":
            raise ValueError("`ratchet` needs a metric that must improve or hold")
        if self.summary and (self.each or self.claim == "general"):
            raise ValueError(
                "`summary` is one figure for these cases, so it has no `each` and no general claim"
            )
        if self.min is not None and self.max is not None and self.min > self.max:
            raise ValueError("`min` is above `max`")
        if self.scale == "log" and self.better == "higher" and (self.margin or 0) >= 1:
            raise ValueError(
                "on the log scale `margin` is a fraction below 1, such as 0.05 for 5%. "
                'Only with `better = "lower"` may it be more'
            )
        if self.scale == "log" and self.better == "lower" and (self.min_gain or 0) >= 1:
            raise ValueError("on the log scale `min_gain` is a fraction below 1, such as 0.05 for 5%")
        if self.scale == "log" and self.worst is not None and self.worst <= 0:
            raise ValueError("on the log scale `worst` must be above zero")
        return self
