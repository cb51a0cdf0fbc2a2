"""The model of a [replicas.NAME] table."""

from typing import Literal, Self

from pydantic import Field, field_validator, model_validator

from gatebot.model.base import Digest, Duration, Model
from gatebot.model.values import WEB_SCHEMES, Command, Route, Shell, Variable, clean_repository_path


class Replica(Model):
    snapshot: str = Field(
        description="A folder in the base, an absolute folder, or the URL of a tar archive."
    )
    digest: Digest | None = Field(
        default=None,
        description="What `gatebot replica id` prints. Required unless the snapshot is in the base.",
    )
    token_env: Variable | None = Field(default=None, description="The variable with the URL's bearer token.")
    start: Shell | None = Field(default=None, description="The shell command of the arm's service.")
    ready: Route | Command | None = Field(
        default=None,
        description="A path that answers 2xx, or a command that succeeds, once the service is ready. "
        "By default it is ready when it listens.",
    )
    ready_timeout: Duration = Field(default="2m", description="How long the service may take to be ready.")
    writable: bool = Field(
        default=False, description="Whether the replica takes writes, which are thrown away."
    )
    reset: Literal["pass", "case"] = Field(default="pass", description="How often a fresh replica is made.")

    @field_validator("snapshot")
    @classmethod
    def _check_snapshot_location(cls, snapshot: str) -> str:
        if snapshot.startswith(("/", *WEB_SCHEMES)):
            return snapshot
        if "://" in snapshot or snapshot.startswith("~"):
            raise ValueError("it must be a folder in the base, an absolute folder, or an http(s) URL")
        return clean_repository_path(snapshot)

    @model_validator(mode="after")
    def _check_consistency(self) -> Self:
        if not self.digest and not self.in_base():
            raise ValueError(
                "a snapshot outside the base needs a `digest`, which `gatebot replica id DIR` prints"
            )
        if self.ready and not self.start:
            raise ValueError("`ready` needs `start`")
        if self.token_env and not self.snapshot.startswith(WEB_SCHEMES):
            raise ValueError("`token_env` is for a snapshot at a URL")
        return self

    def in_base(self) -> bool:
        """Return whether the snapshot is a folder of the base's tree."""
        return not self.snapshot.startswith(("/", *WEB_SCHEMES))
