"""Times the action from an empty runner to the first line of a step, against the same install by pip."""

import os
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path

import yaml

from benchmarks.harness import Figure, measure_shortest_times

ROOT = Path(__file__).parents[1]
STEP = "plan"  # every run has it, also one that is out of scope
PIP_INSTALL = """
home=$(mktemp -d "$RUNNER_TEMP/gatebot.XXXXXX")
"$GATEBOT_PYTHON" -I -m venv "$home/venv"
"$home/venv/bin/python" -I -m pip install --quiet --disable-pip-version-check --no-compile \
  --require-hashes --only-binary :all: --requirement "$GATEBOT_SOURCE/requirements/runtime.txt"
packages=$("$home/venv/bin/python" -I -c 'import sysconfig; print(sysconfig.get_path("purelib"))')
echo "$GATEBOT_SOURCE" > "$packages/gatebot.pth"
echo "home=$home" >> "$GITHUB_OUTPUT"
"""


def measure(scratch: Path) -> Iterator[Figure]:
    steps = yaml.safe_load((ROOT / "action.yml").read_text())["runs"]["steps"]
    scripts = {step.get("id"): step.get("run") for step in steps}
    ours, with_pip = measure_shortest_times(
        lambda: _start_step(scratch, scripts["install"], scripts["gatebot"]),
        lambda: _start_step(scratch, PIP_INSTALL, scripts["gatebot"]),
        repeats=2,
    )
    detail = f"{ours:.1f} s / {with_pip:.1f} s"
    yield Figure(
        "empty runner to a step's first line, the action / pip", ours / with_pip, "at most", 0.2, detail
    )


def _start_step(scratch: Path, install_script: str, step_script: str) -> None:
    """Install on a runner with no cache and no compiled code, and run a step until it has printed a line."""
    runner = Path(tempfile.mkdtemp(dir=scratch))
    for name in ("gatebot", "schemas", "requirements"):
        shutil.copytree(ROOT / name, runner / name, ignore=shutil.ignore_patterns("__pycache__"))
    env = {
        "GITHUB_ACTIONS": "true",
        "GITHUB_OUTPUT": str(runner / "output"),
        "RUNNER_TEMP": str(runner),
        "XDG_CACHE_HOME": str(runner / "cache"),
        "GATEBOT_PYTHON": getattr(sys, "_base_executable", sys.executable),
        "GATEBOT_SOURCE": str(runner),
        "GATEBOT_STEP": STEP,
    }
    installed = _run_script(install_script, runner, env)
    if installed.returncode:
        raise RuntimeError(f"The install failed:\n{installed.stdout[-2000:]}")
    outputs = dict(line.split("=", 1) for line in (runner / "output").read_text().splitlines())
    # With no event to read, the step ends just after its first line.
    started = _run_script(step_script, runner, env | {"GATEBOT_HOME": outputs["home"]})
    if not started.stdout.startswith("::stop-commands::"):
        raise RuntimeError(f"The step did not start:\n{started.stdout[-2000:]}")


def _run_script(script: str, folder: Path, env: dict[str, str]) -> subprocess.CompletedProcess[str]:
    inherited = {name: value for name, value in os.environ.items() if not name.startswith("GITHUB_")}
    command = ["bash", "--noprofile", "--norc", "-eo", "pipefail", "-c", script]
    return subprocess.run(
        command, cwd=folder, env=inherited | env, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True
    )
