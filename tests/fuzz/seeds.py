"""Where fuzzing starts, and how it changes JSON without breaking its syntax."""

import json

from tests.fuzz.gateway_requests import list_request_seeds
from tests.support.needs import DATA, ROOT

ODD = [
    *(None, True, 0, -1, 0.5, 1e308, -1e-320, 10**30, 10**400, float("nan"), float("inf")),
    *("", "x", "1", "#", "\0", "\ud800", "##[error]", "é" * 3000),
    *("9999-12-31T23:59:59-23:59", "0001-01-01T00:00:00+23:59"),
    *([], {}, [[]], [None], [{}], {"": None}, {"$ref": "#"}),
]
SCHEMA = {
    "$schema": "https://json-schema.org/draft/2020-12/schema",
    "$defs": {"name": {"$anchor": "name", "type": "string", "pattern": "^\\w+$", "maxLength": 9}},
    "properties": {
        "name": {"$ref": "#name"},
        "at": {"format": "date-time"},
        "size": {"multipleOf": 0.1, "minimum": 0, "not": {"const": 3}},
        "parts": {
            "prefixItems": [{"enum": [1]}],
            "items": {"$ref": "#"},
            "uniqueItems": True,
            "contains": True,
        },
    },
    "patternProperties": {"^x": {"oneOf": [{"format": "uri"}, {"format": "duration"}]}},
    "if": {"required": ["name"]},
    "then": {"dependentRequired": {"at": ["size"]}},
    "unevaluatedProperties": False,
}
DOCUMENT = {"name": "a", "at": "2026-01-01T00:00:00Z", "size": 1.5, "parts": [1, {}], "x": "P1D"}


def seeds(name):
    if name == "patterns":
        yield "evals/a/é.jsonl\n# list\nevals/**\n**/[a-cé]*.json?\na**/b\n[[:alpha:]]\\*/[!x]\n".encode()
    elif name == "requests":
        yield from list_request_seeds()
    elif name == "results":
        yield b'jsonl\n{"id": "a", "round": 1, "scores": {"m": 1}}\n{"id": 2, "round": 1, "error": "no"}\n'
        yield b'csv\nid,round,m\na,1,0.5\n"b",1,1e3\n'
        yield b"trec\n1 0 d1 2\n1 0 d2 0\n\n1 Q0 d1 1 0.5 run\n1 Q0 d2 2 0.5 run\n"
        for path in sorted((DATA / "formats").glob("*/*")):
            if path.parent.name != "trec":
                data = path.read_bytes()
                data = json.dumps(shortened(json.loads(data))).encode() if path.suffix == ".json" else data
                yield f"{path.parent.name}\n".encode() + data
    else:
        yield b"schema\n" + json.dumps([SCHEMA, DOCUMENT]).encode()
        for path in sorted((ROOT / "tests/stored").rglob("*.json")):
            yield (b"release\n" if "signed" in path.name else b"own\n") + path.read_bytes()


def shortened(value):
    if isinstance(value, list):
        return [shortened(member) for member in value[:3]]
    if isinstance(value, dict):
        return {key: shortened(member) for key, member in value.items()}
    return value[:80] if isinstance(value, str) else value


def places(value):
    if isinstance(value, dict | list):
        for key, member in value.items() if isinstance(value, dict) else enumerate(value):
            yield value, key
            yield from places(member)


def mutate_json(data, random):
    """Drop, rename or replace one member of the body. Return None if the body is not JSON or JSON Lines."""
    header, _, body = data.partition(b"\n")
    try:
        documents = [
            json.loads(text) for text in (body.splitlines() if header in (b"jsonl", b"lm-eval") else [body])
        ]
        found = list(places(documents))
        (parent, key), (other, other_key) = random.choice(found), random.choice(found)
        value = json.loads(json.dumps(random.choice([other[other_key], random.choice(ODD)])))
        if random.random() < 0.7:
            parent[key] = value
        elif isinstance(parent, dict) and random.random() < 0.5:
            parent[str(random.choice([other_key, value]))] = parent.pop(key)
        else:
            del parent[key]
        return b"\n".join([header, *(json.dumps(document).encode() for document in documents)])
    except (ValueError, IndexError, RecursionError):
        return None
