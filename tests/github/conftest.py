import json
import re
import shutil
import subprocess
import time
from types import SimpleNamespace

import pytest
from click.testing import CliRunner

from gatebot import retry
from gatebot.cli.main import main
from gatebot.github.api import client, workflow_runs
from tests.conftest import Ran
from tests.support import gated, openapi
from tests.support.fake_github import REPOSITORY, TOKEN, FakeGitHub

CHECKED = set()  # the kinds of request that have been compared with GitHub's description


@pytest.fixture
def github(repo, monkeypatch):
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    repo.commit("main", gated.FILES)
    with FakeGitHub(repo) as fake:
        yield fake
    for kind in fake.exchanges.keys() - CHECKED:
        assert openapi.find_problems(*fake.exchanges[kind]) == []
        CHECKED.add(kind)


@pytest.fixture(autouse=True)
def waits(monkeypatch):
    """The pauses that the client asked for, none of which is taken."""
    asked = []
    for module in (client, retry, workflow_runs):
        monkeypatch.setattr(module, "time", SimpleNamespace(sleep=asked.append, monotonic=time.monotonic))
    return asked


class WorkflowRun:
    """Does what the workflow does, in this process: each job starts empty, and files pass as artifacts."""

    def __init__(self, github, home, event, name):
        self.github, self.home, self.name = github, home, name
        self.workspace, self.artifacts = home / "workspace", home / "artifacts"
        self.folder = home / "job/run"  # the latest job's
        self.needs = {"plan": {"result": "skipped"}, "evaluate": {"result": "skipped"}}
        self.token, self.keys, self.variables, self.attempt = TOKEN, "", {}, 1
        self.job_name, self.id = "gatebot", 77
        self.artifacts.mkdir()
        (home / "event.json").write_text(json.dumps(event))

    def checkout(self, *flags):
        shutil.rmtree(self.workspace, ignore_errors=True)
        subprocess.run(
            ["git", "clone", "-q", *flags, self.github.repo.path.as_uri(), self.workspace], check=True
        )
        self.git("remote", "set-url", "origin", f"{self.github.url}/{REPOSITORY}")

    def git(self, *arguments):
        return subprocess.check_output(["git", *arguments], cwd=self.workspace, text=True).strip()

    def step(self, name, *arguments):
        output, summary = self.home / "output", self.home / "summary"
        output.write_text("")
        summary.write_text("")
        if name not in ("verify", "relay"):
            shutil.rmtree(self.folder.parent, ignore_errors=True)
        for artifact in self.artifacts.iterdir() if "--needs" in arguments else []:
            shutil.copytree(artifact, self.folder.with_name("inbox") / artifact.name)
        env = self.github.variables | {
            "GITHUB_ACTIONS": "true",
            "GITHUB_EVENT_NAME": self.name,
            "GITHUB_EVENT_PATH": str(self.home / "event.json"),
            "GITHUB_WORKSPACE": str(self.workspace),
            "GITHUB_RUN_ID": str(self.id),
            "GITHUB_REF_NAME": "main",
            "GITHUB_JOB": self.job_name,
            "GITHUB_RUN_ATTEMPT": str(self.attempt),
            "GITHUB_OUTPUT": str(output),
            "GITHUB_STEP_SUMMARY": str(summary),
        }
        folder = [] if name in ("freshness", "verify", "approval") else [str(self.folder)]
        command, secrets = ["github", name, *folder, *map(str, arguments)], f"{self.token}\n{self.keys}\n"
        result = CliRunner().invoke(main, command, secrets, env | self.variables, catch_exceptions=False)
        ran = Ran(result)
        assert "internal-error" not in ran.text, ran
        ran.log, ran.summary = result.output, summary.read_text()
        ran.outputs = {
            m[1]: m[3] for m in re.finditer(r"(\w+)<<(\w+)\n(.*?)\n\2\n", output.read_text(), re.S)
        }
        uploaded = ran.outputs.pop("parcel", None)
        if uploaded:
            shutil.rmtree(self.artifacts / uploaded, ignore_errors=True)
            self.folder.with_name("outbox").joinpath(uploaded).rename(self.artifacts / uploaded)
        return ran

    def job(self, job, step, *arguments):
        self.job_name = job
        ran = self.step(step, "--json", *arguments)
        self.needs[job] = {"result": "failure" if ran.code else "success", "outputs": ran.outputs}
        return ran

    def plan(self):
        self.checkout("--depth=1")
        return self.job("plan", "plan")

    def after(self, *jobs):
        return "--needs", json.dumps({job: self.needs[job] for job in ("plan", *jobs)})

    def evaluate(self, job="evaluate", *after, matrix=None):
        self.checkout("--depth=1")
        return self.job(job, "run", *self.after(*after), "--matrix", json.dumps(matrix))

    def report(self, flags=("--json",)):
        return self.step("report", *flags, "--needs", json.dumps(self.needs))

    def all(self):
        if self.plan().outputs.get("evaluate") == "true":
            self.evaluate()
        return self.report()

    @property
    def planned(self):
        return json.loads((self.artifacts / "plan/plan.json").read_text())


@pytest.fixture
def start(github, tmp_path_factory):
    """A run of the workflow for a pull request's number, or for an event and its name."""

    def run(event, name="pull_request"):
        event = github.pull_event(event) if isinstance(event, int) else event
        return WorkflowRun(github, tmp_path_factory.mktemp("workflow"), event, name)

    return run


@pytest.fixture
def propose(github, start):
    """Push a branch, open its pull request, and start a run."""

    def run(files, branch="evolve/change", message="change", **pull):
        github.repo.commit(branch, files, message)
        return start(github.open_pull(branch, **pull))

    return run


@pytest.fixture
def notify(github, start):
    """Run the approval workflow for a comment."""
    return lambda *change: start(github.comment_event(*change), "issue_comment").step("approval")


@pytest.fixture
def sweep(start):
    return lambda: start({}, "schedule").step("freshness", "--json")
