"""What each released version wrote, in tests/stored, still opens whole. scripts/store.py adds a version."""

import json
import shutil

import pytest

from gatebot.model.schemas import DOCUMENTS
from scripts.store import KEYS, LEDGER_KEY
from tests.support.needs import ROOT
from tests.support.repository import Repo

VERSIONS = sorted((ROOT / "tests/stored").iterdir())
BY_TAG = {m.model_fields["schema_"].default: n for n, m in DOCUMENTS.items() if "schema_" in m.model_fields}


def documents(folder):
    """The name of each stored document's format, and its text."""
    yield "config-1", None
    for path in (*folder.rglob("*.json*"), *folder.rglob("*.sealed")):
        for text in path.read_text().splitlines() if path.suffix == ".jsonl" else [path.read_text()]:
            value = json.loads(text)
            name = "envelope-1" if "payload" in value else "release-1" if "_type" in value else None
            if name := name or BY_TAG.get(value.get("schema")):
                yield name, text


def within(old, new):
    if isinstance(old, dict):
        return all(key in new and within(value, new[key]) for key, value in old.items())
    if isinstance(old, list):
        return len(old) == len(new) and all(map(within, old, new))
    return old == new


def restore(version, folder):
    shutil.copytree(version, folder)
    repo = Repo(folder / "repo")
    repo.git("fast-import", "--quiet", stdin=(folder / "history.txt").read_bytes())
    repo.checkout()
    repo.git("worktree", "add", "../ledger", "gatebot/ledger")
    return folder


@pytest.fixture(params=VERSIONS, ids=lambda path: path.name)
def stored(request, tmp_path, monkeypatch):
    monkeypatch.setenv("GATEBOT_LEDGER_KEY", LEDGER_KEY)
    return restore(request.param, tmp_path / request.param.name)


def test_every_format_has_a_stored_document(tmp_path):
    found = {name for each in VERSIONS for name, _ in documents(restore(each, tmp_path / each.name))}
    assert found == set(DOCUMENTS), "run `python -m scripts.store`"


def test_reading_loses_nothing(stored):
    for name, text in documents(stored):
        if text:
            read = DOCUMENTS[name].model_validate_json(text).model_dump(mode="json", by_alias=True)
            assert within(json.loads(text), read), name


def test_runs_are_judged_as_they_were(stored, gatebot):
    for run in ("passed", "blocked"):
        verdict = json.loads((stored / run / "verdict.json").read_text())
        again = gatebot("judge", stored / run, "--json").json
        assert [again[key] for key in ("status", "tree")] == [verdict["status"], verdict["tree"]]
        assert within(verdict["metrics"], again["metrics"])
        assert "quiz/accuracy" in gatebot("report", stored / run).stdout
    assert "cancelled" in gatebot("status", stored / "cancelled").text
    assert gatebot("judge", stored / "cancelled", "--json").codes == ["cancelled"]


def test_evidence_verifies_at_its_own_time(stored, gatebot):
    at = ("--at", json.loads((stored / "selection.json").read_text())["transitions"][0]["at"])
    key, signed, repo = ("--key", stored / "key.pub"), stored / "signed.json", stored / "repo"
    assert gatebot("release", "verify", signed, *key, "--ref", "passed", *at, cwd=repo).code == 0
    for evidence in (signed, stored / "passed"):
        assert gatebot("freshness", evidence, "--against", "main", *at, cwd=repo).code == 0
    choice = ("--candidate", signed, "--stable", signed, "--state", stored / "selection.json")
    assert gatebot("release", "select", *choice, *key, *at, "--json").json["recorded"] is True
    assert len(json.loads((stored / "selection.json").read_text())["transitions"]) == 2


def test_the_repository_goes_on(stored, gatebot):
    repo = stored / "repo"
    ledger = gatebot("ledger", "--json", cwd=repo).json
    assert [attempt["outcome"] for attempt in ledger["attempts"]] == ["pass"]
    assert ledger["left"] == (19 if stored.name == "0.1.0" else 20)  # later passes give their attempt back
    assert gatebot("canary", "--out", stored / "canary", cwd=repo).code == 0
    rotate = ("--file", "evals/split.json", "--count", 1, "--seed", "second")
    assert gatebot("split", "rotate", *rotate, cwd=repo).code == 0
    assert len((repo / "evals/split-history.jsonl").read_text().splitlines()) == 2


@pytest.mark.parametrize(
    "night", sorted(ROOT.glob("tests/stored/*/night")), ids=lambda path: path.parent.name
)
def test_a_night_goes_on(night, tmp_path, gatebot, monkeypatch):
    for name, value in (KEYS | {"GRADER": "up"}).items():
        monkeypatch.setenv(name, value)
    repo = Repo(tmp_path / "repo")
    repo.git("fast-import", "--quiet", stdin=(night / "history.txt").read_bytes())
    repo.checkout()
    shutil.copytree(night / "steps", repo.path / ".git/gatebot/steps")
    run = shutil.copytree(night / "stopped", tmp_path / "run")

    history = gatebot("history", "main", "kept", "--out", tmp_path / "page", "--json", cwd=repo.path).json
    assert (history["measured_now"], len(history["steps"]), len(history["discarded"])) == (0, 1, 1)

    resumed = gatebot("run", run, cwd=repo.path)
    assert resumed.code == 0, resumed
    verdict = gatebot("judge", run, "--json").json
    assert (verdict["status"], verdict["metrics"][0]["confirmation"]) == ("pass", "confirmed")
