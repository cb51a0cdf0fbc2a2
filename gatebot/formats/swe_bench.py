"""The report of SWE-bench's harness."""

from collections.abc import Iterator

from pydantic import BaseModel

from gatebot.formats.rows import Row
from gatebot.formats.shapes import Id, parse


class Report(BaseModel):
    submitted_ids: list[Id]  # the cases: `total_instances` counts the whole data set
    resolved_ids: set[Id]
    error_ids: list[Id]
    empty_patch_ids: list[Id]


def read(data: bytes, name: str) -> Iterator[Row]:
    report = parse(Report, data, name)
    errors = dict.fromkeys(report.error_ids, "the harness could not evaluate it")
    errors |= dict.fromkeys(report.empty_patch_ids, "the patch is empty")
    for case in report.submitted_ids:
        yield Row(case, scores={"resolved": case in report.resolved_ids}, error=errors.get(case))
