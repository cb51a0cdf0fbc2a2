"""The canary's report: the default branch against its calibrations."""

from typing import Literal

from pydantic import AwareDatetime, Field

from gatebot.model.base import Model, ObjectId, Reason, Status
from gatebot.model.calibration import Binding, Noise
from gatebot.model.metrics import Better, Goal


class CanaryMetric(Model):
    metric: str
    goal: Goal
    better: Better
    measured: Noise
    calibrated: Noise
    regressed: bool = Field(description="The mean is worse than the band's bad end.")
    unstable: bool = Field(description="The passes vary more than the calibration can explain.")


class CanarySuite(Model):
    suite: str
    status: Status | Literal["absent"] = Field(description="`absent`: it is optional, and could not run.")
    reasons: list[Reason] = Field(default=[], description="Why it did not pass, or is absent.")
    binding: Binding | None = None
    sandboxed: bool | None = Field(default=None, description="Null if its passes did not all run.")
    metrics: list[CanaryMetric] = []
    outdated: int | None = Field(default=None, description="Cases whose quote is gone. Null if not checked.")


class CanaryReport(Model):
    schema_: Literal["gatebot/canary/1"] = Field(default="gatebot/canary/1", alias="schema")
    status: Status
    reasons: list[Reason]
    created_at: AwareDatetime
    file: str = Field(description="The name that this report was written under.")
    ref: str
    commit: ObjectId | None = Field(description="Null if `ref` names none.")
    suites: list[CanarySuite]
