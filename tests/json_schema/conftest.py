import json

import pytest

CONFIG = """
[protect]
approvals = ["trailer"]

[[artifacts]]
files = "releases/*.json"
version = "/v"
schemas = { 11 = "schemas/11.json", 12 = "schemas/12.json" }
valid_until = "/until"
required = true
"""


@pytest.fixture
def releases(repo):
    """A base with two versions of a schema, and an artifact that has long expired."""
    new = {"$id": "https://a.invalid/release", "properties": {"score": {"$ref": "parts/score.json"}}}
    files = {
        "schemas/11.json": {"$id": "https://a.invalid/release", "required": ["name"]},
        "schemas/12.json": new,
        "schemas/parts/score.json": {"maximum": 1},
        "releases/old.json": {"v": 11, "name": "old", "until": "2001-01-01T00:00:00Z"},
    }
    repo.commit("main", {"gatebot.toml": CONFIG} | {path: json.dumps(each) for path, each in files.items()})
    return repo
