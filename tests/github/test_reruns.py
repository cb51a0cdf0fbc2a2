"""Runs after the first: on a closed pull request, beside an older red one, and those that cannot post."""

import re

import pytest

from tests.support.fake_github import APP, APP_TOKEN, TOKEN, Fault
from tests.support.gated import BETTER, BY_COMMENT, CHEAT, SAME

EDITED = {"action": "edited", "changes": {"body": {}}}


def find_approval_line(github):
    return re.search(r"^/gatebot approve \w{64}$", github.comments[0]["body"], re.M)[0]


def test_editing_a_merged_pull_request_changes_nothing(github, propose, start):
    head = propose(BETTER).all().json["head"]
    github.repo.commit("main", BETTER)
    github.pulls[1] |= {"state": "closed", "merged_at": "2026-01-01T00:00:00Z"}
    github.log.clear()

    run = start(github.pull_event(1) | EDITED)
    ran = run.all()
    assert (ran.code, ran.outputs, run.needs["evaluate"]["result"]) == (0, {}, "skipped")
    assert (github.writes, github.status(head)["state"]) == ([], "success")
    assert "is closed" in ran.summary


def test_closing_and_editing_does_not_turn_a_block_green(github, propose, start):
    propose(SAME).all()
    github.pulls[1]["state"] = "closed"
    assert start(github.pull_event(1) | EDITED).all().codes == ["still-blocked"]
    assert start(1).all().code == 1


def test_a_merged_pull_request_does_not_answer_for_an_open_one_with_its_head(github, propose, start):
    propose(CHEAT)
    github.pulls[1] |= {"state": "closed", "merged_at": "2026-01-01T00:00:00Z"}
    github.open_pull("evolve/change")
    assert start(github.pull_event(1) | EDITED).all().codes == ["protected-change"]


def test_block_edit_approve_leaves_no_run_red_and_evaluates_once(github, propose, start, notify):
    github.repo.commit("main", {"gatebot.toml": BY_COMMENT})
    first = propose(CHEAT)
    second = start(github.pull_event(1) | EDITED)
    for run in (first, second):
        assert run.all().code == 1
        run.id = github.add_run(github.tips()["evolve/change"], conclusion="failure")["id"]

    notify(github.add_comment(1, find_approval_line(github), "maintainer"))
    assert [path for path in github.writes if "/runs/" in path] == [
        f"/actions/runs/{n}/rerun" for n in (1, 2)
    ]
    first.attempt = second.attempt = 2
    head = github.runs[0]["head_sha"]
    ran = first.all()
    assert (ran.code, ran.outputs, github.status(head)["state"]) == (0, {}, "pending")
    assert (second.all().code, github.status(head)["state"]) == (0, "success")

    github.comment_event(github.comments[-1], "deleted")
    assert first.all().codes == ["protected-change"]  # with nothing pending, a re-run decides for itself


def run_without_writing(github, run, record):
    """Run all jobs with a token that only reads, and record the run's end as GitHub does."""
    github.faults.append(Fault("POST", "/repos/", 403))
    ran = run.all()
    github.faults.clear()
    github.end_run(record, ran.code == 0, {"gatebot-verdict": run.folder / "verdict.json"})


@pytest.fixture
def approved_fork(github, propose, notify):
    """The head of a fork that was approved and then passed, in a re-run whose end GitHub did not announce."""
    github.repo.commit("main", {"gatebot.toml": BY_COMMENT})
    run = propose(CHEAT, fork=True)
    head = run.all().json["head"]
    record = github.add_run(head)
    notify(github.add_comment(1, find_approval_line(github), "maintainer"))
    run_without_writing(github, run, record)
    assert github.status(head)["state"] == "pending"
    return head


def test_the_sweep_relays_an_approved_fork_s_verdict_once(github, approved_fork, sweep):
    assert (sweep().json["relayed"], github.status(approved_fork)["state"]) == ([1], "success")
    github.repo.commit("main", {"evals/more": "exam"})
    assert [(swept["stale"], swept["relayed"]) for swept in (sweep().json, sweep().json)] == [([1], [])] * 2


def test_the_sweep_does_not_relay_a_pass_whose_approval_was_withdrawn(github, approved_fork, notify, sweep):
    github.faults.append(Fault("POST", "/rerun", 403, message="Too old"))
    notify(github.comments[1], "deleted")
    assert (sweep().json["relayed"], github.status(approved_fork)["state"]) == ([], "pending")


def test_a_sweep_that_may_not_read_runs_says_what_it_needs(github, approved_fork, sweep):
    github.faults.append(Fault("GET", "/actions/", 403))
    ran = sweep()
    assert (ran.code, "`actions: read`" in ran.log) == (0, True)


@pytest.mark.parametrize(("event", "state"), [("pull_request_target", "success"), ("pull_request", None)])
def test_the_app_answers_for_dependabot_only_from_the_default_branch_s_workflow(github, start, event, state):
    head = github.repo.commit("dependabot/pip/x", SAME)
    run = start(github.open_pull("dependabot/pip/x", author="dependabot[bot]"), event)
    run_without_writing(github, run, github.add_run(head, event))

    swept = start({}, "schedule")
    swept.token, swept.variables = f"{TOKEN} {APP_TOKEN}", {"GATEBOT_APP_SLUG": APP}
    assert swept.step("freshness").code == 0
    assert (github.status(head) or {}).get("state") == state
    assert {status["creator"]["login"] for status in github.statuses} <= {f"{APP}[bot]"}


@pytest.mark.parametrize(("state", "warns"), [("disabled_inactivity", True), ("active", False)])
def test_a_pass_in_a_public_repository_says_if_the_sweep_has_stopped(github, propose, start, state, warns):
    github.workflow_states["gatebot-freshness.yml"] = state
    propose(BETTER)
    ran = start(github.pull_event(1) | {"repository": {"private": False}}).all()
    assert (ran.code, "freshness workflow is disabled" in github.comments[0]["body"]) == (0, warns)
