"""Which format a file looks like. This only words an error: it never decides how a file is read."""

import codecs
import re
from typing import Any

from pydantic_core import from_json

from gatebot.model.suite import Format

HEAD_BYTES = 1 << 16
OPENINGS: dict[Format, bytes] = {
    "inspect": rb"PK\x03\x04(?s:.{26})(_journal/|samples/|header\.json)",
    "junit": rb"(<[?!][^>]*>\s*)*<testsuite",
    "trec": rb"\S+[ \t]+Q0([ \t]+\S+){4}",
}
CSV_HEADER = rb'(?im)(^|[,;\t]) *"?id"? *([,;\t]|\r?$)'
KEYS: dict[str, Format] = {
    "id": "jsonl",
    "doc_hash": "lm-eval",
    "evalId": "promptfoo",
    "eval": "inspect",
    "testCases": "deepeval",
    "testRunData": "deepeval",
    "benchmarks": "pytest-benchmark",
    "submitted_ids": "swe-bench",
}


def likely_format(data: bytes) -> Format | None:
    data = data.removeprefix(codecs.BOM_UTF8).lstrip()
    head = data[:HEAD_BYTES]
    if head.startswith((b"{", b"[")):
        return _of_json(_first_value(data))
    found = (format for format, opening in OPENINGS.items() if re.match(opening, head))
    return next(found, "csv" if re.search(CSV_HEADER, head) else None)


def _first_value(data: bytes) -> Any:
    try:
        return from_json(data, allow_partial=True)  # which also stops after the first of many lines
    except ValueError:
        return None


def _of_json(value: Any) -> Format | None:
    match value:
        case [{"task_id": _, "reward": _}, *_]:
            return "tau-bench"
        case {"results": [{"command": _}, *_]}:
            return "hyperfine"
        case {"results": {"results": _}}:
            return "promptfoo"
        case dict():
            return next((format for key, format in KEYS.items() if key in value), None)
    return None
