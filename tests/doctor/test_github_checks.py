"""Doctor's questions to GitHub, against a server on loopback that answers as GitHub documents."""

import json
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer
from urllib.parse import parse_qs, unquote, urlsplit

import pytest

from gatebot.doctor.code_owners import has_owner
from gatebot.doctor.observations import Unchecked
from gatebot.doctor.repository_address import PUBLIC_API, RepositoryAddress, locate_repository
from tests.support.act import workflow

OWNERS = {".github/CODEOWNERS": "/.github/ @maintainer\n"}
CONFIRM = {"gatebot.toml": '[scope]\nothers = "hold"\n[protect]\n[confirm]\n'}
REQUIRED = {
    "type": "required_status_checks",
    "parameters": {"required_status_checks": [{"context": "gatebot"}]},
}
REVIEWED = {"type": "pull_request", "parameters": {"require_code_owner_review": True}}
CLASSIC = {"protection": {"enabled": True, "required_status_checks": {"contexts": ["gatebot"]}}}


class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        url = urlsplit(self.path)
        reply = self.server.replies.get(unquote(url.path).removeprefix("/api/v3/repos/acme/search"), 404)
        if self.headers["Authorization"] != "token good":
            reply = 401
        if isinstance(reply, list):
            page = int(parse_qs(url.query)["page"][0])
            reply = reply[100 * (page - 1) : 100 * page]
        status, body = (reply, {"message": "No"}) if isinstance(reply, int) else (200, reply)
        self.send_response(status)
        self.end_headers()
        self.wfile.write(json.dumps(body).encode())

    def log_message(self, *_):
        pass


@pytest.fixture
def ask(doctor, repo):
    repo.git("remote", "add", "origin", "git@forge.invalid:acme/search.git")
    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()

        def run(replies, files=OWNERS, token="good"):
            server.replies = {"": {"default_branch": "trunk"}} | replies
            api = f"http://127.0.0.1:{server.server_port}/api/v3"
            return doctor(files, env={"GITHUB_API_URL": api, "GH_TOKEN": token})

        yield run
        server.shutdown()


def test_an_unprotected_repository(ask):
    ran = ask({}, files={})
    assert (ran.code, ran.codes) == (1, ["check-not-required", "no-code-owner", "owner-review-not-required"])


def test_a_sweep_that_github_stopped_is_found(ask):
    stopped = {"/actions/workflows/gatebot-freshness.yml": {"state": "disabled_inactivity"}}
    ran = ask({"/rules/branches/trunk": [REQUIRED, REVIEWED]} | stopped)
    assert (ran.codes, "a stale pass can still merge" in ran.text) == (["workflow-disabled"], True)


def policy(event, enforcement="active", include=(), exclude=()):
    rule = {"type": "restrict_action_events", "parameters": {"allowed_events": [event]}}
    paths = {"include": include, "exclude": exclude}
    return {"enforcement": enforcement, "conditions": {"workflow_path": paths}, "rules": [rule]}


@pytest.mark.parametrize(
    ("private", "policies", "state"),
    [
        (False, [], "failed"),
        (True, [], "passed"),
        (False, None, "open"),
        (False, [policy("pull_request_target", "evaluate")], "failed"),
        (False, [policy("pull_request_target", include=[".github/workflows/other.yml"])], "failed"),
        (False, [policy("pull_request_target"), policy("push", exclude=["**/gatebot.yml"])], "passed"),
        (True, [policy("pull_request_target"), policy("push", include=["~ALL"])], "failed"),
    ],
)
def test_the_hardened_workflow_needs_its_trigger_allowed(ask, private, policies, state):
    replies = {"": {"default_branch": "trunk", "private": private}}
    if policies is not None:
        listed = [{"id": n, "enforcement": each["enforcement"]} for n, each in enumerate(policies)]
        replies["/actions/policies"] = {"total_count": len(listed), "policies": listed}
        replies |= {f"/actions/policies/{n}": each for n, each in enumerate(policies)}
    ran = ask(replies, OWNERS | {".github/workflows/gatebot.yml": workflow(hardened=True)})
    assert ran.checks["workflow runs"]["state"] == state


def test_rulesets_on_any_page(ask):
    ran = ask({"/rules/branches/trunk": [{"type": "creation"}] * 100 + [REQUIRED, REVIEWED]})
    assert (
        ran.code == 0
        and ran.checks["required check"]["state"] == ran.checks["code owners"]["state"] == "passed"
    )


def test_requiring_the_record_is_not_requiring_the_check(ask):
    record = json.loads(json.dumps(REQUIRED).replace("gatebot", "gatebot/evidence"))
    assert ask({"/rules/branches/trunk": [record, REVIEWED]}).codes == ["check-not-required"]


@pytest.mark.parametrize(
    ("protection", "state"),
    [
        ({"required_pull_request_reviews": {"require_code_owner_reviews": True}}, "passed"),
        ({"url": ""}, "failed"),
        (403, "open"),
    ],
)
def test_classic_protection_and_a_token_that_may_not_read_it(ask, protection, state):
    ran = ask(
        {"/rules/branches/trunk": 403, "/branches/trunk": CLASSIC, "/branches/trunk/protection": protection}
    )
    assert (ran.checks["required check"]["state"], ran.checks["code owners"]["state"]) == ("passed", state)


@pytest.mark.parametrize(
    ("rules", "protection", "state"),
    [
        ([], None, "failed"),
        (["deletion"], None, "failed"),
        (["deletion", "non_fast_forward"], None, "passed"),
        ([], {"allow_force_pushes": {"enabled": False}, "allow_deletions": {"enabled": False}}, "passed"),
        ([], {"allow_force_pushes": {"enabled": True}, "allow_deletions": {"enabled": False}}, "failed"),
        ([], 404, "open"),
    ],
)
def test_the_ledgers_branch_must_only_grow(ask, rules, protection, state):
    replies = {"/rules/branches/gatebot/ledger": [{"type": rule} for rule in rules]}
    if protection:
        replies |= {"/branches/gatebot/ledger": CLASSIC, "/branches/gatebot/ledger/protection": protection}
    ran = ask(replies, CONFIRM)
    assert (ran.checks["ledger"]["state"], "ledger-unprotected" in ran.codes) == (state, state == "failed")


@pytest.mark.parametrize("token", ["expired-secret", "broken\nsecret"])
def test_a_bad_token_is_an_error_that_keeps_the_other_findings(ask, token):
    ran = ask({}, {"gatebot.toml": "[protect]"}, token)
    assert (ran.code, ran.codes) == (2, ["open-scope", "github-failed"])
    assert "secret" not in ran.text


def test_an_owners_file_outside_the_folder_must_own_itself(ask):
    ran = ask({"/rules/branches/trunk": [REQUIRED, REVIEWED]}, {"CODEOWNERS": "/.github/ @maintainer"})
    assert ran.codes == ["no-code-owner"] and "reviews CODEOWNERS." in ran.message


@pytest.mark.parametrize(
    ("text", "owned"),
    [
        ("* @a", True),
        (".github @org/team # why", True),
        ("/.github/** a@example.invalid", True),
        ("workflows/ @a", True),
        ("*.yml @a\r\n\r\n/src/ @b", True),
        ("/.github/* @a", False),
        ("/workflows/ @a", False),
        ("/.GitHub/ @a", False),
        ("# * @a", False),
        ("* @a\n/.github/workflows/ # @b", False),
    ],
)
def test_code_owners(text, owned):
    assert has_owner(text, ".github/workflows/gatebot.yml") is owned


@pytest.mark.parametrize(
    "remote",
    [
        "https://github.com/acme/search.git\n",
        "git@github.com:acme/search",
        "ssh://git@ssh.github.com:443/acme/search/",
    ],
)
def test_a_remote_on_github_gives_the_name(remote):
    assert locate_repository({}, remote) == RepositoryAddress(PUBLIC_API, "acme/search")


@pytest.mark.parametrize(
    "remote",
    [
        "https://forge.invalid/acme/search",
        "https://github.com@forge.invalid/acme/search",
        "https://github.com.forge.invalid/acme/search",
        "https://forge.invalid/x@github.com/acme/search",
    ],
)
def test_a_remote_never_chooses_where_the_token_goes(remote):
    assert isinstance(locate_repository({}, remote), Unchecked)
    assert locate_repository({"GITHUB_API_URL": "https://api.invalid/"}, remote) == RepositoryAddress(
        "https://api.invalid", "acme/search"
    )


@pytest.mark.parametrize("remote", ["", "/srv/git/search.git", "../search", "https://github.com/../user"])
def test_a_remote_that_names_no_repository(remote):
    assert isinstance(locate_repository({}, remote), Unchecked)
