"""Read the samples that lm-evaluation-harness writes under `--log_samples`, for one task or several."""

from collections import Counter
from collections.abc import Iterator
from typing import Any

from pydantic import BaseModel, ValidationError

from gatebot.errors import FileError
from gatebot.formats.rows import CaseTexts, Row
from gatebot.formats.tool_json import Id, explain_validation_error
from gatebot.jsonl import read_objects
from gatebot.text import printable


class LmEvalSample(BaseModel):
    doc_id: Id
    doc_hash: Id
    filter: str
    metrics: list[str]


def read(data: bytes, name: str, details: bool) -> Iterator[Row]:
    """Yield a row for each document.

    A document has a line for each filter. They grade one answer, so they are metrics and not more cases.
    """
    rows: dict[str, Row] = {}
    for line, fields in read_objects(data, name, "invalid-results"):
        try:
            sample = LmEvalSample.model_validate(fields)
        except ValidationError as error:
            raise explain_validation_error(error, f"{name}, line {line}") from error
        # Lines do not name their task. The hash tells tasks apart, and a changed document from its original.
        content = sample.doc_hash[:12]
        case = f"doc {sample.doc_id} {content}"
        if case not in rows:
            rows[case] = Row(case, line, full_id=content)
            if details:
                _add_details(rows[case], fields)
        _add_scores(rows[case], sample, fields, name, line)

    if rows and not any(row.scores for row in rows.values()):
        problem = (
            "has only the inputs to scores of a whole corpus, such as BLEU, and no score for each document"
        )
        raise FileError("missing-metric", name, problem, "Print lm-eval's figure in the metrics format.")
    # A document that has moved still pairs by its hash, unless another has the same.
    uses = Counter(row.full_id for row in rows.values())
    for row in rows.values():
        if uses[row.full_id] > 1:
            row.full_id = ""
        yield row


def _add_scores(row: Row, sample: LmEvalSample, fields: dict[str, Any], name: str, line: int) -> None:
    scores = dict(row.scores)
    for key in sample.metrics:
        value = fields.get(key)
        if isinstance(value, list | dict):  # input to a score of the whole corpus
            continue
        metric = key if sample.filter == "none" else f"{key},{sample.filter}"
        if metric in scores:
            raise FileError(
                "repeated-case",
                name,
                f"gives document {printable(sample.doc_id, 80)} a second {printable(metric, 80)}",
                "Keep one run in a file, and tasks that share their documents in separate files.",
                line,
            )
        scores[metric] = value
    row.scores = scores


def _add_details(row: Row, fields: dict[str, Any]) -> None:
    document = fields.get("doc")
    if isinstance(document, dict):
        row.metadata = document
    row.texts = CaseTexts(document, fields.get("target"), fields.get("filtered_resps"))
