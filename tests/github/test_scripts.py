"""The shell scripts of action.yml, on a PATH that has only stand-ins."""

import subprocess

import pytest
import yaml

from tests.support.act import ADMINISTRATION, stand_in_programs
from tests.support.needs import ROOT, program

STEPS = {
    step.get("name"): step for step in yaml.safe_load((ROOT / "action.yml").read_text())["runs"]["steps"]
}
SANDBOX = STEPS["Install and enable bubblewrap"]
INSTALL = STEPS["Install gatebot in a private environment"]
STAND_IN_PYTHON = """
case $LD_LIBRARY_PATH in */x64/lib) ;; *) echo "libpython3.12.so.1.0: cannot open" >&2; exit 127 ;; esac
for last; do
  [ "$before" = --target ] && mkdir -p "$last/bin" && exec ln -s "$UV" "$last/bin/uv"
  before=$last
done
case $* in
  *"-m venv"*) mkdir -p "$last/bin" && ln -sf "$0" "$last/bin/python" ;;
  *sysconfig*) echo "$RUNNER_TEMP" ;;
esac
"""


def run(step, folder, **env):
    command = [program("bash"), "--noprofile", "--norc", "-eo", "pipefail", "-c", step["run"]]
    return subprocess.run(command, env={"PATH": str(folder), **env}, capture_output=True, text=True)


def verbs(calls):
    words = calls.read_text().split()
    return [word for word in words if word in ("install", "update", "sysctl")]


@pytest.mark.parametrize(("present", "expected"), [([], ["install", "sysctl"]), (["bwrap"], ["sysctl"])])
def test_bubblewrap_is_installed_if_absent_and_enabled(tmp_path, present, expected):
    calls = stand_in_programs(tmp_path, [*ADMINISTRATION, *present])
    assert (run(SANDBOX, tmp_path).returncode, verbs(calls)) == (0, expected)


def test_old_package_lists_are_updated(tmp_path):
    calls = stand_in_programs(tmp_path, ADMINISTRATION)
    with (tmp_path / "sudo").open("a") as sudo:
        sudo.write(f'[ "$2" != update ] || : > {tmp_path}/updated\n[ -e {tmp_path}/updated ]\n')
    assert (run(SANDBOX, tmp_path).returncode, verbs(calls)) == (
        0,
        ["install", "update", "install", "sysctl"],
    )


def test_only_github_s_own_runners_are_changed():
    assert "runner.environment == 'github-hosted'" in SANDBOX["if"].split(" && ")
    assert [step for step in STEPS.values() if "sudo" in step.get("run", "")] == [SANDBOX]


@pytest.fixture
def install(tmp_path):
    """Run the install step with a stand-in for setup-python's build, which needs the libpython beside it."""
    tool = tmp_path / "_work/_tool/Python/3.12.1/x64"
    calls = stand_in_programs(tool / "bin", ["python"])
    (tool / "lib").mkdir()
    (tool / "lib/libpython3.12.so.1.0").touch()
    with (tool / "bin/python").open("a") as python:
        python.write(STAND_IN_PYTHON)

    def run_install(uv):
        env = {"GATEBOT_PYTHON": str(tool / "bin/python"), "GATEBOT_SOURCE": "action", "UV": program(uv)}
        env |= {
            "RUNNER_TEMP": str(tmp_path),
            "GITHUB_OUTPUT": str(tmp_path / "output"),
            "LD_LIBRARY_PATH": "/own",
        }
        done = run(INSTALL, "/usr/bin:/bin", **env)
        assert done.returncode == 0, done.stderr
        outputs = dict(line.split("=", 1) for line in (tmp_path / "output").read_text().splitlines())
        return outputs, calls.read_text()

    return run_install


def test_python_starts_on_a_self_hosted_runner_in_both_steps(install, tmp_path):
    outputs, calls = install(uv="true")
    assert outputs["libraries"].startswith("/own:")
    assert "runtime.txt" not in calls  # uv installed it

    env = {
        "GATEBOT_HOME": outputs["home"],
        "GATEBOT_LIBRARIES": outputs["libraries"],
        "GATEBOT_STEP": "freshness",
    }
    assert run(STEPS["Run gatebot"], "/usr/bin:/bin", **env).returncode == 0


def test_the_gateways_keys_reach_only_gatebots_standard_input(tmp_path):
    naming = [name for name, step in STEPS.items() if "inputs.gateway-keys }}" in str(step)]
    assert naming == ["Run gatebot"]
    assert "inputs.gateway-keys" in STEPS["Run gatebot"]["env"]["GATEBOT_KEYS"]

    stand_in_programs(tmp_path / "venv/bin", ["python"])
    with (tmp_path / "venv/bin/python").open("a") as python:
        python.write("env >&2; cat\n")
    env = {"GATEBOT_HOME": str(tmp_path), "GATEBOT_STEP": "run", "GATEBOT_KEYS": "NAME=the-key"}
    printed = run(STEPS["Run gatebot"], "/usr/bin:/bin", **env).stdout
    assert [line for line in printed.splitlines() if "the-key" in line] == ["NAME=the-key"]


def test_uv_and_what_it_installs_are_pinned_by_hash_and_not_cached_across_jobs(install, tmp_path):
    uv_calls = stand_in_programs(tmp_path / "tools", ["uv"])
    outputs, calls = install(uv=str(tmp_path / "tools/uv"))
    [of_uv] = [line for line in calls.splitlines() if "requirements/uv.txt" in line]
    assert {"--require-hashes", "--no-cache-dir"} <= set(of_uv.split())
    by_uv = uv_calls.read_text()
    assert {"--require-hashes", "--no-config", "action/requirements/runtime.txt"} <= set(by_uv.split())
    assert f"--cache-dir {outputs['home']}/cache --python {outputs['home']}/venv/" in by_uv


def test_pip_installs_the_same_hashes_where_uv_cannot(install):
    _, calls = install(uv="false")
    [line] = [line for line in calls.splitlines() if "runtime.txt" in line]
    assert "--require-hashes" in line


@pytest.mark.parametrize(
    ("step", "given", "complaint"),
    [
        ("report", "needs signing-key  subjects", ""),
        ("run", "needs signing-key", "does not take the input signing-key"),
        ("canary", "gateway-keys", ""),
        ("report", "needs gateway-keys", "does not take the input gateway-keys"),
        ("freshness", "ref", "does not take the input ref"),
        ("freshness", "app-token app-slug", ""),
        ("approval", "app-token", "go together"),
        ("sign", "", "must be plan, run"),
    ],
)
def test_an_input_that_a_step_would_ignore_is_refused(tmp_path, step, given, complaint):
    done = run(STEPS["Check the inputs"], tmp_path, GATEBOT_STEP=step, GATEBOT_GIVEN=given)
    assert (done.returncode, complaint in done.stdout) == (2 if complaint else 0, True)
