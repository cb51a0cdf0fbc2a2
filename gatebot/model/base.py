"""What all documents share: strictness, digests, durations and reasons."""

import hashlib
import re
from collections.abc import Iterable
from typing import Annotated, Any, Literal, Self

import rfc8785
from pydantic import AfterValidator, BaseModel, ConfigDict, Field, GetPydanticSchema

from gatebot.codes import Code
from gatebot.errors import Blocked, GateError
from gatebot.text import storable

Status = Literal["pass", "blocked", "error"]
Arm = Literal["base", "candidate"]
ARMS: tuple[Arm, Arm] = ("base", "candidate")
EXIT_CODES: dict[Status, int] = {"pass": 0, "blocked": 1, "error": 2}

Digest = Annotated[str, Field(pattern=r"^sha256:[0-9a-f]{64}$")]
# Any text when it is read: a later version may have written a code that this one lacks.
StoredCode = Annotated[Code, GetPydanticSchema(lambda _, handler: handler(str))]
ObjectId = Annotated[str, Field(pattern=r"^[0-9a-f]{40}([0-9a-f]{24})?$")]


# A model's name, docstring and field descriptions appear in schemas/. Notes for maintainers go in comments.
class Model(BaseModel):
    model_config = ConfigDict(
        extra="forbid",
        frozen=True,
        strict=True,
        allow_inf_nan=False,
        serialize_by_alias=True,
        defer_build=True,  # a command pays only for the models that it uses
    )

    def replace(self, **changes: Any) -> Self:
        """Return a copy with some fields changed. The new values are not validated."""
        return self.model_copy(update=changes)

    def to_json(self) -> str:
        """Return the document as it is stored."""
        return self.model_dump_json(indent=2) + "\n"


class Reason(Model):
    """Why something did not pass."""

    code: StoredCode = Field(description="Stable; docs/reasons.md has an entry for each.")
    message: str
    advice: str = Field(default="", description="What to do next.")
    status: Literal["blocked", "error"] = "blocked"

    @classmethod
    def of(cls, error: GateError) -> Self:
        """Return an error as a reason, which can be stored."""
        return cls(
            code=error.code,
            message=storable(error.message),
            advice=storable(error.advice),
            status="blocked" if isinstance(error, Blocked) else "error",
        )


def compute_status(reasons: Iterable[Reason]) -> Status:
    """Return the status that the reasons add up to: an error outranks a block, and no reason is a pass."""
    statuses = {reason.status for reason in reasons}
    if "error" in statuses:
        return "error"
    return "blocked" if statuses else "pass"


def digest_bytes(data: bytes) -> str:
    """Return the SHA-256 of `data`, written as a Digest."""
    return f"sha256:{hashlib.sha256(data).hexdigest()}"


def digest_json(value: Any) -> str:
    """Return the digest of a value's canonical JSON (RFC 8785), whatever its key order and spacing."""
    return digest_bytes(rfc8785.dumps(value))


SECONDS_IN_UNIT = {"ms": 0.001, "s": 1, "m": 60, "h": 3600, "d": 86400, "w": 604800}
MAX_DURATION_SECONDS = 3650 * SECONDS_IN_UNIT["d"]
_NUMBER_AND_UNIT = r"(\d+(?:\.\d+)?)\s*(ms|s|m|h|d|w)\s*"


def parse_duration(duration: str) -> float:
    """Return the seconds in a duration such as "90s" or "1h30m". Raise ValueError if it is not one."""
    text = duration.strip()
    if not re.fullmatch(f"(?:{_NUMBER_AND_UNIT})+", text):
        raise ValueError(f'{duration!r} is not a duration such as "90s", "30m", "12h" or "7d"')
    total = sum(float(number) * SECONDS_IN_UNIT[unit] for number, unit in re.findall(_NUMBER_AND_UNIT, text))
    if not 0 < total <= MAX_DURATION_SECONDS:
        raise ValueError(f"{duration!r} must be longer than zero and at most ten years")
    return total


def _check_duration(duration: str) -> str:
    parse_duration(duration)
    return duration


Duration = Annotated[str, AfterValidator(_check_duration)]
