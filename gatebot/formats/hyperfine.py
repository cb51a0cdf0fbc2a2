"""Read the file of `hyperfine --export-json FILE`. Its runs follow one another closely, so they are one round."""

import re
from collections import Counter
from collections.abc import Iterator

from pydantic import BaseModel, Field

from gatebot.formats.rows import Row
from gatebot.formats.tool_json import Id, parse_json

ABSOLUTE_FOLDER = re.compile(r"""(?<![^\s='"])/[^\s'"]*/""")


class HyperfineResult(BaseModel):
    command: Id
    mean: float = Field(ge=0, allow_inf_nan=False)
    exit_codes: list[int | None] = []  # None: ended by a signal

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
    # Each arm has its own checkout, so folders name a case only where nothing else tells two apart.
    short_commands = [ABSOLUTE_FOLDER.sub("…/", result.command) for result in results]
    uses = Counter(short_commands)
    for short_command, result in zip(short_commands, results, strict=True):
        case = short_command if uses[short_command] == 1 else result.command
        yield Row(case, scores={"seconds": result.mean}, error=result.describe_failures())
