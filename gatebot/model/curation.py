"""Reviewed records, what is kept of them, a prospective panel, and what mining reads and writes."""

from datetime import UTC, datetime
from typing import Annotated, Any, Literal, Self

from pydantic import AwareDatetime, BeforeValidator, ConfigDict, Field, model_validator

from gatebot.model.base import Digest, Model, ObjectId
from gatebot.model.values import Shell

MAX_EPOCH_SECONDS = 1e10  # a larger number is in another unit


def _parse_time(value: Any) -> Any:
    """Convert an ISO 8601 text with a zone to a time in UTC. Other types are left for pydantic to check."""
    if not isinstance(value, str):
        return value
    try:
        time = datetime.fromisoformat(value)
        if time.tzinfo:
            return time.astimezone(UTC)
    except (ValueError, OverflowError):
        pass
    raise ValueError(f'{value[:60]!r} is not a time with its zone, such as "2025-03-01T09:30:00Z"')


def _parse_epoch_seconds(value: Any) -> Any:
    """Convert a number of seconds since 1970 to a time."""
    if type(value) not in (int, float):
        return value
    if not 0 <= value < MAX_EPOCH_SECONDS:
        raise ValueError("a number must be the seconds since 1970")
    return datetime.fromtimestamp(value, UTC)


def _convert_whole_float(value: Any) -> Any:
    """Convert 1.0 to 1, because a table exports a column that has gaps as floats."""
    return int(value) if type(value) is float and value.is_integer() else value


def _convert_int_to_text(value: Any) -> Any:
    return str(value) if type(value) is int else value


Time = Annotated[AwareDatetime, BeforeValidator(_parse_time)]
ShortText = Annotated[str, Field(min_length=1, max_length=2000), BeforeValidator(_convert_int_to_text)]


class Review(Model):
    source: ShortText = Field(description="Where the failure was found.")
    key: ShortText = Field(description="Names this one review within its source.")
    decision: Literal["accepted", "rejected"]
    judge: ShortText
    judged_at: Time
    rubric: ShortText | None = Field(default=None, description="What the judge went by, such as its version.")
    created_at: Time | None = Field(default=None, description="When it happened. By default, `judged_at`.")


class Record(Review):
    """One line of the file that `cases add` takes."""

    schema_: Literal["gatebot/record/1"] = Field(default="gatebot/record/1", alias="schema")
    input: Any
    judgment: dict[str, Any] = Field(default={}, description="The case's labels, such as `expected`.")

    @model_validator(mode="after")
    def _check_consistency(self) -> Self:
        if self.input is None:  # records that an export lost the input of would all become one case
            raise ValueError("`input` is null")
        if self.decision == "accepted" and not self.judgment:
            raise ValueError("an accepted record needs a `judgment`")
        if not self.judgment.keys().isdisjoint({"id", "input"}):
            raise ValueError("`judgment` holds labels, and neither `id` nor `input`")
        if self.created_at and self.created_at > self.judged_at:
            raise ValueError("`created_at` is later than `judged_at`")
        return self


class Provenance(Review):
    """One line of a provenance file: a record, with digests in place of its input and judgment."""

    schema_: Literal["gatebot/provenance/1"] = Field(default="gatebot/provenance/1", alias="schema")
    case: str = Field(description="The id of the case with this input.")
    digest: Digest | None = Field(description="Of the case as this record has it. Null for a rejection.")
    left_out: bool = Field(
        default=False, description="gatebot left the case out, so no sealed holdout has it."
    )


class Panel(Model):
    """What `cases freeze` records."""

    schema_: Literal["gatebot/panel/1"] = Field(default="gatebot/panel/1", alias="schema")
    suite: str
    size: int = Field(ge=1, description="The number of cases that was declared.")
    declared_at: AwareDatetime
    cut: AwareDatetime = Field(description="Only cases created later are admitted.")
    snapshot: Digest | None = Field(description="At the cut. Null for a suite without a replica.")
    frozen_at: AwareDatetime | None = None
    population: Digest | None = Field(default=None, description="Null until the panel is frozen.")


class StatedOrigin(Model):
    """The `provenance` that a task, or a case that `cases add` did not write, gives for itself."""

    model_config = ConfigDict(extra="allow")

    source: ShortText
    created_at: Time | None = None


class TaskEvidence(Model):
    model_config = ConfigDict(extra="allow")

    answers: list[ShortText] | None = Field(
        default=None, description="What the prompt and the fixture must not hold. Inferred by default."
    )


class Task(Model):
    """A task.json. Any other key is passed on to the arm."""

    model_config = ConfigDict(extra="allow")

    schema_: Literal["gatebot/task/1"] = Field(default="gatebot/task/1", alias="schema")
    prompt: str = Field(min_length=1)
    check_cmd: Shell
    treatment_cmd: Shell | None = Field(
        default=None,
        description="Succeeds if the work, or the arm's row, shows that the treatment reached the agent.",
    )
    needs_review: bool = Field(default=False, description="The gate refuses the task while this is true.")
    commits: dict[Literal["before", "after"], ObjectId] | None = None
    evidence: TaskEvidence | None = None
    provenance: StatedOrigin | None = None


class LoggedCommand(Model):
    """One line of the log that `cases mine --from-log` takes."""

    model_config = ConfigDict(extra="ignore")

    schema_: Literal["gatebot/command/1"] = Field(default="gatebot/command/1", alias="schema")
    time: Annotated[Time, BeforeValidator(_parse_epoch_seconds, json_schema_input_type=AwareDatetime | float)]
    cwd: str
    command: str
    exit_code: Annotated[int | None, BeforeValidator(_convert_whole_float)] = Field(
        default=None, description="Null or absent where it is not known."
    )
