"""Doctor reads a workflow as YAML, however it is written."""

import json

import pytest
import yaml

from tests.support.project import config
from tests.support.sealing import HOLDOUT

GATE = ".github/workflows/gatebot.yml"
OTHER = ".github/workflows/other.yml"
UNREADABLE = {
    "open bracket": ("name: x\non: [push\njobs: {}\n", "line 3, is not YAML"),
    "tab": ("jobs:\n\ta: {}\n", "line 2, is not YAML"),
    "python tag": ("on: !!python/name:os.getcwd\n", "line 1, is not YAML"),
    "control character": ("name: \x1b[2J\n", "control character"),
    "date": ("name: 2030-13-01\n", "a date"),
    "empty": ("", "is not a workflow"),
    "deep": ("- " * 2000, "nested too deeply"),
    "long": ("#" * 1_000_001, "more than 1,000,000 characters"),
}


@pytest.fixture
def gate(doctor, repo):
    """The gate's workflow as init writes it, parsed, with `on` as text."""
    document = yaml.safe_load((repo.path / GATE).read_text())
    document["on"] = document.pop(True)
    return document


@pytest.mark.parametrize(("text", "cause"), UNREADABLE.values(), ids=UNREADABLE)
def test_an_unreadable_workflow_fails_only_if_it_is_gatebots(doctor, text, cause):
    ran = doctor({OTHER: text})
    [note] = ran.checks["workflows"]["notes"]
    assert ran.code == 0 and note.startswith(OTHER) and cause in note
    ran = doctor({GATE: text})
    assert (ran.code, ran.codes) == (1, ["invalid-workflow"])
    assert ran.message.startswith(GATE) and cause in ran.message


def test_the_layout_does_not_matter(doctor, repo, gate):
    saved_on_windows = "\ufeff" + (repo.path / GATE).read_text().replace("\n", "\r\n")
    for text in (saved_on_windows, json.dumps(gate), yaml.safe_dump(gate, indent=4, default_style='"')):
        assert doctor({GATE: text}).checks["workflows"]["state"] == "passed"


@pytest.mark.parametrize(
    ("on", "codes"),
    [("pull_request", []), (["push", "pull_request_target"], []), ({"push": None}, ["missing-workflow"])],
)
def test_the_trigger_is_read_from_on(doctor, gate, on, codes):
    assert doctor({GATE: json.dumps(gate | {"on": on})}).codes == codes


@pytest.mark.parametrize(
    ("condition", "codes"),
    [("${{ always() }}\n", []), ("always() && false", ["invalid-workflow"]), (None, ["invalid-workflow"])],
)
def test_always_must_be_the_jobs_own_condition(doctor, gate, condition, codes):
    gate["jobs"]["gatebot"]["if"] = condition
    gate["jobs"]["gatebot"]["steps"][0]["if"] = "always()"
    assert doctor({GATE: yaml.safe_dump(gate)}).codes == codes


@pytest.mark.parametrize(
    "text", ["on:\njobs: 1", "on: [[]]\njobs: {a: 1, b: {steps: 1}, c: {steps: [1, {with: 1, uses: 1}]}}"]
)
def test_parts_of_the_wrong_type_read_as_empty(doctor, text):
    assert doctor({GATE: text}).codes == ["missing-workflow"]


def test_a_variable_is_found_in_a_workflow_that_contains_itself(doctor, gate):
    gate["env"] = {"MODEL_KEY": "1", "LOOP": gate}
    files = {"gatebot.toml": config(run="true", env=["MODEL_KEY", "OTHER_KEY"]), GATE: yaml.safe_dump(gate)}
    [note] = doctor(files).checks["workflows"]["notes"]
    assert "does not set OTHER_KEY." in note


def test_the_holdouts_key_belongs_to_the_confirm_job_alone(doctor, gate):
    def check():
        files = {"gatebot.toml": config("[confirm]", run="true", holdout=HOLDOUT), GATE: yaml.safe_dump(gate)}
        return doctor(files)

    jobs = gate["jobs"]
    assert check().checks["workflows"]["state"] == "passed"
    without_key = jobs["evaluate"]["steps"]
    jobs["evaluate"]["steps"] = jobs["confirm"]["steps"]
    assert "outside the confirm job" in check().text
    jobs["evaluate"]["steps"] = jobs["confirm"]["steps"] = without_key
    [note] = check().checks["workflows"]["notes"]
    assert "does not set GATEBOT_HOLDOUT_KEY" in note
