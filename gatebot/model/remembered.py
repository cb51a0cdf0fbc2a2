"""The entries of the cache. Any that does not load is made again, so none needs a migration."""

from typing import Literal

from pydantic import AwareDatetime, Field

from gatebot.model.base import Digest, Model
from gatebot.model.results import Pass


class RememberedPass(Model):
    """What one tree scored on one suite's cases."""

    schema_: Literal["gatebot/remembered-pass/1"] = Field(default="gatebot/remembered-pass/1", alias="schema")
    created_at: AwareDatetime
    result: Pass | None  # None once two of its passes have differed
    seeds: list[int]  # of the first rounds that gave this result
    digest: Digest | None = None  # of the rest, so that damage is noticed


class BuiltDependencies(Model):
    """The record beside what `dependencies` left. It is written last, so without it the build is incomplete."""

    schema_: Literal["gatebot/dependencies/1"] = Field(default="gatebot/dependencies/1", alias="schema")
    fingerprint: str
    size: int


class RememberedHashes(Model):
    """The hashes of the files in one mount."""

    schema_: Literal["gatebot/file-hashes/1"] = Field(default="gatebot/file-hashes/1", alias="schema")
    hashes: dict[str, str]  # by a file's device, inode, size and times
    digest: Digest  # of the hashes, so that damage is noticed
