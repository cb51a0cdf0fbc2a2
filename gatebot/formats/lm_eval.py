"""Read the samples that lm-evaluation-harness writes under `--log_samples`, for one task or several."""

from collections.abc import Iterator
from typing import Any

from pydantic import BaseModel, ValidationError

from gatebot.errors import FileError
from gatebot.formats.rows import Row
from gatebot.formats.tool_json import Id, explain_validation_error
from gatebot.jsonl import read_objects
from gatebot.text import printable


class LmEvalSample(BaseModel):
    doc_id: Id
    doc_hash: Id
    filter: str
    metrics: list[str]


def read(data: bytes, name: str) -> Iterator[Row]:
    """Yield a row for each document.

    A document has a line for each filter. They grade one answer, so they are metrics and not more cases.
    """
    first_lines: dict[str, int] = {}
    scores_by_case: dict[str, dict[str, Any]] = {}
    for line, fields in read_objects(data, name, "invalid-results"):
        try:
            sample = LmEvalSample.model_validate(fields)
        except ValidationError as error:
            raise explain_validation_error(error, f"{name}, line {line}") from error
        # Lines do not name their task. The hash tells tasks apart, and a changed document from its original.
        case = f"doc {sample.doc_id} {sample.doc_hash[:12]}"
        first_lines.setdefault(case, line)
        scores = scores_by_case.setdefault(case, {})
        for key in sample.metrics:
            metric = key if sample.filter == "none" else f"{key},{sample.filter}"
            if metric in scores:
                raise FileError(
                    "repeated-case",
                    name,
                    f"gives document {printable(sample.doc_id, 80)} a second {printable(metric, 80)}",
                    "Keep one run in a file, and tasks that share their documents in separate files.",
                    line,
                )
            value = fields.get(key)
            # A list is input to a score of the whole corpus, such as BLEU.
            if not isinstance(value, list):
                scores[metric] = value
    for case, scores in scores_by_case.items():
        yield Row(case, first_lines[case], scores)
