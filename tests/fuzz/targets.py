"""The readers under fuzzing. Each takes a header line and a body, and may raise nothing but GateError."""

import contextlib
import json
import tempfile
from pathlib import Path

from gatebot.compare import compare_files
from gatebot.errors import GateError
from gatebot.files import decode
from gatebot.formats import READERS
from gatebot.json_schema.bundle import SchemaBundle
from gatebot.json_schema.checker import ArtifactChecker
from gatebot.json_schema.document import UnreadableJsonError, parse_strict_json
from gatebot.json_schema.gatebot_documents import check_gatebot_document, is_gatebot_document
from gatebot.json_schema.schema import Schema
from gatebot.model.base import Reason
from gatebot.model.verdict import Verdict
from gatebot.protect.matcher import PathMatcher
from gatebot.protect.patterns import glob_matches, parse_pattern_list
from gatebot.release.verification import parse_unverified_statement
from gatebot.report import markdown, terminal
from tests.fuzz.gateway_requests import requests


def patterns(path, body):
    """The body is a list of patterns. Whatever one matches as a plain glob is protected."""
    listed = list(parse_pattern_list(decode(body, "list"), "list"))
    rule = PathMatcher(listed, budget=1e8).find_rule(path)
    if not {"", ".", ".."} & set(path.split("/")):
        assert rule or not any(glob_matches(pattern.rule, path) for pattern in listed)


def results(format, body):
    """The body is a tool's results. They are never a gain over themselves."""
    if format not in READERS:
        return
    with tempfile.TemporaryDirectory() as folder:
        file, qrels = Path(folder, "results"), Path(folder, "qrels")
        judgments, _, rest = body.partition(b"\n\n") if format == "trec" else (b"", b"", body)
        file.write_bytes(rest)
        qrels.write_bytes(judgments)
        verdict = compare_files(
            file, file, format, [], {"goal": "improve", "margin": 0}, 0.05, 0.05, qrels if judgments else None
        )
    assert verdict.status != "pass"
    show(verdict)


def artifacts(kind, body):
    """The body is one of gatebot's own documents or, under "schema", a list of a schema and a document."""
    tally = ArtifactChecker()
    if kind == "schema":
        with contextlib.suppress(UnreadableJsonError):
            match parse_strict_json(body):
                case [schema, document]:
                    bundle = SchemaBundle("schema.json", {"schema.json": json.dumps(schema).encode()}.get)
                    tally.check("file", json.dumps(document).encode(), Schema(bundle).find_problems)
    else:
        tally.check(
            "file", body, lambda value: check_gatebot_document(value) if is_gatebot_document(value) else []
        )
    if reasons := tally.reasons():
        show(Verdict(status="blocked", reasons=reasons, artifacts=tally.report()))
    if kind == "release":
        parse_unverified_statement(body).to_json()


def show(verdict):
    for text in (verdict.to_json(), markdown.render(verdict), terminal.render(verdict)):
        text.encode()
    assert "##[" not in terminal.render(verdict)


TARGETS = {target.__name__: target for target in (patterns, results, requests, artifacts)}


def attempt(name, data):
    """The code of the refusal, if there is one."""
    header, _, body = data.partition(b"\n")
    try:
        TARGETS[name](header.decode(errors="surrogateescape"), body)
    except GateError as error:
        show(Verdict.stopped(Reason.of(error)))
        return error.code
    return None
