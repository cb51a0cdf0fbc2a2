"""Read a TREC run, which ranks documents for each query."""

from collections import defaultdict
from collections.abc import Iterator
from typing import IO

from gatebot.errors import FileError
from gatebot.formats.qrels import parse_trec_lines
from gatebot.formats.rows import Row
from gatebot.text import printable

RUN_LAYOUT = "qid Q0 doc rank score tag"


def read(data: bytes | IO[bytes], name: str) -> Iterator[Row]:
    """Yield a row for each query, whose output is its documents in trec_eval's order."""
    scores_by_query: dict[str, dict[str, float]] = defaultdict(dict)
    first_lines: dict[str, int] = {}
    for line, query, document, score in parse_trec_lines(
        data, name, [RUN_LAYOUT], "score", "invalid-results"
    ):
        scores = scores_by_query[query]
        if document in scores:
            problem = f"ranks {printable(document, 80)} again for query {printable(query, 80)}"
            raise FileError("invalid-results", name, problem, line=line)
        scores[document] = score
        first_lines.setdefault(query, line)
    for query, scores in scores_by_query.items():
        yield Row(query, first_lines[query], fields={"output": _rank_documents(scores)})


def _rank_documents(scores: dict[str, float]) -> list[str]:
    """Return the documents by descending score, and ties by descending id. trec_eval ignores the rank column."""
    pairs = [(score, document) for document, score in scores.items()]
    return [document for _, document in sorted(pairs, reverse=True)]
