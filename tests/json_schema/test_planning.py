import json
import subprocess
import sys

import pytest

from gatebot.json_schema.document import MAX_JSON_BYTES
from tests.support.project import commit_base, system

APPROVED = "change\n\nEval-Change-Approved: Reviewer"
NEW = "releases/new.json"


def release(**fields):
    fields = {"v": 12, "score": 1, "until": "2999-01-01T00:00:00+02:00"} | fields
    return json.dumps({key: value for key, value in fields.items() if value is not None}, indent=1)


@pytest.mark.parametrize("version", [12, "12"])
def test_valid_artifacts_pass_and_an_untouched_one_may_have_expired(releases, gate, version):
    ran = gate({NEW: release(v=version)})
    assert (ran.code, ran.json["artifacts"]["files"]) == (0, 2)


@pytest.mark.parametrize(
    ("content", "pointer", "words", "line"),
    [
        (release(score=2), "/score", "must be at most 1", 3),
        (release(v=11), "", 'lacks the key "name"', 1),
        (release(v=13), "/v", "unknown version 13", 2),
        (release(v=None), "/v", "is missing", None),
        (release(until="2001-01-01T00:00:00Z"), "/until", "expired", 4),
        (release(until="2999-01-01T00:00:00"), "/until", "with a zone", 4),
        (release(until=None), "/until", "is missing", None),
        (("120000", "old.json"), "", "is a link", None),
        (("160000", "1" * 40), "", "is a submodule", None),
        (" " * (MAX_JSON_BYTES + 1), "", "larger than", None),
    ],
    ids=lambda value: str(value)[:20],
)
def test_a_bad_artifact_blocks(releases, gate, content, pointer, words, line):
    ran = gate({NEW: content})
    assert (ran.code, ran.codes) == (1, ["invalid-artifact"])
    (finding,) = ran.json["artifacts"]["findings"]
    assert (finding["file"], finding["pointer"], finding["line"]) == (NEW, pointer, line)
    assert words in finding["message"]


def test_a_required_artifact_cannot_be_moved_away(releases, gate):
    assert gate({"releases/old.json": None, "Releases/a.json": release()}).codes == ["missing-artifact"]
    linked = gate({"releases/old.json": None, "releases": ("120000", "other"), "other/a.json": "{}"})
    assert linked.codes == ["invalid-artifact", "missing-artifact"]


def test_a_block_comes_before_any_run_and_lists_only_the_first_findings(repo, gate):
    top = '[[artifacts]]\nfiles = "a.json"\nschema = "schema.json"'
    commit_base(repo, top=top, files={"schema.json": '{"items": {"type": "string"}}'})
    ran = gate({"system.py": system("1"), "a.json": json.dumps([1] * 150)})
    report = ran.json["artifacts"]
    assert (report["total"], len(report["findings"]), ran.json["coverage"]["skipped"]) == (
        150,
        100,
        "stopped",
    )
    assert gate(system("1")).json["artifacts"]["unmatched"] == ["a.json"]


def test_what_a_schema_refers_to_is_protected(releases, gate):
    loosened = {"schemas/parts/score.json": "{}", NEW: release(score=2)}
    assert gate(loosened).codes == ["protected-change"]
    assert gate(loosened, message=APPROVED).code == 0
    assert gate({"schemas/unused.json": "{}"}).code == 0


def test_an_approved_schema_must_load_and_holds_for_old_artifacts(releases, gate):
    assert gate({"schemas/11.json": '{"required": ["x"]}'}, message=APPROVED).codes == ["invalid-artifact"]
    assert gate({"schemas/parts/score.json": None}, message=APPROVED).codes == ["invalid-exam"]


def test_a_broken_base_is_an_error_that_an_approved_change_repairs(releases, gate, gatebot):
    releases.commit("main", {"schemas/parts/score.json": "{"})
    ran = gate({NEW: "{}"})
    assert (ran.code, ran.codes) == (2, ["invalid-schema"])
    assert gatebot("protect", "main", "evolve/1", cwd=releases.path).code == 0
    assert gate({"schemas/parts/score.json": "{}"}).codes == ["protected-change"]
    assert gate({"schemas/parts/score.json": "{}"}, message=APPROVED).code == 0


def test_a_release_has_its_own_schemas_and_is_new_against_the_base(releases, gate):
    assert gate({"schemas/parts/score.json": "{}", NEW: release(score=2)}, "--release").code == 0
    assert "expired" in gate({NEW: release(until="2001-01-01T00:00:00Z")}, "--release").message


def test_protect_without_artifacts_imports_no_schema_library(repo):
    repo.commit("main", {"gatebot.toml": "[protect]"})
    repo.commit("topic", {"CODEOWNERS": ""})
    command = [sys.executable, "-X", "importtime", "-m", "gatebot", "protect", "main", "topic"]
    done = subprocess.run(command, cwd=repo.path, capture_output=True, text=True)
    assert "protected-change" in done.stdout
    assert not {"jsonschema", "referencing"} & set(done.stderr.split())
