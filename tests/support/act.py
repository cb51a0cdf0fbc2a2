"""Run the shipped workflow, with action.yml itself, under act.

act opens a socket towards a public address whenever it starts, so it runs only in a network namespace with
nothing but loopback. The fake GitHub has to be there too, so this module is also the program that runs
inside.
"""

import hashlib
import json
import os
import re
import runpy
import shutil
import subprocess
import sys
import sysconfig
from pathlib import Path
from types import SimpleNamespace

from filelock import FileLock

from gatebot.github.workflows.templates import WorkflowSettings, render_workflow
from tests.support.fake_github import APP, APP_TOKEN, TOKEN, FakeGitHub
from tests.support.needs import ROOT, program, unavailable
from tests.support.repository import Repo

ACTION = "acme/gatebot@" + "1a" * 20
STAND_INS = Path(__file__).with_name("stand_ins")
RELEASED_WORKFLOWS = ROOT / "tests/data/workflows-0.1.0"
SYSTEM_PATH = "/usr/local/bin:/usr/bin:/bin:/usr/sbin:/sbin"

# Its environments start with this checkout and the tests' packages, all compiled. Its pip gives a uv that does nothing.
WARM_PYTHON = """#!/bin/sh
for last; do
  [ "$before" = --target ] && mkdir -p "$last/bin" && exec ln -s /bin/true "$last/bin/uv"
  before=$last
done
packages="$last/lib/python{version}/site-packages"
mkdir -p "$last/bin" "$packages"
ln -s "{python}" "$last/bin/python"
echo "home = $(dirname "{python}")" > "$last/pyvenv.cfg"
printf '%s\\n' "{root}" "{packages}" > "$packages/a-warm.pth"
"""
# First on PATH under act, whose steps run on this machine.
ADMINISTRATION = ("sudo", "apt-get", "sysctl")


def workflow(name="gate", **settings):
    return render_workflow(name, WorkflowSettings(ACTION, **settings))


def succeeded(*jobs):
    """Return what `Act.run` lists under "jobs" when all of these succeed."""
    return sorted(f"{job} success" for job in jobs)


def wheels():
    """Return a folder with the action's requirements, downloaded on first use."""
    runtime, uv = ROOT / "requirements/runtime.txt", ROOT / "requirements/uv.txt"
    folder = ROOT / ".tools/wheels"
    folder.mkdir(parents=True, exist_ok=True)
    stamp = folder / hashlib.sha256(runtime.read_bytes() + uv.read_bytes() + sys.version.encode()).hexdigest()
    with FileLock(folder / "lock"):
        if not stamp.exists():
            download = [sys.executable, "-m", "pip", "download", "--require-hashes", "--only-binary=:all:"]
            done = subprocess.run([*download, "-r", runtime, "-r", uv, "-d", folder], capture_output=True)
            if done.returncode:
                unavailable(f"cannot download the action's wheels: {done.stderr.decode()[-300:]}")
            stamp.touch()
    return folder


def stand_in_programs(folder, names):
    """Create programs that only add their command line to a file, and return that file."""
    folder.mkdir(parents=True, exist_ok=True)
    calls = folder / "calls"
    calls.touch()
    for name in names:
        (folder / name).write_text(f'#!/bin/sh\necho "{name} $*" >> "{calls}"\n')
        (folder / name).chmod(0o755)
    return calls


def in_namespace(story, folder, repo, cold=False):
    """Call `story(act)` where act may run, and return its JSON. Only `cold` installs anything."""
    act, unshare = program("act"), [program("unshare"), "--net"]
    unshare += ["--map-root-user"] if os.geteuid() else []
    isolated = [*unshare, "sh", "-c", 'ip link set lo up && exec "$@"', "sh"]
    calls = stand_in_programs(folder / "programs", ADMINISTRATION)
    path = [calls.parent, Path(program("bwrap")).parent, os.environ["PATH"], SYSTEM_PATH]
    env = {"PATH": ":".join(map(str, path)), "HOME": str(folder)}
    if subprocess.run([*isolated, "true"], env=env, capture_output=True).returncode:
        unavailable("cannot make a network namespace with loopback")

    for name in ("action", "empty"):
        (folder / name).mkdir(parents=True)
    # act copies the action for every job, and the checkout is large.
    for name in ("gatebot", "schemas", "requirements") if cold else ():
        shutil.copytree(ROOT / name, folder / "action" / name)
    shutil.copy(ROOT / "action.yml", folder / "action")
    python = Path(sys.executable) if cold else _warm_python(folder)
    asked = f"{story.__code__.co_filename}:{story.__name__}"
    inside = [sys.executable, "-m", __name__, act, folder, repo.path, asked, python]
    inside.append(wheels() if cold else folder / "empty")
    done = subprocess.run([*isolated, *inside], cwd=ROOT, env=env, capture_output=True, timeout=400)
    assert done.returncode == 0, done.stderr.decode()
    assert calls.read_text() == "", "the action may change only GitHub's own runners"
    print(done.stderr.decode())  # act's log, shown when the test fails
    return [SimpleNamespace(**ran) for ran in json.loads(done.stdout)]


def _warm_python(folder):
    script = folder / "python"
    script.write_text(
        WARM_PYTHON.format(
            python=sys._base_executable,
            version=sysconfig.get_python_version(),
            root=ROOT,
            packages=sysconfig.get_path("purelib"),
        )
    )
    script.chmod(0o755)
    return script


def _local_actions(folder, text):
    pinned = re.findall(r"uses: (actions/([\w-]+)@\w+)", text + (ROOT / "action.yml").read_text())
    return {ACTION: folder / "action"} | {action: STAND_INS / name for action, name in pinned}


class Act:
    def __init__(self, program, folder, github, variables):
        self.github, self.repo = github, github.repo
        self._program, self._folder, self._variables = program, folder, github.variables | variables
        self._runs = 0

    def run(self, text, name, event, commit="main", secrets=None, attempt=1, artifacts=None):
        """Run a workflow for an event. Its jobs check out `commit`, and find an earlier run's `artifacts`."""
        folder, github = self._folder, self.github
        self._runs += 1
        artifacts = Path(artifacts or folder / f"artifacts-{self._runs}")
        artifacts.mkdir(exist_ok=True)
        (folder / "workflow.yml").write_text(text)
        (folder / "event.json").write_text(json.dumps(event))
        variables = self._variables | {
            "GITHUB_RUN_ATTEMPT": attempt,
            "STAND_IN_COMMIT": self.repo.git("rev-parse", commit),
            "STAND_IN_ARTIFACTS": artifacts,
        }
        command = [self._program, name, "--json", "-e", folder / "event.json", "-W", folder / "workflow.yml"]
        command += ["-P", "ubuntu-latest=-self-hosted", "-P", "ubuntu-24.04=-self-hosted"]
        command += ["--container-daemon-socket", "-"]
        command += ["--no-skip-checkout", "--no-cache-server", "-s", f"GITHUB_TOKEN={TOKEN}"]
        command += ["--cache-server-addr", "127.0.0.1", "--artifact-server-addr", "127.0.0.1"]
        command += [f"--secret={name}={value}" for name, value in (secrets or {}).items()]
        command += [f"--env={name}={value}" for name, value in variables.items()]
        command += [
            f"--local-repository={name}={path}" for name, path in _local_actions(folder, text).items()
        ]
        done = subprocess.run(
            command,
            cwd=self.repo.path,
            env=os.environ | {"ACT_DISABLE_VERSION_CHECK": "1"},
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
        )
        lines = [json.loads(line) if line[:1] == "{" else {"msg": line} for line in done.stdout.splitlines()]
        log = "\n".join(line["msg"].rstrip() for line in lines)
        print(log, file=sys.stderr)
        verdict = artifacts / "gatebot-verdict/verdict.json"
        return {
            "code": done.returncode,
            "jobs": sorted(f"{line['jobID']} {line['jobResult']}" for line in lines if "jobResult" in line),
            "log": log,
            "artifacts": str(artifacts),
            "verdict": json.loads(verdict.read_text()) if verdict.exists() else None,
            "comments": [comment["body"] for comment in github.comments],
            "status": next((s["state"] for s in github.statuses[::-1] if s["context"] == "gatebot"), None),
            "exchanges": list(github.exchanges.values()),
        }


def _inside(act, folder, repository, asked, python, wheel_folder):
    up = json.loads(subprocess.check_output(["ip", "-json", "link", "show", "up"]))
    assert [link["ifname"] for link in up] == ["lo"], "act must have nothing but loopback"
    file, name = asked.rsplit(":", 1)
    variables = {
        "STAND_IN_PYTHON": python,
        "STAND_IN_APP": APP,
        "STAND_IN_APP_TOKEN": APP_TOKEN,
        "PIP_CONFIG_FILE": os.devnull,
        "PIP_NO_INDEX": "1",
        "PIP_FIND_LINKS": wheel_folder,
        "UV_OFFLINE": "1",
        "UV_FIND_LINKS": wheel_folder,
    }
    with FakeGitHub(Repo(Path(repository))) as github:
        return list(runpy.run_path(file)[name](Act(act, Path(folder), github, variables)))


if __name__ == "__main__":
    print(json.dumps(_inside(*sys.argv[1:])))
