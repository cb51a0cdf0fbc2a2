"""The file of `hyperfine --export-json FILE`. Its runs follow one another closely, so they are one round."""

import re
from collections import Counter
from collections.abc import Iterator

from pydantic import BaseModel, Field

from gatebot.formats.rows import Row
from gatebot.formats.shapes import Id, parse

FOLDERS = re.compile(r"""(?<![^\s='"])/[^\s'"]*/""")  # of an absolute path


class Result(BaseModel):
    command: Id
    mean: float = Field(ge=0, allow_inf_nan=False)
    exit_codes: list[int | None] = []  # None: ended by a signal


class Export(BaseModel):
    results: list[Result]


def read(data: bytes, name: str) -> Iterator[Row]:
    results = parse(Export, data, name).results
    # Each arm has its own checkout, so folders name a case only where nothing else tells two apart.
    short = [FOLDERS.sub("…/", result.command) for result in results]
    uses = Counter(short)
    for case, result in zip(short, results, strict=True):
        failed = sum(code != 0 for code in result.exit_codes)
        yield Row(
            case if uses[case] == 1 else result.command,
            scores={"seconds": result.mean},
            error=f"the command failed in {failed:,} of {len(result.exit_codes):,} runs" if failed else None,
        )
