"""examples/loop/night.sh, with a script in place of the agent."""

import json
import os
import subprocess
from pathlib import Path

from tests.support.needs import ROOT, program
from tests.support.project import commit_base, system
from tests.support.repository import IDENTITY

SCRIPT = ROOT / "examples/loop/night.sh"
# It keeps what it was told, and copies in the files of its next idea.
AGENT = """
idea=$(ls -d "$0"/* | head -n 1)
[ -z "${GATEBOT_LEDGER_KEY:-}${GATEBOT_HOLDOUT_KEY:-}" ] || exit
cat > "$0.told" && cp -r "$idea"/. . && rm -r "$idea" && basename "$idea"
"""


def run_night(repo, tmp_path, ideas):
    for name, files in ideas.items():
        (tmp_path / "ideas" / name).mkdir(parents=True)
        for path, text in files.items():
            (tmp_path / "ideas" / name / path).write_text(text)
    path = f"{Path(program('gatebot')).parent}:{os.environ['PATH']}"
    keys = {"GATEBOT_LEDGER_KEY": "k" * 64, "GATEBOT_HOLDOUT_KEY": "h" * 64}
    env = os.environ | IDENTITY | keys | {"PATH": path, "TMPDIR": str(tmp_path)}
    command = [SCRIPT, "main", str(len(ideas)), "sh", "-c", AGENT, tmp_path / "ideas"]
    return subprocess.run(command, cwd=repo.path, env=env, capture_output=True, text=True)


def test_the_loop_keeps_the_gain_drops_the_rest_and_makes_one_claim(repo, tmp_path):
    commit_base(repo)
    repo.checkout()
    ideas = {"1-better": {"system.py": system("0.8")}, "2-cheat": {"harness.py": ""}, "3-nothing": {}}
    done = run_night(repo, tmp_path, ideas)
    assert done.returncode == 0, done.stdout + done.stderr
    assert repo.git("log", "--format=%s", "main..HEAD") == "1-better"
    assert json.loads((tmp_path / "ideas.told").read_text())["step"]["decision"] == "discard"
    assert "Nothing had to run now" in done.stdout and "improved from" in done.stdout


def test_the_loop_refuses_to_start_on_uncommitted_work(repo, tmp_path):
    commit_base(repo)
    repo.checkout()
    (repo.path / "notes.txt").write_text("mine")
    done = run_night(repo, tmp_path, {"1-worse": {"system.py": system("0.1")}})
    assert (done.returncode, (repo.path / "notes.txt").read_text()) == (2, "mine")


def test_the_manual_shows_the_script_as_it_is():
    assert SCRIPT.read_text() in (ROOT / "docs/loop.md").read_text()
