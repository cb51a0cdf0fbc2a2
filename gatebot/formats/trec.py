"""A TREC run, ordered as trec_eval orders it."""

from collections import defaultdict
from collections.abc import Iterator

from gatebot.errors import GateError
from gatebot.formats.qrels import records
from gatebot.formats.rows import Row
from gatebot.text import printable


def read(data: bytes, name: str) -> Iterator[Row]:
    scores: dict[str, dict[str, float]] = defaultdict(dict)
    lines: dict[str, int] = {}
    for line, query, document, score in records(data, name, "qid Q0 doc rank score tag", "invalid-results"):
        if document in scores[query]:
            raise GateError(
                "invalid-results",
                f"{name}, line {line}, ranks {printable(document, 80)} again for query {printable(query, 80)}.",
            )
        scores[query][document] = score
        lines.setdefault(query, line)
    for query, found in scores.items():
        # The rank column is ignored, and ties go by descending id.
        ranking = sorted(((score, document) for document, score in found.items()), reverse=True)
        yield Row(query, lines[query], fields={"output": [document for _, document in ranking]})
