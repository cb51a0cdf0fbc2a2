"""What all documents share: strictness, digests, durations and reasons."""

import hashlib
import re
from collections.abc import Iterable
from typing import Annotated, Any, Literal, Self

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
        return self.model_copy(update=changes)

    def to_json(self) -> str:
        return self.model_dump_json(indent=2) + "\n"


class Reason(Model):
    """Why something did not pass."""

    code: StoredCode = Field(description="Stable; docs/reasons.md has an entry for each.")
    message: str
    advice: str = Field(default="", description="What to do next.")
    status: Literal["blocked", "error"] = "blocked"

    @classmethod
    def of(cls, error: GateError) -> Self:
        return cls(
            code=error.code,
            message=storable(error.message),
            advice=storable(error.advice),
            status="blocked" if isinstance(error, Blocked) else "error",
        )


def status_of(reasons: Iterable[Reason]) -> Status:
    found = {reason.status for reason in reasons}
    return "error" if "error" in found else "blocked" if found else "pass"


def digest_bytes(data: bytes) -> str:
    return f"sha256:{hashlib.sha256(data).hexdigest()}"


def digest_json(value: Any) -> str:
    """The digest of a value's canonical JSON (RFC 8785), whatever its key order and spacing."""
    import rfc8785

    return digest_bytes(rfc8785.dumps(value))


UNITS = {"ms": 0.001, "s": 1, "m": 60, "h": 3600, "d": 86400, "w": 604800}
LONGEST = 3650 * UNITS["d"]
_SPAN = r"(\d+(?:\.\d+)?)\s*(ms|s|m|h|d|w)\s*"


def seconds(duration: str) -> float:
    """The length of a duration such as "90s" or "1h30m"."""
    text = duration.strip()
    if not re.fullmatch(f"(?:{_SPAN})+", text):
        raise ValueError(f'{duration!r} is not a duration such as "90s", "30m", "12h" or "7d"')
    total = sum(float(number) * UNITS[unit] for number, unit in re.findall(_SPAN, text))
    if not 0 < total <= LONGEST:
        raise ValueError(f"{duration!r} must be longer than zero and at most ten years")
    return total


def _checked_duration(duration: str) -> str:
    seconds(duration)
    return duration


Duration = Annotated[str, AfterValidator(_checked_duration)]
