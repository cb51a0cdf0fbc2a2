"""The readers under fuzzing. Each takes a header line and a body, and may raise nothing but GateError."""

import contextlib
import json
import tempfile
from pathlib import Path

from gatebot.compare import compare
from gatebot.errors import GateError
from gatebot.files import decode
from gatebot.formats import READERS
from gatebot.json_schema.document import Unreadable, parse
from gatebot.json_schema.own import is_own, own_flaws
from gatebot.json_schema.references import Bundle
from gatebot.json_schema.schema import Schema
from gatebot.json_schema.tally import Tally
from gatebot.model.base import Reason
from gatebot.model.verdict import Verdict
from gatebot.protect.matcher import Matcher
from gatebot.protect.patterns import glob_matches, parse_list
from gatebot.release.verification import claimed_statement
from gatebot.report import markdown, terminal


def patterns(path, body):
    """The body is a list of patterns. Whatever one matches as a plain glob is protected."""
    listed = list(parse_list(decode(body, "list"), "list"))
    rule = Matcher(listed, budget=1e8).rule(path)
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
        verdict = compare(
            file, file, format, [], {"goal": "improve", "margin": 0}, 0.05, 0.05, qrels if judgments else None
        )
    assert verdict.status != "pass"
    show(verdict)


def artifacts(kind, body):
    """The body is one of gatebot's own documents or, under "schema", a list of a schema and a document."""
    tally = Tally()
    if kind == "schema":
        with contextlib.suppress(Unreadable):
            match parse(body):
                case [schema, document]:
                    bundle = Bundle("schema.json", {"schema.json": json.dumps(schema).encode()}.get)
                    tally.check("file", json.dumps(document).encode(), Schema(bundle).flaws)
    else:
        tally.check("file", body, lambda value: own_flaws(value) if is_own(value) else [])
    if reasons := tally.reasons():
        show(Verdict(status="blocked", reasons=reasons, artifacts=tally.report()))
    if kind == "release":
        claimed_statement(body).to_json()


def show(verdict):
    for text in (verdict.to_json(), markdown.render(verdict), terminal.render(verdict)):
        text.encode()
    assert "##[" not in terminal.render(verdict)


TARGETS = {target.__name__: target for target in (patterns, results, artifacts)}


def attempt(name, data):
    """The code of the refusal, if there is one."""
    header, _, body = data.partition(b"\n")
    try:
        TARGETS[name](header.decode(errors="surrogateescape"), body)
    except GateError as error:
        show(Verdict.stopped(Reason.of(error)))
        return error.code
    return None
