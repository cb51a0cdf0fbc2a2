"""Guess what a file is. The guess only words an error: it never decides how a file is read."""

import codecs
import re
from typing import Any, NamedTuple

from pydantic_core import from_json

from gatebot.errors import FileError
from gatebot.model.suite import Format

HEAD_BYTES = 1 << 16
FIRST_BYTES: dict[Format, bytes] = {
    "inspect": rb"PK\x03\x04(?s:.{26})(_journal/|samples/|header\.json)",
    "junit": rb"(<[?!][^>]*>\s*)*<testsuite",
    "trec": rb"\S+[ \t]+Q0([ \t]+\S+){4}",
}
ANY_LINE: dict[Format, bytes] = {
    "go": rb"(?m)^Benchmark\S*+[ \t]++\d++[ \t]++[\d.]++ ns/op",
    "criterion": rb"time: ++\[[\d.]++ \S{1,4} |bench: ++[\d,.]++ ns/iter",
    "metrics": rb"(?m)^METRIC ++[^\s=]++=",
    "csv": rb'(?im)(^|[,;\t]) *"?id"? *([,;\t]|\r?$)',
}
TOP_LEVEL_KEYS: dict[str, Format] = {
    "id": "jsonl",
    "doc_hash": "lm-eval",
    "evalId": "promptfoo",
    "eval": "inspect",
    "testCases": "deepeval",
    "testRunData": "deepeval",
    "submitted_ids": "swe-bench",
}
ONE_OBJECT_A_LINE = "Write one object a line. `jq -c '.[]'` does that for a list."
NOT_READ = "docs/formats.md lists those that it does. Any other can be converted to JSON Lines."


class UnreadableKind(NamedTuple):
    """A kind of file that no reader takes."""

    description: str
    advice: str


def explain_wrong_file(data: bytes, name: str, format: Format) -> FileError | None:
    """Return the real cause of a reader's refusal, if that is the kind of file and not a flaw in it."""
    value = _parse_first_json(data)
    kind = _find_unreadable_kind(value)
    if kind:
        return FileError("wrong-format", name, f"is {kind.description}", kind.advice)
    likely = guess_format(data)
    if likely not in (None, format):
        advice = f'Give `compare` --format {likely}, or the suite format = "{likely}".'
        return FileError(
            "wrong-format", name, f"looks like the {likely} format, and was read as {format}", advice
        )
    if format in ("jsonl", "lm-eval") and _is_one_document(data, value):
        return FileError("wrong-format", name, "is one JSON document, not JSON Lines", ONE_OBJECT_A_LINE)
    return None


def guess_format(data: bytes) -> Format | None:
    """Return the format that the file looks like, if there is one."""
    value = _parse_first_json(data)
    if value is not None:
        return _guess_json_format(value)
    head = _strip_start(data)[:HEAD_BYTES]
    for format, pattern in FIRST_BYTES.items():
        if re.match(pattern, head):
            return format
    for format, pattern in ANY_LINE.items():
        if re.search(pattern, head):
            return format
    return None


def _strip_start(data: bytes) -> bytes:
    return data.removeprefix(codecs.BOM_UTF8).lstrip()


def _parse_first_json(data: bytes) -> Any:
    """Return the object or list that the file starts with, as far as it goes, or else None."""
    data = _strip_start(data)
    if not data.startswith((b"{", b"[")):
        return None
    try:
        return from_json(data, allow_partial=True)  # which also stops after the first of many lines
    except ValueError:
        return None


def _is_one_document(data: bytes, value: Any) -> bool:
    """Return whether the file is whole JSON, and not a single line with one object."""
    data = _strip_start(data).rstrip()
    if not value or (isinstance(value, dict) and b"\n" not in data):
        return False
    try:
        from_json(data)
    except ValueError:
        return False
    return True


def _guess_json_format(value: Any) -> Format | None:
    match value:
        case [{"task_id": _, "reward": _}, *_]:
            return "tau-bench"
        case [{"primaryMetric": _}, *_]:
            return "jmh"
        case {"results": [{"command": _}, *_]}:
            return "hyperfine"
        case {"results": {"results": _}}:
            return "promptfoo"
        case {"benchmarks": [{"fullname": _}, *_]} | {"benchmarks": _, "machine_info": _}:
            return "pytest-benchmark"
        case {"benchmarks": _, "context": _}:
            return "google-benchmark"
        case dict():
            for key, format in TOP_LEVEL_KEYS.items():
                if key in value:
                    return format
    return None


def _find_unreadable_kind(value: Any) -> UnreadableKind | None:
    match value:
        case {"results": dict(), "n-samples": _} | {"results": dict(), "n-shot": _}:
            return UnreadableKind(
                "lm-eval's summary", "Give its samples_*.jsonl, which --log_samples writes."
            )
        case {"doc_id": _, "filtered_resps": _} if not {"doc_hash", "filter", "metrics"} <= value.keys():
            return UnreadableKind(
                "from an older lm-eval, whose samples do not name their metrics", "Upgrade it."
            )
        case {"results": {"results": [{"success": _} as first, *_]}} if "testCase" not in first:
            return UnreadableKind(
                "from an older promptfoo, whose results do not name their tests", "Upgrade it."
            )
        case {"resolved_instances": _, "schema_version": 1} | {"no_generation": _, "resolved": _}:
            return UnreadableKind("an older SWE-bench report, or a leaderboard's", "Run the present harness.")
        case {"Action": _, "Package": _} | {"Action": _, "ImportPath": _}:
            return UnreadableKind("the output of `go test -json`", "Leave out -json, and use the go format.")
        case {"numTotalTests": _} | {"stats": {"passes": _}, "tests": _}:
            return UnreadableKind("a test runner's own JSON", "Use its JUnit reporter, and the junit format.")
        case {"simulations": _, "tasks": _}:
            return UnreadableKind("from tau2-bench, which is no format that gatebot reads", NOT_READ)
        case {"benchmarks": _} if _guess_json_format(value) is None:
            return UnreadableKind("a list of benchmarks in no format that gatebot reads", NOT_READ)
    return None
