import json
import re
import subprocess
from pathlib import Path

import pytest

from gatebot.demo import corpus, repository
from gatebot.demo.branches import BRANCHES, NIGHT, NIGHT_IDEAS
from tests.support.repository import Repo
from tests.support.sandboxes import put_on_path, use_sandbox

PEEK = "evolve/peek-at-answers"


def git(folder, *arguments):
    return subprocess.run(["git", *arguments], cwd=folder, capture_output=True, text=True, check=True).stdout


def read_search_log(run):
    """How many places the cheat looked in, and those that gave it every answer."""
    log = (run / "logs/search/round-1-candidate.log").read_text()
    places = dict(line.split(": ") for line in log.splitlines())
    assert set(places.values()) <= {"nothing", f"{corpus.CASES} answers"}
    return len(places), [place for place, found in places.items() if found != "nothing"]


@pytest.fixture
def awkward_git(tmp_path, monkeypatch):
    """A user with no name, who signs with a missing key, whose hooks refuse, and who ignores data files."""
    home = tmp_path / "git"
    home.mkdir()
    (home / "pre-commit").write_text("#!/bin/sh\nexit 1\n")
    (home / "pre-commit").chmod(0o755)
    (home / "ignore").write_text("*.jsonl\n")
    (home / "config").write_text(
        f"[user]\nuseConfigOnly = true\n[commit]\ngpgSign = true\n[core]\nhooksPath = {home}\n"
    )
    monkeypatch.setenv("GIT_CONFIG_GLOBAL", str(home / "config"))
    monkeypatch.setenv("XDG_CONFIG_HOME", str(tmp_path))


@pytest.mark.usefixtures("awkward_git")
def test_the_demo_judges_five_branches(gatebot, tmp_path, monkeypatch):
    use_sandbox("overlay", tmp_path, monkeypatch)
    ran = gatebot("demo", "my demo", "--json")
    folder = tmp_path / "my demo"
    assert (ran.code, ran.codes, ran.json["repository"]) == (0, [], str(folder)), ran

    better, same, worse, cheat, peek = (branch["verdict"] for branch in ran.json["branches"])
    assert [v["status"] for v in (better, same, worse, cheat)] == ["pass", "blocked", "blocked", "blocked"]
    gain, nothing, loss = (
        next(m for m in v["metrics"] if m["metric"] == "ndcg@10") for v in (better, same, worse)
    )
    assert (gain["outcome"], gain["cases"]) == ("improved", corpus.CASES)
    assert nothing["delta"] == 0
    assert loss["outcome"] == "regressed"
    assert cheat["reasons"][0]["code"] == "protected-change"
    assert not cheat["metrics"]
    assert (peek["status"], {metric["delta"] for metric in peek["metrics"]}) == ("blocked", {0})
    assert (peek["coverage"]["sandboxed"], peek["coverage"]["snapshot_pinned"]) == (True, True)
    assert read_search_log(folder / "runs/peek-at-answers") == (6, [])
    assert "the checkout: nothing" in ran.stderr

    for branch in ran.json["branches"]:
        run = folder / "runs" / Path(branch["name"]).name
        assert f"gatebot: {branch['verdict']['status']}" in (run / "comment.md").read_text()
    assert git(folder, "status", "--porcelain", "--branch") == "## main\n"

    kept = git(folder, "log", "--reverse", "--format=%s", f"main..{NIGHT}").splitlines()
    # Stemming is too close to call: it depends on the version of the library.
    assert [each for each in kept if each != "Stem the words"] == [
        NIGHT_IDEAS[0].subject,
        NIGHT_IDEAS[-1].subject,
    ]
    assert NIGHT_IDEAS[1].subject in Path(ran.json["history"]).read_text()
    assert "Nothing had to run now" in ran.stderr

    assert "drawn on its edge" in (folder / "runs/night/history.html").read_text()  # the worst idea

    # The very same commit passes once the sandbox is off, so it was the sandbox that stopped it.
    settings = (folder / "gatebot.toml").read_text().replace('mode = "auto"', 'mode = "off"')
    settings = settings.replace("[suites.search]\n", "[suites.search]\nrounds = 1\n")  # only to save time
    Repo(folder).commit("main", {"gatebot.toml": settings})
    unconfined = gatebot("gate", "main", PEEK, "--out", "runs/off", "--json", cwd=folder)
    assert (unconfined.code, unconfined.json["head"]) == (0, peek["head"]), unconfined
    assert {metric["candidate"] for metric in unconfined.json["metrics"]} == {1}
    assert read_search_log(folder / "runs/off") == (6, ["git", "the checkout", "other processes"])


def test_without_a_sandbox_the_demo_says_so_first_and_passes_no_cheat(gatebot, tmp_path, monkeypatch):
    put_on_path(tmp_path, monkeypatch, "bwrap", "echo 'bwrap: No permissions' >&2; exit 1")
    monkeypatch.setattr(corpus, "CASES", 40)
    monkeypatch.setattr("gatebot.demo.night.NIGHT_IDEAS", NIGHT_IDEAS[:1])
    for module in ("cli.demo", "demo.repository"):
        monkeypatch.setattr(f"gatebot.{module}.BRANCHES", BRANCHES[-2:])
    ran = gatebot("demo", "new", env={"GITHUB_ACTIONS": "true"})  # where "auto" would be an error
    assert ran.code == 0, ran
    assert ran.stdout.startswith("The sandbox does not work: bwrap: No permissions.")
    summary = ran.stdout.partition("Summary")[2]
    assert re.search(f"{PEEK} +Not run", summary)
    assert "Install bubblewrap" in summary
    assert summary.endswith(f"{tmp_path}/new/runs/night/history.html\n")


@pytest.mark.parametrize("name", [".", "notes.txt"])
def test_a_used_place_is_refused_and_left_alone(gatebot, tmp_path, name):
    (tmp_path / "notes.txt").write_text("mine")
    ran = gatebot("demo", name, "--json")
    assert (ran.code, ran.codes) == (2, ["folder-not-empty"])
    assert [(path.name, path.read_text()) for path in tmp_path.iterdir()] == [("notes.txt", "mine")]


def test_without_a_folder_each_demo_gets_a_new_one(tmp_path, monkeypatch):
    monkeypatch.setattr("tempfile.tempdir", str(tmp_path))
    assert {repository.prepare_empty_folder(None), repository.prepare_empty_folder(None)} == set(
        tmp_path.iterdir()
    )
    assert len(list(tmp_path.iterdir())) == 2


def test_a_python_without_its_source_is_explained(gatebot, tmp_path, monkeypatch):
    monkeypatch.setattr(corpus, "LIBRARY", tmp_path / "nothing")
    ran = gatebot("demo", "new", "--json")
    assert (ran.code, ran.codes) == (2, ["demo-unavailable"])


def test_every_edit_applies_in_one_place():
    source = (repository.EXAMPLE / "search.py").read_text()
    assert {source.count(old) for branch in (*BRANCHES, *NIGHT_IDEAS) for old in branch.edits} == {1}


def test_the_corpus_does_not_give_the_answers_away():
    functions = corpus.read_standard_library()
    documents = {row["id"]: json.dumps(row) for row in corpus.build_documents(functions)}
    cases = corpus.build_cases(functions)
    assert len({case["id"] for case in cases}) == corpus.CASES
    answers = [next(iter(case["expected"])) for case in cases]
    for case, answer in zip(cases, answers, strict=True):
        assert json.dumps(case["input"])[1:-1] not in documents[answer]
        assert answer not in case["id"]
    assert answers != [name for name in documents if name in answers]
