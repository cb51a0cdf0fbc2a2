"""The YAML that the project ships."""

import re
import shutil
import subprocess

import pytest
import yaml

from gatebot.errors import GateError
from gatebot.github.workflows.templates import WorkflowSettings, render_workflow
from tests.support.act import ACTION, RELEASED_WORKFLOWS, workflow
from tests.support.needs import ROOT, program

VARIANTS = [
    {},
    {"sharded": True, "gateway_keys": ("FIRST_KEY", "SECOND_KEY")},
    {"confirm": True, "hardened": True, "snapshot_tokens": ("STORE",), "holdout_tokens": ("SEALED",)},
    {"sharded": True, "confirm": True, "hardened": True, "app": True, "secrets": ("MODEL_KEY",)},
]
NAMES = ("gate", "approval", "freshness", "release", "canary")
RENDERED = {f"{name}-{n}.yml": workflow(name, **each) for name in NAMES for n, each in enumerate(VARIANTS)}


@pytest.fixture
def shipped(repo):
    """A repository with the action, the project's own workflows, and those that users copy."""
    shutil.copytree(ROOT / ".github", repo.path / ".github")
    shutil.copy(ROOT / "action.yml", repo.path)
    for name, text in RENDERED.items():
        (repo.path / ".github/workflows" / name).write_text(text)
    return repo.path


def check(folder, *command):
    done = subprocess.run(command, cwd=folder, capture_output=True, text=True)
    return done.returncode, done.stdout + done.stderr


def test_actionlint_accepts_the_workflows_and_their_use_of_the_action(shipped):
    # actionlint reads an action's inputs and outputs only when it is local.
    for name, text in RENDERED.items():
        (shipped / f".github/workflows/local-{name}").write_text(text.replace(ACTION, "./"))
    for path in RELEASED_WORKFLOWS.glob("*/*.yml"):
        local = shipped / f".github/workflows/{path.parent.name}-{path.name}"
        local.write_text(path.read_text().replace(ACTION, "./"))
    assert check(shipped, program("actionlint")) == (0, "")


def test_zizmor_finds_nothing(shipped):
    code, output = check(shipped, program("zizmor"), "--offline", "--strict-collection", ".")
    assert code == 0, output
    assert all(name in output for name in ("action.yml", "ci.yml", *RENDERED))


def test_the_docs_show_the_rendered_workflow():
    page = (ROOT / "docs/github.md").read_text()
    blocks = re.findall(r"^```yaml\n(name: gatebot.*?)^```", page, re.M | re.S)
    assert blocks == [render_workflow("gate", WorkflowSettings())]


def test_only_a_job_that_checks_nothing_out_has_the_key():
    jobs = yaml.safe_load(workflow("release"))["jobs"]
    assert [name for name, job in jobs.items() if "secrets." in str(job)] == ["sign"]
    assert [step["uses"] for step in jobs["sign"]["steps"]] == [ACTION]


@pytest.mark.parametrize("settings", VARIANTS)
def test_candidate_code_meets_only_a_read_token_and_its_own_secrets(settings):
    """act ignores permissions, so nothing else would notice."""
    jobs = yaml.safe_load(workflow(**settings))["jobs"]
    for name, job in jobs.items():
        evaluates = any(step.get("with", {}).get("step") == "run" for step in job["steps"])
        assert evaluates == name.startswith(("evaluate", "confirm"))
        assert ("MODEL_KEY" in str(job)) == (evaluates and "secrets" in settings)
        if evaluates:
            assert (job["permissions"], "GATEBOT_" in str(job)) == ({"contents": "read"}, False)
        if "write" in job.get("permissions", {}).values():
            assert "actions/checkout" not in str(job)


@pytest.mark.parametrize(("name", "job"), [("gate", "evaluate"), ("canary", "canary")])
def test_the_gateways_keys_are_an_input_and_no_variable(name, job):
    step = yaml.safe_load(workflow(name, gateway_keys=("A", "B")))["jobs"][job]["steps"][-1]
    assert step["with"]["gateway-keys"] == "A=${{ secrets.A }}\nB=${{ secrets.B }}"
    assert "env" not in step


def test_each_token_goes_to_the_jobs_that_download_with_it():
    tokens = {
        name: {key: value for step in job["steps"] for key, value in step.get("env", {}).items()}
        for name, job in yaml.safe_load(workflow(**VARIANTS[2]))["jobs"].items()
    }
    assert [name for name in tokens if "STORE" in tokens[name]] == ["evaluate", "confirm"]
    assert [name for name in tokens if "SEALED" in tokens[name]] == ["evaluate", "reserve", "confirm"]
    assert tokens["evaluate"]["SEALED"] == "${{ github.job == 'confirm' && secrets.SEALED || '' }}"


@pytest.mark.parametrize("settings", VARIANTS)
def test_runner_2566_the_check_always_runs_and_needs_every_job(settings):
    jobs = yaml.safe_load(workflow(**settings))["jobs"]
    assert len(jobs) == 3 + 4 * ("sharded" in settings) + 2 * ("confirm" in settings)
    assert jobs["gatebot"]["if"] == "always()"
    assert set(jobs["gatebot"]["needs"]) == set(jobs) - {"gatebot"}


@pytest.mark.parametrize("text", ["self-hosted", "gpu", "true", "1.10", "a: b # c", "x\ny", "${{ vars.R }}"])
def test_a_label_and_a_branch_stay_text(text):
    rendered = yaml.safe_load(workflow("freshness", runs_on=text, branch=text))
    assert (rendered["jobs"]["freshness"]["runs-on"], rendered[True]["push"]["branches"]) == (text, [text])


@pytest.mark.parametrize(
    "settings",
    [{"action": "gatebot"}, {"secrets": ("A B",)}, {"secrets": ("gatebot_ledger_key",)}, {"app": True}],
)
def test_settings_that_would_give_a_broken_or_unsafe_workflow_are_refused(settings):
    with pytest.raises(GateError):
        WorkflowSettings(**settings)


def test_no_expression_is_expanded_inside_a_script():
    steps = yaml.safe_load((ROOT / "action.yml").read_text())["runs"]["steps"]
    assert not [step for step in steps if "${{" in step.get("run", "")]
