"""The model of an [[artifacts]] table, and what checking one finds."""

import re
from typing import Annotated, Self

from pydantic import AfterValidator, Field, model_validator

from gatebot.model.base import Model
from gatebot.model.values import RepositoryPath


def _check_pointer(text: str) -> str:
    if not text.startswith("/") or re.search("~(?![01])", text):
        raise ValueError(f'{text!r} must be a JSON pointer, such as "/meta/version"')
    return text


Pointer = Annotated[str, AfterValidator(_check_pointer)]


class ArtifactRule(Model):
    files: RepositoryPath = Field(description="The pattern of the JSON files to check.")
    schema_: RepositoryPath | None = Field(
        default=None, alias="schema", description="The JSON Schema that they must fit."
    )
    version: Pointer | None = Field(
        default=None, description="In place of `schema`: a JSON pointer to the field that picks one."
    )
    schemas: dict[str, RepositoryPath] = Field(default={}, description="The schema of each version.")
    valid_until: Pointer | None = Field(
        default=None, description="A JSON pointer to a time that a new or changed file must not be past."
    )
    required: bool = Field(default=False, description="Whether at least one file must match.")

    @model_validator(mode="after")
    def _require_one_way_to_pick_a_schema(self) -> Self:
        has_fixed_schema = self.schema_ and not self.version and not self.schemas
        has_schema_by_version = self.version and self.schemas and not self.schema_
        if not has_fixed_schema and not has_schema_by_version:
            raise ValueError("it needs either `schema`, or `version` and `schemas`")
        return self

    def schema_files(self) -> list[str]:
        """Return the path of every schema that the rule can pick."""
        return [self.schema_] if self.schema_ else list(self.schemas.values())


class ArtifactFinding(Model):
    file: str = Field(description="Bytes that are not UTF-8 are spelled as \\xNN.")
    pointer: str = Field(default="", description="A JSON pointer. Empty for the whole file.")
    message: str
    line: int | None = None


class ArtifactReport(Model):
    files: int = Field(description="How many files were checked.")
    total: int = Field(default=0, description="How many findings there are.")
    findings: list[ArtifactFinding] = Field(default=[], description="The first of them.")
    unmatched: list[str] = Field(default=[], description="The patterns that match no file.")
