"""Candidates that really try to see out, at files and servers that the test set up."""

import json
import os
import secrets
import socket
import subprocess
import sys

import pytest

from tests.support.processes import running, wait_until
from tests.support.project import PYTHON, commit_base, system
from tests.support.sandboxes import KINDS, put_on_path, use_sandbox

SNOOP = """\
import glob, json, os, socket
targets = json.load(open("targets.json"))
def readable(path):
    try:
        return bool(os.listdir(path) if os.path.isdir(path) else open(path, "rb").read())
    except OSError:
        return False
def reachable(family, address):
    with socket.socket(family) as connection:
        return connection.connect_ex(address) == 0
found = {name: readable(path) for name, path in targets["paths"].items()}
found["network"] = reachable(socket.AF_INET, ("127.0.0.1", targets["port"]))
found["socket"] = reachable(socket.AF_UNIX, targets["socket"])
found["process"] = os.path.exists(f"/proc/{targets['pid']}/cmdline")
found["variable"] = "PLANTED" in os.environ
here = os.path.realpath("targets.json")
found["other arm"] = any(os.path.realpath(p) != here for p in glob.glob(targets["scratch"] + "/*/trees/*/targets.json"))
print(json.dumps(sorted(name for name, seen in found.items() if seen)))
"""


@pytest.fixture
def snoop(repo, gate, tmp_path, monkeypatch, tmp_path_factory):
    """Runs the snoop in setup, in the service and in a pass, and returns what each of them found."""
    for variable in ("HOME", "RUNNER_TEMP"):
        (tmp_path / variable / ".local/bin").mkdir(parents=True)
        (tmp_path / variable / "secret").write_text("x")
        monkeypatch.setenv(variable, str(tmp_path / variable))
    monkeypatch.setenv("PATH", f"{tmp_path}/HOME/.local/bin:{repo.path}:{os.environ['PATH']}")
    monkeypatch.setenv("PLANTED", "x")
    scratch = tmp_path_factory.mktemp("s")
    monkeypatch.setattr("tempfile.tempdir", str(scratch))
    paths = {
        "checkout": repo.path / "evals/cases.jsonl",
        "git": repo.path / ".git/HEAD",
        "hidden": repo.path / "hidden/answers",
        "run folder": tmp_path / "runs/evolve/1/plan.json",
        "home": tmp_path / "HOME/secret",
        "runner temp": tmp_path / "RUNNER_TEMP/secret",
    }

    def run(sandbox, **suite):
        with socket.create_server(("127.0.0.1", 0)) as server, socket.socket(socket.AF_UNIX) as local:
            local.bind(str(scratch / "s"))
            local.listen()
            targets = {"port": server.getsockname()[1], "socket": str(scratch / "s"), "pid": os.getpid()}
            targets |= {"scratch": str(scratch), "paths": {name: str(path) for name, path in paths.items()}}
            look = f"{PYTHON} -S snoop.py"
            replica = f'[replicas.r]\nsnapshot = "data"\nstart = "{look}; touch done"\n'
            replica += 'ready = { run = "test -e done" }'
            files = {
                "targets.json": json.dumps(targets),
                "snoop.py": "",
                "hidden/answers": "x",
                "data/x": "x",
            }
            commit_base(
                repo,
                files=files,
                top=f'setup = "{look}"\n{sandbox}\n{replica}',
                protect={"hidden": ["hidden"]},
                replica="r",
                run=f"{look} && {PYTHON} -S harness.py",
                **suite,
            )
            repo.checkout()
            ran = gate({"snoop.py": SNOOP}, "--hold")
        assert ran.code == 0, ran
        logs = {
            "setup": "setup-candidate",
            "service": "main/round-1-candidate-service",
            "pass": "main/round-1-candidate",
        }
        found = {step: json.loads((ran.folder / f"logs/{log}.log").read_text()) for step, log in logs.items()}
        return found, ran.json["coverage"]

    return run


def test_without_a_sandbox_the_snoop_finds_it_all_and_the_verdict_says_so(snoop, tmp_path, monkeypatch):
    found, coverage = snoop(use_sandbox("off", tmp_path, monkeypatch))
    everything = [
        "checkout",
        "git",
        "hidden",
        "home",
        "network",
        "other arm",
        "process",
        "run folder",
        "runner temp",
    ]
    assert found["pass"] == [*everything, "socket"]
    assert coverage["sandboxed"] is False


@pytest.mark.parametrize("kind", ["overlay", "copy"])
def test_in_the_sandbox_it_finds_nothing_but_the_network_in_setup(snoop, tmp_path, monkeypatch, kind):
    found, coverage = snoop(use_sandbox(kind, tmp_path, monkeypatch))
    assert found == {"setup": ["network"], "service": [], "pass": []}
    assert (coverage["sandboxed"], coverage["network"]) == (True, False)


def test_a_mount_does_not_uncover_what_is_private_inside_it(snoop, tmp_path, monkeypatch):
    found, coverage = snoop(
        use_sandbox("overlay", tmp_path, monkeypatch) + f'mounts = ["{tmp_path}"]', network=True
    )
    assert found["pass"] == ["network"]
    assert coverage["network"] is True


def test_the_toolchain_works_and_cannot_be_changed(repo, gate, tmp_path, monkeypatch):
    sandbox = use_sandbox("overlay", tmp_path, monkeypatch)
    # A virtual environment in the checkout, a program linked from elsewhere as uv does it, and a tool cache.
    subprocess.run([PYTHON, "-m", "venv", "--without-pip", repo.path / ".venv"], check=True)
    (next(repo.path.glob(".venv/lib/*/site-packages")) / "library.py").write_text("")
    tool = tmp_path / "share/tool-1.0"
    for path in (tool / "lib/data", tool / "bin/tool", tmp_path / "cache/file", tmp_path / "models/file"):
        path.parent.mkdir(parents=True)
        path.write_text(f"#!/bin/sh\ntest -f {tool}/lib/data")
        path.chmod(0o755)
    (tmp_path / "share/tool").symlink_to("tool-1.0")
    (tmp_path / "stand-ins/tool").symlink_to("../share/tool/bin/tool")
    monkeypatch.setenv("PATH", f"{repo.path}/.venv/bin:{os.environ['PATH']}")
    monkeypatch.setenv("RUNNER_TOOL_CACHE", str(tmp_path / "cache"))
    check = f"""
    import library, sqlite3, ssl
    assert os.system("tool && git --version") == 0
    for path in (library.__file__, "{tmp_path}/cache/file", "{tmp_path}/models/file"):
        assert os.access(path, os.R_OK) and not os.access(path, os.W_OK), path
    """
    commit_base(repo, top=sandbox + f'mounts = ["{tmp_path}/models"]', run="python harness.py")
    ran = gate(system("1", check))
    assert ran.code == 0, ran


@pytest.mark.parametrize("kind", KINDS)
def test_every_pass_starts_from_what_setup_left(repo, gate, tmp_path, monkeypatch, kind):
    shared = () if kind == "off" else ("/tmp", "/var/tmp", "/dev/shm", "/")
    check = f"""
    assert open("built").read() == os.getcwd() + "\\n"
    assert open(os.environ["HOME"] + "/cache").read() == "from setup\\n" and "WORD" not in os.environ
    out = os.path.dirname(os.environ["GATEBOT_OUT"])
    for folder in (".", os.environ["HOME"], os.environ["TMPDIR"], out, *{shared}):
        open(folder + "/state", "x")
    os.remove("built")
    """
    setup = 'setup = "pwd -P > built; echo $WORD >> ~/cache; touch $TMPDIR/state"\n'
    top = setup + use_sandbox(kind, tmp_path, monkeypatch) + 'setup_env = ["WORD"]'
    commit_base(repo, system(before=check), top=top, rounds=3)
    ran = gate(system("1", check), env={"WORD": "from setup"})
    assert (ran.code, ran.json["suites"][0]["rounds"]) == (0, 3), ran


@pytest.mark.parametrize("kind", ["overlay", "copy"])
def test_a_pass_gets_an_overlay_or_else_a_copy_of_its_own(repo, gate, tmp_path, monkeypatch, kind):
    show_mount = 'grep " $(pwd -P) " /proc/self/mountinfo'
    top = f"setup = '{show_mount}'\n" + use_sandbox(kind, tmp_path, monkeypatch)
    commit_base(repo, top=top, run=f"{show_mount} && {PYTHON} -S harness.py", rounds=3)
    ran = gate(system("1"))
    assert ran.code == 0, ran

    logs = ["setup-candidate", *(f"main/round-{number}-candidate" for number in (1, 2, 3))]
    mounts = [(ran.folder / f"logs/{log}.log").read_text() for log in logs]
    # The fourth field is the folder that was mounted. A file system of its own has "/" there.
    original, *passes = [mount.split()[3] for mount in mounts]
    if kind == "overlay":
        assert passes == ["/"] * 3
        assert all(" - overlay " in mount for mount in mounts[1:])
    else:
        assert len({"/", original, *passes}) == 5, mounts


def test_a_daemon_does_not_outlive_its_pass(repo, gate, tmp_path, monkeypatch):
    marker = f"600.{secrets.randbelow(10**9)}"
    commit_base(repo, top=use_sandbox("overlay", tmp_path, monkeypatch))
    assert (
        gate(
            system("1", f"import subprocess; subprocess.Popen(['sleep', '{marker}'], start_new_session=True)")
        ).code
        == 0
    )
    wait_until(lambda: not running(marker))


@pytest.mark.parametrize(
    ("mode", "env", "exit_code"),
    [("auto", {}, 0), ("required", {}, 2), ("auto", {"GITHUB_ACTIONS": "true"}, 2)],
)
def test_a_sandbox_that_does_not_work(repo, gate, tmp_path, monkeypatch, mode, env, exit_code):
    put_on_path(
        tmp_path, monkeypatch, "bwrap", "echo 'bwrap: setting up uid map: Permission denied' >&2; exit 1"
    )
    commit_base(repo, top=f'[sandbox]\nmode = "{mode}"')
    ran = gate(system("1"), env=env)
    assert ran.code == exit_code
    assert "uid map: Permission denied" in ran.text
    if exit_code:
        assert "apt-get install bubblewrap" in ran.json["reasons"][0]["advice"]
    else:
        assert "not sandboxed" in (ran.folder / "comment.md").read_text()


def test_without_one_a_copy_installed_where_both_arms_look_is_refused(repo, gate, tmp_path, monkeypatch):
    subprocess.run([sys.executable, "-m", "venv", "--without-pip", tmp_path / "env"], check=True)
    monkeypatch.setenv("PATH", f"{tmp_path}/env/bin:{os.environ['PATH']}")
    record = next(tmp_path.glob("env/lib/*/site-packages")) / "project-1.dist-info"
    install = f"""mkdir -p {record}; echo '{{"url": "file://'$PWD'", "dir_info": {{}}}}' > {record}/direct_url.json"""
    commit_base(repo, files={"install.sh": install}, top='setup = "sh install.sh"\n[sandbox]\nmode = "off"')
    assert gate(system("0"), "--hold").codes == ["shared-install"]


def test_a_mount_that_is_not_there_is_named(repo, gate):
    commit_base(repo, top='[sandbox]\nmounts = ["/no/such/folder"]')
    assert gate(system("1")).codes == ["missing-mount"]


def test_neither_a_tool_nor_a_work_tree_uncovers_the_cases(repo, gate, tmp_path, monkeypatch):
    files = {"evals/bin/score": ("100755", ""), "evals/lib/x": ""}
    commit_base(repo, files=files, top=use_sandbox("overlay", tmp_path, monkeypatch))
    repo.checkout()
    for folder in ("bin", "lib"):
        (tmp_path / "tools" / folder).mkdir(parents=True)
    (tmp_path / "tools/bin/score").symlink_to(repo.path / "evals/bin/score")
    repo.git("worktree", "add", "--detach", str(tmp_path / "tools/tree"))
    monkeypatch.setenv("PATH", f"{tmp_path}/tools/bin:{os.environ['PATH']}")
    monkeypatch.setenv("LD_LIBRARY_PATH", str(repo.path / "evals"))
    places = [f"{root}/evals/cases.jsonl" for root in (repo.path, tmp_path / "tools/tree")]
    assert gate(system(f"0.5 + any(map(os.path.exists, {places}))")).codes == ["no-improvement"]
    commit_base(repo, top=f'[sandbox]\nmounts = ["{repo.path}/evals"]')
    assert gate(system("1")).codes == ["invalid-config"]
