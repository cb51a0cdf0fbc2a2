"""Read the report of SWE-bench's harness."""

from collections.abc import Iterator

from pydantic import BaseModel

from gatebot.formats.rows import Row
from gatebot.formats.tool_json import Id, parse_json


class SweBenchReport(BaseModel):
    submitted_ids: list[Id]  # every prediction, even one that the harness was not asked to run
    completed_ids: set[Id] | None = None
    resolved_ids: set[Id]
    error_ids: list[Id]
    empty_patch_ids: list[Id]
    infra_failure_ids: list[Id] = []  # also listed as unresolved, or as errors


def read(data: bytes, name: str) -> Iterator[Row]:
    """Yield a row for each instance that the harness took up."""
    report = parse_json(SweBenchReport, data, name)
    errors = dict.fromkeys(report.error_ids, "the harness could not evaluate it")
    errors |= dict.fromkeys(report.infra_failure_ids, "its test environment failed")
    errors |= dict.fromkeys(report.empty_patch_ids, "the patch is empty")
    for case in report.submitted_ids:
        if report.completed_ids is None or case in report.completed_ids or case in errors:
            yield Row(
                case,
                scores={"resolved": case in report.resolved_ids},
                metadata={"repo": case.rpartition("-")[0].replace("__", "/")},
                error=errors.get(case),
            )
