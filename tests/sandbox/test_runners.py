"""The sandbox on a GitHub Actions runner, and tools that do not look at HOME."""

import os
import tempfile
from pathlib import Path

import pytest

from gatebot.sandbox.scratch import open_scratch
from tests.support.project import PYTHON, commit_base
from tests.support.sandboxes import use_sandbox

HARNESS = f"{PYTHON} -S harness.py"


def test_a_self_hosted_runner_s_files_are_hidden_and_its_tools_are_not(repo, gate, tmp_path, monkeypatch):
    opt = tmp_path / "opt"
    hidden = ["runner/.runner", "runner/.credentials_rsaparams", "runner/_work/other/other/cases.jsonl"]
    hidden += ["runners/second/.runner", "runners/second/_diag/log"]
    shown = ["runner/_work/_tool/node/lib", "cuda/lib"]
    for name in (*hidden, *shown, "runner/_work/_temp/file"):
        (opt / name).parent.mkdir(parents=True, exist_ok=True)
        (opt / name).write_text("x")
    monkeypatch.setattr("gatebot.sandbox.actions_runner.USUAL_PARENT", opt)
    monkeypatch.setenv("RUNNER_TEMP", str(opt / "runner/_work/_temp"))
    monkeypatch.setenv("RUNNER_TOOL_CACHE", str(opt / "runner/_work/_tool"))

    sandbox = use_sandbox("overlay", tmp_path, monkeypatch) + f'mounts = ["{opt}"]'
    commit_base(repo, top=sandbox, run=f"(cd {opt} && find . -type f) && {HARNESS}")
    ran = gate({"notes.txt": "new"}, "--hold")
    seen = (ran.folder / "logs/main/round-1-candidate.log").read_text().split()
    assert sorted(seen) == sorted(f"./{name}" for name in shown)


def test_the_password_file_names_the_arm_s_home(repo, gate, tmp_path, monkeypatch):
    """Java and ssh take the home folder from there, so Maven's .m2 would not last from setup to the pass."""
    home = f"$({PYTHON} -S home.py)"
    commit_base(
        repo,
        files={"home.py": "import os, pwd\nprint(pwd.getpwuid(os.getuid()).pw_dir)"},
        top=f'setup = "mkdir -p {home}/.m2"\n{use_sandbox("overlay", tmp_path, monkeypatch)}',
        run=f"test -d {home}/.m2 && {HARNESS}",
    )
    ran = gate({"notes.txt": "new"}, "--hold")
    assert ran.code == 0, ran


@pytest.mark.parametrize("own_choice", [False, True])
def test_the_arms_live_in_the_runner_s_temporary_folder_unless_tmpdir_is_set(monkeypatch, own_choice):
    with tempfile.TemporaryDirectory(dir="/tmp") as runner, tempfile.TemporaryDirectory(dir="/tmp") as own:
        monkeypatch.setenv("RUNNER_TEMP", runner)
        monkeypatch.setenv("TMPDIR", own if own_choice else "")
        monkeypatch.setattr("tempfile.tempdir", None)
        with open_scratch() as scratch:
            assert scratch.parent == Path(os.path.realpath(own if own_choice else runner))
