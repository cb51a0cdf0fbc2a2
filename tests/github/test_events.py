"""Forks, the hardened workflow, edits, and the pull requests that change whether gatebot can work at all."""

import shutil

import pytest

from tests.support import openapi
from tests.support.fake_github import APP, APP_TOKEN, TOKEN, Fault
from tests.support.gated import BETTER, CHEAT, CONFIG, SAME

PROTECT = {"gatebot.toml": CONFIG + '[scope]\nothers = "protect"'}


@pytest.fixture
def forked(github, propose, start):
    """A fork's passing run, whose token could write nothing, and a way to relay it."""
    github.repo.commit("main", PROTECT)
    run = propose(SAME, branch="fix/it", fork=True)
    github.faults.append(Fault("POST", "/repos/", 403))
    ended = github.add_run(run.all().json["head"]) | {"conclusion": "success"}
    github.faults.clear()

    def relay(**changes):
        job = start({"workflow_run": ended | changes}, "workflow_run")
        shutil.copytree(run.folder, job.folder)
        assert job.step("relay").code == 0
        return (github.status(ended["head_sha"]) or {}).get("state")

    return relay


def test_a_fork_s_verdict_is_relayed_and_then_swept(github, forked, sweep):
    assert (list(github.statuses), forked(), len(github.comments)) == ([], "success", 1)
    github.repo.commit("main", {"evals/more": "exam"})
    assert sweep().json["stale"] == [1]


def test_a_relay_needs_the_newest_run_a_matching_result_and_only_forks(github, forked):
    assert forked(run_attempt=0) is None
    assert forked(conclusion="failure") == "error"
    github.open_pull("fix/it")
    assert forked() == "error"


@pytest.mark.parametrize(
    ("branch", "fork", "codes"),
    [("evolve/it", True, ["fork-not-run"]), ("evolve/it", False, []), ("fix/it", True, [])],
)
def test_hardened_never_runs_a_fork_and_always_posts_a_status(github, start, branch, fork, codes):
    head = github.repo.commit(branch, BETTER)
    run = start(github.open_pull(branch, fork=fork), "pull_request_target")
    assert run.all().codes == codes
    assert (run.needs["evaluate"]["result"] == "skipped") == fork
    assert github.status(head)["state"] == ("failure" if codes else "success")


def test_with_an_app_only_its_statuses_are_the_record(github, propose, start, sweep):
    github.repo.commit("main", PROTECT)
    run, swept = propose(SAME, branch="fix/it"), start({}, "schedule")
    for job in (run, swept):
        job.token, job.variables = f"{TOKEN} {APP_TOKEN}", {"GATEBOT_APP_SLUG": APP}
    run.all()
    assert {status["creator"]["login"] for status in github.statuses} == {f"{APP}[bot]"}
    assert (swept.step("freshness", "--json").json["fresh"], sweep().json["fresh"]) == ([1], [])


def test_a_draft_for_a_release_branch_is_gated_by_that_branch(github, propose):
    base = github.repo.commit("release/1", {"gatebot.toml": CONFIG + '[scope]\nhold = ["evolve/**"]'})
    run = propose(SAME, base="release/1")
    github.pulls[1]["draft"] = True
    verdict = run.all().json
    assert (verdict["status"], verdict["base"]) == ("pass", base)


def test_a_new_title_buys_no_new_try_but_a_new_base_or_a_rerun_does(github, propose, start):
    propose(SAME).all()
    github.log.clear()

    def edited(field):
        return start(github.pull_event(1) | {"action": "edited", "changes": {field: {}}})

    run = edited("title")
    assert (run.all().codes, github.writes) == (["still-blocked"], [])
    run.attempt = 2
    assert run.plan().outputs["evaluate"] == edited("base").plan().outputs["evaluate"] == "true"
    github.statuses[0]["state"] = "success"
    assert edited("title").plan().outputs["evaluate"] == "true"


def test_a_pull_request_that_leaves_the_scope_loses_its_blocked_comment(github, propose):
    run = propose(CHEAT)
    run.all()
    github.repo.commit("lax", {"gatebot.toml": CONFIG + "[scope]\nbranches = []"})
    github.pulls[1]["base"] = "lax"
    assert run.all().code == 0
    assert ["out of scope" in comment["body"] for comment in github.comments] == [True]


def test_out_of_scope_may_change_the_configuration_but_not_break_it(github, propose):
    assert propose(PROTECT, branch="fix/fine").all().code == 0
    ran = propose({"gatebot.toml": CONFIG + "margn = 1"}, branch="fix/typo").all()
    assert (ran.code, ran.codes, "margn" in github.comments[0]["body"]) == (1, ["invalid-exam"], True)


def test_a_broken_base_is_named_as_the_base(github, propose):
    github.repo.commit("main", {"gatebot.toml": CONFIG + "margn = 1"})
    assert propose(SAME, branch="fix/it").all().message.startswith("In the base:")


@pytest.mark.parametrize(
    ("branch", "message", "code"),
    [("add-gatebot", "Add", 0), ("auto/add", "Add", 1), ("auto/add", "Add\n\nEval-Change-Approved: Kim", 0)],
)
def test_the_first_pull_request_runs_nothing_and_explains_itself(github, propose, branch, message, code):
    github.repo.commit("main", {"gatebot.toml": None})
    run = propose({"gatebot.toml": CONFIG}, branch, message)
    assert (run.all().code, run.needs["evaluate"]["result"]) == (code, "skipped")
    assert "The base has no `gatebot.toml` yet" in github.comments[0]["body"]
    assert ("Eval-Change-Approved" in github.comments[0]["body"]) == bool(code)


@pytest.mark.parametrize(
    "exchange",
    [
        ("GET", "/statuses/abc", {}, "", 200, []),
        ("GET", "/pulls", {"colour": "red"}, "", 200, []),
        ("POST", "/statuses/abc", {}, '{"state": "green"}', 201, {}),
        ("GET", "/pulls/1", {}, "", 200, {"head": {"commit": "abc"}}),
    ],
)
def test_the_check_against_github_s_description_finds_faults(exchange):
    assert len(openapi.find_problems(*exchange)) == 1
