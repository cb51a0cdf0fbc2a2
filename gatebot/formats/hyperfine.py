"""Read the file of `hyperfine --export-json FILE`. Its runs follow one another closely, so they are one round."""

import re
from collections.abc import Iterator
from typing import Any

from pydantic import BaseModel, Field

from gatebot.formats.namesakes import tell_namesakes_apart
from gatebot.formats.rows import Row
from gatebot.formats.tool_json import Id, parse_json

ABSOLUTE_FOLDER = re.compile(r"""(?<![^\s='"])/[^\s'"]*/""")


class HyperfineResult(BaseModel):
    command: Id
    mean: float = Field(ge=0, allow_inf_nan=False)
    exit_codes: list[int | None] = []  # None: ended by a signal
    parameters: dict[str, Any] = {}

    def describe_failures(self) -> str | None:
        """Return in how many runs the command failed, or None if it never did."""
        failures = sum(code != 0 for code in self.exit_codes)
        if not failures:
            return None
        return f"the command failed in {failures:,} of {len(self.exit_codes):,} runs"


class HyperfineExport(BaseModel):
    results: list[HyperfineResult]


def read(data: bytes, name: str) -> Iterator[Row]:
    """Yield each command's mean time."""
    results = parse_json(HyperfineExport, data, name).results
    yield from tell_namesakes_apart([_build_row(result) for result in results])


def _build_row(result: HyperfineResult) -> Row:
    # A scan's commands may all have one name.
    parameters = [
        f"{key}={value}" for key, value in result.parameters.items() if str(value) not in result.command
    ]
    return Row(
        # Each arm has its own checkout, so folders name a case only where nothing else tells two apart.
        ABSOLUTE_FOLDER.sub("…/", result.command),
        full_id=" ".join([result.command, *parameters]),
        scores={"seconds": result.mean},
        metadata=result.parameters,
        error=result.describe_failures(),
    )
