"""A confirmation as part of a run: its owner, its status, cancelling it, and the arms that it reuses."""

import subprocess
import sys
import time

import pytest

from tests.confirmation.test_confirmation import HOLDOUT, HONEST, VISIBLE, split
from tests.support.project import commit_base, system


@pytest.fixture(autouse=True)
def key(monkeypatch):
    monkeypatch.setenv("GATEBOT_LEDGER_KEY", "the ledger's key")


def commit_project(repo, top=""):
    commit_base(repo, None, split(VISIBLE, HOLDOUT), top=f"{top}\n[confirm]", split="evals/split.json")


def test_a_confirmation_has_an_owner_shows_in_status_and_obeys_cancel(repo, gatebot, tmp_path):
    commit_project(repo)
    repo.commit("slow", {"system.py": system("0.9 if isinstance(i, int) else __import__('time').sleep(600)")})
    run = tmp_path / "run"

    def call(*args):
        return gatebot(*args, "--json", cwd=repo.path)

    call("plan", "main", "slow", "--out", run)
    call("run", run, "--shard", 1)
    status = call("status", run).json
    assert (status["state"], status["confirmation"]["state"]) == ("partial", "queued")
    with subprocess.Popen([sys.executable, "-m", "gatebot", "run", run], cwd=repo.path) as worker:
        try:
            while worker.poll() is None and not (run / "confirmation.json").exists():
                time.sleep(0.05)
            status = call("status", run).json
            assert (status["state"], status["confirmation"]["state"]) == ("running", "running")
            assert call("run", run).codes == ["shard-busy"]
            call("cancel", run)
            assert worker.wait(60) == 2
        finally:
            worker.terminate()
    assert [(each["outcome"], each["spent"]) for each in call("ledger").json["attempts"]] == [(None, True)]


def test_a_cancelled_run_leaves_nothing_that_says_pass(repo, gate, gatebot):
    commit_project(repo)
    ran = gate(HONEST)
    assert gatebot("status", ran.folder, "--json").json["confirmation"]["state"] == "completed"
    gatebot("cancel", ran.folder)
    assert {path.name for path in ran.folder.glob("*.*")} == {"plan.json", "cancelled.json"}


def test_confirmation_reuses_the_arms_that_screening_set_up(repo, gate, tmp_path):
    count = tmp_path / "count"
    commit_project(repo, f'setup = "echo once >> {count}"\n[sandbox]\nmode = "off"')
    assert gate(HONEST).json["confirmation"]["outcome"] == "pass"
    assert count.read_text().split() == ["once", "once"]
