"""A calibration: how much one suite's means vary when nothing changes."""

import statistics
from typing import Annotated, Literal, Self

from pydantic import AwareDatetime, Field

from gatebot.model.base import Digest, Model, ObjectId

FEWEST_SAMPLES = 2
RECALIBRATE_ADVICE = "Run `gatebot calibrate` on the base, and commit what it writes."
Band = Annotated[list[float], Field(min_length=2, max_length=2)]


class Binding(Model):
    """What a calibration holds for. The system's code is no part of it: every merge changes that."""

    snapshot: Digest | None = Field(description="Null for a suite without a replica.")
    population: Digest | None = Field(description="Of the visible cases. Null if no pass named any.")
    split: str | None = Field(description="The split's fingerprint. Null for a suite without one.")
    configuration: Digest = Field(description="Of the keys of gatebot.toml that can change a score.")


class Noise(Model):
    """One metric over several passes. What was not measured is null, never zero."""

    n: int = Field(ge=0)
    samples: list[float] = Field(description="The mean over all visible cases, in each pass.")
    mean: float | None = None
    sd: float | None = Field(default=None, ge=0, description="The sample standard deviation.")
    band_95: Band | None = Field(
        default=None, description="mean ± 1.96 sd. It describes passes, and is no interval for the mean."
    )
    accept_delta: float | None = Field(default=None, ge=0, description="2 sd.")

    @classmethod
    def of(cls, samples: list[float]) -> Self:
        """Summarise the means of some passes. Too few of them have no spread."""
        if len(samples) < FEWEST_SAMPLES:
            return cls(n=len(samples), samples=samples, mean=samples[0] if samples else None)
        # `statistics` computes exactly, so equal samples have an sd of 0 and not of 1e-17.
        mean = statistics.mean(samples)
        sd = statistics.stdev(samples)
        band = [mean - 1.96 * sd, mean + 1.96 * sd]
        return cls(n=len(samples), samples=samples, mean=mean, sd=sd, band_95=band, accept_delta=2 * sd)


class Calibration(Model):
    schema_: Literal["gatebot/calibration/1"] = Field(default="gatebot/calibration/1", alias="schema")
    created_at: AwareDatetime
    commit: ObjectId = Field(description="The commit that was run.")
    suite: str
    binding: Binding
    acceptance_ready: bool = Field(description="Whether every pass was a real and complete one.")
    errors: list[str] = Field(description="Why it is not ready.")
    metrics: dict[str, Noise]
