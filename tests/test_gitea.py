"""A real server enforces gatebot's status: the action's steps run against Gitea, whose API follows GitHub's."""

from types import SimpleNamespace

import httpx
import pytest

from gatebot.github.api.client import Client
from tests.github.conftest import WorkflowRun
from tests.support import gated
from tests.support.gitea import USER, gitea_server
from tests.support.processes import wait_until

NAME = f"{USER}/search"


class GiteaRepository:
    def __init__(self, url, token, api, repo):
        self.url, self.token, self.api, self.repo = url, token, api, repo

    def call(self, method, path, **body):
        reply = self.api.request(method, f"/repos/{NAME}{path}", json=body or None)
        assert reply.is_success, reply.text
        return reply.json()

    def push(self):
        header = f"http.extraHeader=Authorization: token {self.token}"
        self.repo.git("-c", header, "push", "--quiet", "--all", f"{self.url}/{NAME}")

    def merge(self, number):
        """Try to merge. Gitea also answers 405 while it is still looking for conflicts, which would prove nothing."""
        replies = []

        def decided():
            replies.append(self.api.post(f"/repos/{NAME}/pulls/{number}/merge", json={"Do": "merge"}))
            return "try again later" not in replies[-1].text

        wait_until(decided)
        return replies[-1]

    def gate(self, pull, home):
        home.mkdir()
        variables = {
            "GITHUB_SERVER_URL": self.url,
            "GITHUB_API_URL": f"{self.url}/api/v1",
            "GITHUB_REPOSITORY": NAME,
        }
        github = SimpleNamespace(repo=self.repo, url=self.url, variables=variables)
        run = WorkflowRun(github, home, {"action": "opened", "pull_request": pull}, "pull_request")
        run.token = self.token
        return run.all()

    def status(self, pull):
        statuses = self.call("GET", f"/commits/{pull['head']['sha']}/status")["statuses"] or []
        return next((each["status"] for each in statuses if each["context"] == "gatebot"), None)


@pytest.fixture
def gitea(repo, tmp_path_factory, monkeypatch):
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    # The one stand-in: the plan job looks for approvals and waivers through GraphQL, which Gitea lacks.
    thread = {"author": None, "comments": {"nodes": [], "pageInfo": {"hasNextPage": False}}}
    monkeypatch.setattr(Client, "query", lambda *_, **__: {"data": {"repository": {"pullRequest": thread}}})
    with gitea_server(tmp_path_factory.mktemp("gitea")) as (url, token):
        headers = {"Authorization": f"token {token}"}
        with httpx.Client(base_url=f"{url}/api/v1", headers=headers, trust_env=False, timeout=60) as api:
            api.post("/user/repos", json={"name": "search", "private": True}).raise_for_status()
            yield GiteaRepository(url, token, api, repo)


def test_branch_protection_refuses_a_block_and_allows_a_pass(gitea, repo, tmp_path):
    base = repo.commit("main", gated.FILES | {"gatebot.toml": gated.CONFIG + '[sandbox]\nmode = "off"\n'})
    changes = {"evolve/cheat": gated.CHEAT, "evolve/worse": gated.WORSE, "evolve/better": gated.BETTER}
    for branch, files in changes.items():
        repo.commit(branch, files)
    gitea.push()
    wait_until(lambda: len(gitea.call("GET", "/branches") or []) == 4)
    rule = {
        "enable_status_check": True,
        "status_check_contexts": ["gatebot"],
        "block_admin_merge_override": True,
    }
    gitea.call("POST", "/branch_protections", rule_name="main", **rule)
    cheat, worse, better = (
        gitea.call("POST", "/pulls", title=name, head=name, base="main") for name in changes
    )

    def assert_refused(pull):
        reply = gitea.merge(pull["number"])
        assert reply.status_code == 405 and "status checks" in reply.text, reply.text

    for pull, code in ((cheat, "protected-change"), (worse, "regression")):
        ran = gitea.gate(pull, tmp_path / code)
        assert (ran.code, ran.codes, gitea.status(pull)) == (1, [code], "failure"), ran
        assert_refused(pull)
    assert_refused(better)  # no verdict yet
    assert gitea.call("GET", "/branches/main")["commit"]["id"] == base

    ran = gitea.gate(better, tmp_path / "pass")
    assert (ran.code, gitea.status(better)) == (0, "success") and "::warning" not in ran.log, ran
    [comment] = gitea.call("GET", f"/issues/{better['number']}/comments")
    assert "gatebot: pass" in comment["body"]
    assert gitea.merge(better["number"]).status_code == 200
    assert gitea.call("GET", "/raw/score") == 0.9
