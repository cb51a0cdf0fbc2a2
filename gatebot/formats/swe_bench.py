"""Read the report of SWE-bench's harness."""

from collections.abc import Iterator

from pydantic import BaseModel

from gatebot.formats.rows import Row
from gatebot.formats.tool_json import Id, parse_json


class SweBenchReport(BaseModel):
    submitted_ids: list[Id]  # the cases: `total_instances` counts the whole data set
    resolved_ids: set[Id]
    error_ids: list[Id]
    empty_patch_ids: list[Id]


def read(data: bytes, name: str) -> Iterator[Row]:
    """Yield a row for each submitted instance."""
    report = parse_json(SweBenchReport, data, name)
    errors = dict.fromkeys(report.error_ids, "the harness could not evaluate it")
    errors |= dict.fromkeys(report.empty_patch_ids, "the patch is empty")
    for case in report.submitted_ids:
        yield Row(case, scores={"resolved": case in report.resolved_ids}, error=errors.get(case))
