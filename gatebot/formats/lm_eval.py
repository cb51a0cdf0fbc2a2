"""The samples that lm-evaluation-harness writes under `--log_samples`, for one task or several."""

from collections.abc import Iterator
from typing import Any

from pydantic import BaseModel, ValidationError

from gatebot.errors import GateError
from gatebot.formats.rows import Row
from gatebot.formats.shapes import Id, misshapen
from gatebot.jsonl import read_objects
from gatebot.text import printable


class Sample(BaseModel):
    doc_id: Id
    doc_hash: Id
    filter: str
    metrics: list[str]


def read(data: bytes, name: str) -> Iterator[Row]:
    """A document has a line for each filter. They grade one answer, so they are metrics and not more cases."""
    cases: dict[str, tuple[int, dict[str, Any]]] = {}
    for line, fields in read_objects(data, name, "invalid-results"):
        try:
            sample = Sample.model_validate(fields)
        except ValidationError as error:
            raise misshapen(error, f"{name}, line {line}:") from error
        # Lines do not name their task. The hash tells tasks apart, and a changed document from its original.
        _, scores = cases.setdefault(f"doc {sample.doc_id} {sample.doc_hash[:12]}", (line, {}))
        for key in sample.metrics:
            metric = key if sample.filter == "none" else f"{key},{sample.filter}"
            if metric in scores:
                raise GateError(
                    "repeated-case",
                    f"{name}, line {line}, gives document {printable(sample.doc_id, 80)} "
                    f"a second {printable(metric, 80)}.",
                    "Keep one run in a file, and tasks that share their documents in separate files.",
                )
            # A list is raw material for a score of the whole corpus, such as BLEU.
            if not isinstance(fields.get(key), list):
                scores[metric] = fields.get(key)
    return (Row(case, line, scores) for case, (line, scores) in cases.items())
