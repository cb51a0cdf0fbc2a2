import json
import re
import socket

import pytest
from hypothesis import given
from hypothesis import strategies as st

from gatebot.errors import GateError
from gatebot.json_schema.bundle import DRAFT_7, DRAFT_2019, DRAFT_2020, DRAFTS, SchemaBundle
from gatebot.json_schema.checker import ArtifactChecker
from gatebot.json_schema.document import MISSING, find_lines, find_value, format_pointer, parse_strict_json
from gatebot.json_schema.patterns import SchemaRegex
from gatebot.json_schema.schema import Schema

NUMBER = {"type": "number"}


def bundle(root, others=None):
    files = {"s/root.json": root} | (others or {})
    return SchemaBundle("s/root.json", {path: json.dumps(each).encode() for path, each in files.items()}.get)


def findings(root, data, others=None):
    found = ArtifactChecker()
    data = data if isinstance(data, bytes) else json.dumps(data).encode()
    found.check("a.json", data, Schema(bundle(root, others)).find_problems)
    return [(each.pointer, each.message, each.line) for each in found.report().findings]


@pytest.mark.parametrize("draft", DRAFTS)
@pytest.mark.parametrize(
    ("root", "path", "other"),
    [
        ({"$ref": "n.json"}, "s/n.json", NUMBER),
        ({"$ref": "../a%20b/n.json#/$defs/n"}, "a b/n.json", {"$defs": {"n": NUMBER}}),
        ({"$id": "https://a.invalid/v1/r", "allOf": [{"$ref": "n.json"}]}, "s/n.json", NUMBER),
        ({"$id": "https://a.invalid/r", "allOf": [{"$ref": "https://a.invalid/n"}]}, "s/n", NUMBER),
        ({"$id": "urn:a:r", "allOf": [{"$ref": "n.json"}]}, "s/n.json", NUMBER),
        ({"$id": "s/root.json", "allOf": [{"$ref": "n.json"}]}, "s/n.json", NUMBER),
        ({"allOf": [{"$id": "sub/x", "allOf": [{"$ref": "n.json"}]}]}, "s/sub/n.json", NUMBER),
        ({"allOf": [{"$ref": "urn:n"}, {"$ref": "n.json"}]}, "s/n.json", {"$id": "urn:n", **NUMBER}),
        ({"$ref": "#/parts/n", "parts": {"n": {"$ref": "n.json"}}}, "s/n.json", NUMBER),
    ],
)
def test_a_reference_leads_to_a_file_that_is_listed_and_used(draft, root, path, other):
    root = root | {"$schema": draft}
    assert path in bundle(root, {path: other}).files
    assert findings(root, 1, {path: other}) == []
    assert findings(root, "1", {path: other}) == [("", "must be of type number, not string", 1)]


@pytest.mark.parametrize(
    ("draft", "anchor", "reference"),
    [
        (DRAFT_2020, {"$dynamicAnchor": "node"}, {"$dynamicRef": "#node"}),
        (DRAFT_2019, {"$recursiveAnchor": True}, {"$recursiveRef": "#"}),
    ],
)
def test_a_dynamic_reference_reaches_the_outermost_schema(draft, anchor, reference):
    root = {"$schema": draft, **anchor, "$ref": "tree.json", "required": ["name"]}
    others = {"s/tree.json": {**anchor, "properties": {"child": reference}}}
    assert findings(root, {"name": 1, "child": {}}, others) == [("/child", 'lacks the key "name"', 1)]


def test_a_dynamic_reference_to_another_file():
    others = {"s/n.json": {"$dynamicAnchor": "n", **NUMBER}}
    assert findings({"$dynamicRef": "n.json#n"}, "1", others)


def test_each_file_keeps_its_draft():
    old = {"$schema": DRAFT_7, "definitions": {"a": {"dependencies": {"a": ["b"]}}}}
    assert findings({"$ref": "old.json#/definitions/a"}, {"a": 1}, {"s/old.json": old})


@pytest.mark.parametrize(
    ("root", "cause"),
    [
        ({"$schema": "http://json-schema.org/draft-04/schema#"}, "draft-04"),
        ({"properties": {"a": {"format": "datetime"}}}, "try date-time"),
        ({"type": "text"}, "/type"),
        ({"properties": 1}, "not a JSON Schema"),
        ([], "must be of type object or boolean"),
        ({"pattern": "("}, "cannot read"),
        ({"items": {"dependencies": {"a": ["b"]}}}, "draft-07/schema, or use dependentRequired"),
        ({"$schema": DRAFT_7, "unevaluatedProperties": False}, "its draft ignores"),
        ({"$defs": {"unused": {"$ref": "gone.json"}}}, "gone.json"),
        ({"$ref": "#/nowhere"}, "#/nowhere"),
        ({"$ref": "../../s/new.json"}, "no schema in a local file"),
        ({"allOf": [{"$ref": "#"}]}, "back to itself"),
        ({"$schema": DRAFT_7, "$ref": "new.json"}, "later draft"),
    ],
)
def test_a_schema_that_could_not_be_applied_whole_is_refused(root, cause):
    with pytest.raises(GateError, match=cause) as raised:
        Schema(bundle(root, {"s/new.json": {"$schema": DRAFT_2020}}))
    assert raised.value.code == "invalid-schema"


def test_nothing_is_fetched():
    with socket.create_server(("127.0.0.1", 0)) as server:
        with pytest.raises(GateError, match="local file"):
            Schema(bundle({"$ref": f"http://127.0.0.1:{server.getsockname()[1]}/a.json"}))
        server.setblocking(False)
        with pytest.raises(BlockingIOError):
            server.accept()


@pytest.mark.parametrize("draft", DRAFTS)
@pytest.mark.parametrize(
    ("schema", "good", "bad"),
    [
        ({"format": "date-time"}, "2026-01-01T00:00:00Z", "2026-01-01T00:00:00"),
        ({"format": "date-time"}, "2026-01-01T00:00:00Z", "2026-01-01T00:00:00Z\n"),
        ({"format": "uuid"}, "123e4567-e89b-12d3-a456-426614174000", "1"),
        ({"format": "uri"}, "urn:a:b", "a b"),
        ({"pattern": "^[$a]+$"}, "a$", "a\n"),
        ({"pattern": r"^\d$"}, "1", "\u0661"),
        ({"pattern": r"^\S+$"}, "é", "a\u00a0b"),
        ({"patternProperties": {"^a$": {}, "^b$": {}}, "additionalProperties": False}, {"b": 1}, {"a\n": 1}),
        ({"properties": {"a": False}}, {}, {"a": 1}),
        ({"pattern": r"^[^\s]+$"}, "é", "a\u00a0b"),
        ({"pattern": r"^[\S-]+$"}, "é-", "a\ufeffb"),
        ({"pattern": r"^.+[.]\.$"}, "é..", "a\rb.."),
        ({"items": {"multipleOf": 0.01}}, [0.07, 19.99, 3, 1e308, "a"], [0.075]),
        (
            {"uniqueItems": True},
            [1, True, 0, False, [1], [True], {}, [], "1", None],
            [{"a": [1]}, {"a": [1.0]}],
        ),
        ({"uniqueItems": True}, "aa", [{"a": 1, "b": 2}, {"b": 2, "a": 1}]),
        ({"format": "email"}, "a.b+c@example.com", "@"),
        ({"format": "email"}, '"a @b"@[IPv6:::1]', "not an @ address"),
        ({"format": "email"}, "a@[127.0.0.1]", "a..b@example.com"),
        ({"format": "idn-email"}, "é@bücher.example", "é é@example.com"),
        ({"format": "iri"}, "https://bücher.example/é?\ue000#é", "/é"),
        ({"format": "iri-reference"}, "/é", "/\ue000"),
    ],
)
def test_what_python_would_let_by(draft, schema, good, bad):
    assert findings(schema | {"$schema": draft}, good) == []
    assert len(findings(schema | {"$schema": draft}, bad)) == 1


@pytest.mark.parametrize(
    ("data", "pointer", "words", "line"),
    [
        (b'{"a": {"b/": 1,\n"b/": 2}}', "/a/b~1", "duplicate key", 2),
        (b"[1,\r\nNaN]", "/1", "NaN", 2),
        (b"[-1e999]", "/0", "too large", 1),
        (b"9" * 5000, "", "too large", 1),
        (b"{\n,}", "", "not JSON", 2),
        (b"", "", "not JSON", 1),
        (b'"\xff"', "", "not UTF-8", None),
        (b"[" * 65 + b"]" * 65, "", "deeper", 1),
        (b"[" * 100_000, "", "deeper", None),
    ],
    ids=lambda value: str(value)[:20],
)
def test_json_that_readers_disagree_on(data, pointer, words, line):
    ((found_pointer, message, found_line),) = findings(True, data)
    assert (found_pointer, found_line) == (pointer, line)
    assert words in message


def test_a_character_is_a_space_or_not_in_any_spelling():
    every = "".join(map(chr, range(0x10100)))
    spaces = [re.findall(SchemaRegex(each), every) for each in (r"\s", r"[\s]", r"[^\S]")]
    assert spaces[0] == spaces[1] == spaces[2] and len(spaces[0]) == 25


def test_many_unique_objects_are_within_the_limit():
    assert (
        findings({"properties": {"a": {"uniqueItems": True}}}, {"a": [{"n": n} for n in range(8000)]}) == []
    )


@pytest.mark.parametrize(
    ("schema", "pointer", "message"),
    [
        ({"properties": {"a": False}}, "/a", "is not allowed"),
        ({"patternProperties": {"^a": False}}, "/a", "is not allowed"),
        ({"properties": {"a": {}}, "unevaluatedProperties": False}, "/b', (", "is not an allowed key"),
        ({"unevaluatedProperties": {"maximum": 1}}, "/b', (", "does not fit unevaluatedProperties"),
        ({"dependentRequired": {"a": ["c"], "d": ["e"]}}, "", 'lacks the key "c", which "a" needs'),
        ({"$schema": DRAFT_7, "dependencies": {"a": ["c"]}}, "", 'lacks the key "c", which "a" needs'),
    ],
)
def test_a_finding_names_its_key(schema, pointer, message):
    assert findings(schema, {"a": 1, "b', (": 2}) == [(pointer, message, 1)]


def test_the_deepest_file_allowed_is_checked():
    schema = {"anyOf": [{"type": "array", "items": {"$ref": "#"}}]}
    assert findings(schema, b"\xef\xbb\xbf" + b"[" * 64 + b"]" * 64 + b"\r\n\r\n") == []


@pytest.mark.parametrize("schema", [NUMBER, {"enum": [1]}, {"not": {}}, {"oneOf": [{}, {}]}, False])
def test_the_value_is_not_echoed(schema):
    ((_, message, _),) = findings(schema, {"secret": "secret"})
    assert "secret" not in message


def test_a_pattern_that_would_hang_is_a_finding(monkeypatch):
    monkeypatch.setattr("gatebot.json_schema.checker.SECONDS_PER_FILE", 0.2)
    ((_, message, _),) = findings({"not": {"pattern": "^(a+)+$"}}, "a" * 60 + "!")
    assert "perhaps in a pattern" in message


texts = st.text('a/~"\\{[,:\n', max_size=3)
values = st.recursive(st.none() | texts, lambda inner: st.lists(inner) | st.dictionaries(texts, inner))


@given(values, values, texts)
def test_a_pointer_finds_its_value_and_line(before, after, key):
    data = json.dumps([before, {key: 12345}, after], indent=1).encode()
    pointer = format_pointer([1, key])
    assert find_value(parse_strict_json(data), pointer) == 12345
    assert b"12345" in data.split(b"\n")[find_lines(data, [pointer])[pointer] - 1]


@pytest.mark.parametrize(
    "pointer",
    ["/b", "/a/-", "/a/-/0", "/a/2", "/a/01", "/a/-1", "/a/0/0", "/a/1/x", "/a/" + "9" * 5000],
    ids=lambda pointer: pointer[:10],
)
def test_a_pointer_that_names_no_value(pointer):
    assert find_value({"a": ["text", None]}, pointer) is MISSING


def test_a_reason_keeps_a_question_mark_before_a_full_stop_in_what_it_quotes():
    checker = ArtifactChecker()
    checker.check("a.json", b'"x"', Schema(bundle({"pattern": "^ab?.c"})).find_problems)
    assert checker.reasons()[0].message == "The artifact a.json must match ^ab?.c."
