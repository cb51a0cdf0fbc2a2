"""The settings and the result of confirming a gain, on cases or rounds that the candidate was not chosen on."""

from typing import Literal, Self

from pydantic import Field, field_validator, model_validator

from gatebot.model.base import Digest, Model, Reason
from gatebot.model.metrics import Claim
from gatebot.model.rule_version import CONFIRMATION_ROUNDS, CURRENT_RULE
from gatebot.model.values import WEB_SCHEMES, Rounds, Variable, clean_repository_path

Result = Literal["pass", "fail", "error"]
OUTSIDE = ("/", *WEB_SCHEMES)  # how a source starts that is not in the repository


class Confirm(Model):
    budget: int = Field(
        default=20, ge=1, le=10_000, description="How many confirmations may fail on one holdout."
    )
    rounds: Rounds = Field(
        default=CONFIRMATION_ROUNDS[CURRENT_RULE],
        description="The most rounds. A deterministic suite still has one.",
    )
    goal: Literal["improve", "hold"] = Field(
        default="improve", description="`hold`, for a holdout too small to show a gain."
    )
    claim: Claim | None = Field(default=None, description="In place of the target's own.")
    branch: str = Field(
        default="gatebot/ledger",
        pattern=r"^\w[\w-]*([./]\w[\w-]*)*$",
        description="The branch that holds the ledger.",
    )


class Sealed(Model):
    """A holdout that is encrypted into the repository, or lives outside it."""

    source: str = Field(
        description="The file that `gatebot split seal` wrote, or the absolute path or URL of a cases file."
    )
    key_env: Variable | None = Field(default=None, description="The variable with that sealed file's key.")
    digest: Digest | None = Field(
        default=None, description="The SHA-256 of that cases file, which needs one."
    )
    token_env: Variable | None = Field(default=None, description="The variable with the URL's bearer token.")

    @field_validator("source")
    @classmethod
    def _clean_source(cls, source: str) -> str:
        return source if source.startswith(OUTSIDE) else clean_repository_path(source)

    @model_validator(mode="after")
    def _check_kind(self) -> Self:
        if not self.source.startswith(OUTSIDE):
            if not self.key_env:
                raise ValueError(
                    "`source` must be an absolute path or a URL, or a file from `gatebot split seal` with "
                    "its `key_env`; for plain cases in the repository use `split`"
                )
            if self.digest or self.token_env:
                raise ValueError("a sealed file in the repository takes no `digest` and no `token_env`")
        elif self.key_env:
            raise ValueError("with `key_env`, `source` must be a path inside the repository, from its root")
        elif not self.digest:
            raise ValueError("a holdout at an absolute path or a URL needs its `digest`")
        return self


class HoldoutGain(Model):
    """A gain on the holdout, rounded to about half a standard error so that it tells little of any case."""

    delta: float = Field(description="Candidate minus base. On the log scale, the relative change.")
    low: float
    high: float


class Findings(Model):
    """What a confirmation gives out beside its outcome. A failure has no figures."""

    gains: dict[str, HoldoutGain | None] = Field(
        default={}, description="Each SUITE/METRIC whose gain showed again. Null if its suite has no holdout."
    )
    overfit: list[str] = Field(
        default=[], description="Each SUITE/METRIC that gained far more on the visible cases."
    )
    repeats: dict[str, int] = Field(
        default={}, description="By suite, the holdout's cases that repeat a visible input and were left out."
    )
    unusable: Reason | None = Field(
        default=None, description="Why the base alone could not run the holdout. The candidate never saw it."
    )


class Confirmation(Model):
    """confirmation.json. This is all that ever comes out of a confirmation."""

    schema_: Literal["gatebot/confirmation/1"] = Field(default="gatebot/confirmation/1", alias="schema")
    plan: Digest = Field(description="The plan that made the attempt.")
    attempt: int | None = Field(default=None, description="The number of its entry in the ledger.")
    left: int | None = Field(default=None, description="Confirmations left after it.")
    outcome: Result | None = Field(default=None, description="Null until it has run.")
    digest: Digest | None = Field(
        default=None, description="Of its results, salted so that it gives nothing away."
    )
    findings: Findings | None = Field(default=None, description="Null until it has run, and from 0.1.0.")
    refusal: Reason | None = Field(default=None, description="Why no attempt could be made.")
