"""Guess a file's format. The guess only words an error: it never decides how a file is read."""

import codecs
import re

from pydantic_core import from_json

from gatebot.model.suite import Format

HEAD_BYTES = 1 << 16
FIRST_BYTES: dict[Format, bytes] = {
    "inspect": rb"PK\x03\x04(?s:.{26})(_journal/|samples/|header\.json)",
    "junit": rb"(<[?!][^>]*>\s*)*<testsuite",
    "trec": rb"\S+[ \t]+Q0([ \t]+\S+){4}",
}
CSV_HEADER = rb'(?im)(^|[,;\t]) *"?id"? *([,;\t]|\r?$)'
TOP_LEVEL_KEYS: dict[str, Format] = {
    "id": "jsonl",
    "doc_hash": "lm-eval",
    "evalId": "promptfoo",
    "eval": "inspect",
    "testCases": "deepeval",
    "testRunData": "deepeval",
    "benchmarks": "pytest-benchmark",
    "submitted_ids": "swe-bench",
}


def guess_format(data: bytes) -> Format | None:
    """Return the format that the file looks like, if there is one."""
    data = data.removeprefix(codecs.BOM_UTF8).lstrip()
    head = data[:HEAD_BYTES]
    if head.startswith((b"{", b"[")):
        return _guess_json_format(data)
    for format, pattern in FIRST_BYTES.items():
        if re.match(pattern, head):
            return format
    return "csv" if re.search(CSV_HEADER, head) else None


def _guess_json_format(data: bytes) -> Format | None:
    try:
        value = from_json(data, allow_partial=True)  # which also stops after the first of many lines
    except ValueError:
        return None
    match value:
        case [{"task_id": _, "reward": _}, *_]:
            return "tau-bench"
        case {"results": [{"command": _}, *_]}:
            return "hyperfine"
        case {"results": {"results": _}}:
            return "promptfoo"
        case dict():
            for key, format in TOP_LEVEL_KEYS.items():
                if key in value:
                    return format
    return None
