import json
import os
import pty
import re
import subprocess
import sys
import tomllib
from types import SimpleNamespace

import pytest

from gatebot.init import action
from gatebot.protect.policy import LEGACY_LIST
from tests.support.needs import program
from tests.support.project import config, lines

GATE = ".github/workflows/gatebot.yml"
USUAL = [
    "gatebot.toml",
    GATE,
    ".github/workflows/gatebot-approval.yml",
    ".github/workflows/gatebot-freshness.yml",
]


def settings(repo):
    return tomllib.loads((repo.path / "gatebot.toml").read_text())


def commit_all(repo):
    repo.git("add", "--all")
    repo.git("commit", "--message", "Add gatebot")


def test_what_it_writes_protects_the_exam_at_once(repo, gatebot, init, write):
    write({"evals/cases.jsonl": "", "app.py": ""})
    ran = init("--agent", "@my-app[bot]", "--agent", "other")
    assert ran.code == 0 and re.findall("Wrote (.*)", ran.stdout) == USUAL
    assert "make `gatebot` a required check" in ran.stdout
    assert set(re.findall("runs-on: (.*)", (repo.path / GATE).read_text())) == {"ubuntu-24.04"}
    assert settings(repo)["scope"]["authors"] == ["my-app[bot]", "other"] and "suites" not in settings(repo)
    commit_all(repo)
    repo.commit("evolve/cheat", {"evals/cases.jsonl": "{}"})
    repo.commit("evolve/honest", {"app.py": "pass"})
    assert gatebot("gate", "main", "evolve/cheat", "--json", cwd=repo.path).codes == ["protected-change"]
    assert gatebot("gate", "main", "evolve/honest", cwd=repo.path).code == 0


@pytest.mark.parametrize(("appended", "code"), [("", 0), ("[confirm]\nbudget = 1\n", 0), ("[confirm]\n", 2)])
def test_a_small_suite_can_be_appended_as_the_first_release_said(repo, gatebot, init, write, appended, code):
    """Its eight cases are too few for a default confirmation, so the template's must be off."""
    cases = lines({"id": str(number), "input": number} for number in range(8))
    run = """import json, os, app
with open(os.environ["GATEBOT_OUT"], "w") as out:
    for n in range(8):
        print(json.dumps({"id": str(n), "scores": {"hit": float(n < app.KNOWN)}}), file=out)
"""
    write({"evals/cases.jsonl": cases, "evals/run.py": run, "app.py": "KNOWN = 2"})
    init("--agent", "agent")
    with (repo.path / "gatebot.toml").open("a") as file:
        file.write('[suites.main]\ncases = "evals/cases.jsonl"\nrun = "python3 -m evals.run"\n')
        file.write(f'metrics.hit = {{ goal = "improve", margin = 0 }}\n{appended}')
    assert init().code == 0
    commit_all(repo)
    repo.commit("evolve/better", {"app.py": "KNOWN = 8"})
    assert gatebot("gate", "main", "evolve/better", cwd=repo.path).code == code


def test_it_takes_up_the_old_list_and_its_trailer(repo, gatebot, init, write):
    write({LEGACY_LIST: "hooks/grade.py\n", "hooks/grade.py": "", "benchmarks/notes.md": ""})
    init()
    commit_all(repo)
    repo.commit("plain", {"hooks/grade.py": "pass"})
    repo.commit("approved", {"hooks/grade.py": "pass"}, "Fix\n\nEval-Change-Approved: A Reviewer")
    repo.commit("unlisted", {"benchmarks/notes.md": "more"})
    codes = [
        gatebot("protect", "main", name, cwd=repo.path).code for name in ("plain", "approved", "unlisted")
    ]
    assert codes == [1, 0, 0]


def test_it_overwrites_nothing(repo, gatebot, init, write):
    mine = {"gatebot.toml": "\ufeff[protect]\r\n", GATE: "# mine"}
    write(mine)
    (repo.path / USUAL[2]).symlink_to("../../elsewhere")
    ran = gatebot("init", "--agent", "late", "--json", cwd=repo.path / ".github")
    assert (ran.json["written"], ran.json["skipped"]) == (USUAL[3:], USUAL[:3])
    assert "Add late to scope.authors in gatebot.toml." in ran.json["next"]
    assert {path: (repo.path / path).read_bytes().decode() for path in mine} == mine
    assert not (repo.path / "elsewhere").exists()
    again = gatebot("init", cwd=repo.path).stdout
    assert (
        f"Kept {GATE}, which differs. For a new one" in again and f"{USUAL[3]}, which is up to date" in again
    )


@pytest.mark.parametrize(
    "flags",
    [
        ("--agent", 'a"]\nothers = "x'),
        ("--action", "acme/gatebot"),
        ("--action", "acme/gatebot@v1\n  run: x"),
        ("--runs-on", "${{ github.head_ref }}"),
        ("--secret", "A }} ${{ github.token"),
        ("--secret", "github_token"),
        ("--app",),
        ("--secret", "GATEBOT_LEDGER_KEY"),
    ],
)
def test_text_that_would_not_stay_text_is_refused(repo, init, flags):
    ran = init(*flags, "--json")
    assert (ran.code, ran.codes, [path.name for path in repo.path.iterdir()]) == (2, ["usage"], [".git"])


def test_the_sweep_follows_the_default_branch_and_not_the_current_one(repo, init):
    repo.commit("master", {"a": ""})
    repo.git("switch", "--create", "add-gatebot", "master")
    init()
    assert 'branches: ["master"]' in (repo.path / USUAL[3]).read_text()


def test_a_broken_configuration_stops_it_before_it_writes(repo, init, write):
    write({"gatebot.toml": "[protekt]"})
    assert init("--json").codes == ["invalid-config"] and not (repo.path / ".github").exists()


def test_without_an_address_the_workflows_say_so_and_cannot_run(repo, gatebot, monkeypatch):
    monkeypatch.setattr(action.metadata, "distribution", lambda _: SimpleNamespace(read_text=lambda _: None))
    assert "1. The workflows cannot run yet" in gatebot("init", "--agent", "a", cwd=repo.path).stdout
    assert gatebot("doctor", "--json", cwd=repo.path).codes == ["placeholder-action"]


@pytest.mark.parametrize(
    ("url", "expected"),
    [
        ("https://github.com/acme/gatebot.git", "acme/gatebot@abc"),
        ("https://forge.invalid/acme/gatebot", action.PLACEHOLDER),
    ],
)
def test_the_default_action_is_the_commit_that_was_installed(monkeypatch, url, expected):
    record = json.dumps({"url": url, "vcs_info": {"vcs": "git", "commit_id": "abc"}})
    monkeypatch.setattr(
        action.metadata, "distribution", lambda _: SimpleNamespace(read_text=lambda _: record)
    )
    assert action.find_default_action() == expected


@pytest.mark.parametrize(
    ("typed", "authors"), [("not a login\nmy-agent\n", ["my-agent"]), ("\n", []), (None, [])]
)
def test_it_asks_for_the_agent_only_in_a_terminal(repo, typed, authors):
    keyboard, terminal = pty.openpty()
    os.write(keyboard, (typed or "").encode())
    streams = {"stdin": terminal, "stderr": terminal} if typed else {"input": b"piped\n"}
    subprocess.run(
        [sys.executable, "-c", "from gatebot.cli.init import init; init()"],
        cwd=repo.path,
        check=True,
        timeout=60,
        **streams,
    )
    os.close(keyboard)
    os.close(terminal)
    assert settings(repo)["scope"]["authors"] == authors


@pytest.mark.parametrize(
    ("files", "flags"),
    [
        ({}, []),
        (
            {"gatebot.toml": config("[confirm]", shards=4)},
            ["--release", "--secret=MODEL_KEY", "--runs-on=self-hosted"],
        ),
        ({"gatebot.toml": config("[confirm]", shards=4)}, ["--hardened", "--app"]),
    ],
)
def test_the_workflows_pass_actionlint_and_zizmor(repo, gatebot, write, files, flags):
    write(files)
    assert gatebot("init", *flags, cwd=repo.path).code == 0
    for command in ([program("actionlint")], [program("zizmor"), "--offline", "--strict-collection", "."]):
        done = subprocess.run(command, cwd=repo.path, capture_output=True, text=True)
        assert done.returncode == 0, done.stdout + done.stderr
    assert not any("workflow" in code for code in gatebot("doctor", "--json", cwd=repo.path).codes)
