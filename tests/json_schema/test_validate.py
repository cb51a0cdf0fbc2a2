import base64
import json

import pytest

from gatebot.model.release import PAYLOAD_TYPE, STATEMENT_TYPE
from tests.support.project import commit_base, system


def test_a_schema_on_disk_refers_to_its_neighbours(gatebot, tmp_path):
    (tmp_path / "s").mkdir()
    files = {"s/a.json": {"items": {"$ref": "../n.json"}}, "n.json": {"minimum": 1}, "ok": [1], "bad": [1, 0]}
    for name, value in files.items():
        (tmp_path / name).write_text(json.dumps(value, indent=1))
    assert gatebot("validate", "ok", "--schema", "s/a.json").stdout == "1 file valid.\n"
    ran = gatebot("validate", "ok", "bad", "--schema", "s/a.json")
    assert ran.code == 1
    assert "bad:3: /1 must be at least 1" in ran.stdout
    assert gatebot("validate", "ok", "--schema", "gone", "--json").codes == ["invalid-schema"]
    assert gatebot("validate", "gone", "--json").codes == ["unreadable-file"]
    assert gatebot("validate", "ok", "--json").codes == ["no-schema"]


def test_a_rule_of_head_needs_no_schema(releases, gatebot):
    releases.checkout()
    (releases.path / "schemas/parts/score.json").write_text("{}")  # not committed, so it has no say
    (releases.path / "releases/new.json").write_text('{"v": 12, "score": 2, "until": "2001-01-01T00:00:00Z"}')
    ran = gatebot("validate", "new.json", "--json", cwd=releases.path / "releases")
    assert [finding["pointer"] for finding in ran.json["artifacts"]["findings"]] == ["/score", "/until"]


def test_own_documents(repo, gate, gatebot, tmp_path):
    commit_base(repo)
    run = gate(system("1")).folder
    statement = tmp_path / "release.json"
    assert gatebot("release", "create", run, "--out", statement, cwd=repo.path).code == 0
    assert gatebot("validate", statement, *run.rglob("*.json")).code == 0

    verdict = json.loads((run / "verdict.json").read_text())
    for key, value in {"status": "fine", "schema": "gatebot/verdict/9"}.items():
        (tmp_path / "edited").write_text(json.dumps(verdict | {key: value}))
        assert f"at /{key} " in gatebot("validate", "edited", "--json").message

    for payload, code in {
        statement.read_bytes(): 0,
        json.dumps({"_type": STATEMENT_TYPE}).encode(): 1,
    }.items():
        envelope = {
            "payloadType": PAYLOAD_TYPE,
            "payload": base64.b64encode(payload).decode(),
            "signatures": [],
        }
        (tmp_path / "signed").write_text(json.dumps(envelope))
        ran = gatebot("validate", "signed")
        assert (ran.code, "does not verify a signature" in ran.stdout) == (code, True)


@pytest.mark.parametrize(
    ("text", "code", "words"),
    [
        ("[protect]", 0, "valid"),
        ("[protect]\npath = []", 1, "Did you mean paths?"),
        ('[protect]\npaths = ["!a"]', 1, "is an exception"),
        ('[[artifacts]]\nfiles = "a"\nversion = "/v"', 1, "either `schema`"),
        ('[[artifacts]]\nfiles = "a"\nschema = "s"\nvalid_until = "until"', 1, "JSON pointer"),
    ],
)
def test_the_configuration(gatebot, tmp_path, text, code, words):
    (tmp_path / "gatebot.toml").write_text(text)
    ran = gatebot("validate", "gatebot.toml")
    assert (ran.code, words in ran.stdout) == (code, True)
