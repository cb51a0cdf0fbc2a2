"""What the last job posts beside the comment."""

import json

import pytest

from gatebot.errors import GateError
from gatebot.github.publishing.base_branches import BaseBranches
from gatebot.github.publishing.freshness_comment import EVIDENCE_REPLACED
from tests.support.fake_github import Fault
from tests.support.gated import BETTER, CHEAT, CONFIG, SAME


def posted(github):
    return [(status["context"], status["state"]) for status in github.statuses]


def test_policy_bot_57_a_verdict_goes_stale_and_only_a_new_run_clears_it(github, propose, start, sweep):
    run = propose(BETTER)
    verdict = run.all().json
    assert posted(github) == [("gatebot/evidence", "success"), ("gatebot", "success")]
    assert f"base {verdict['base']} at {verdict['created_at']}" in github.statuses[0]["description"]
    assert github.statuses[1]["description"].startswith("Passed. Caution: ")
    assert sweep().json["fresh"] == [1]

    github.repo.commit("main", {"evals/notes.md": "a new part of the exam"})
    assert sweep().json["stale"] == [1]
    github.repo.commit("main", {"evals/notes.md": None})
    run.report()
    assert github.status(verdict["head"])["state"] == "failure"

    start(1).all()
    assert github.status(verdict["head"])["state"] == "success"
    assert github.comments[1]["body"].endswith(EVIDENCE_REPLACED)


@pytest.mark.parametrize(("pushed", "state"), [(SAME, "success"), ({"score": "0.95"}, "failure")])
def test_policy_bot_903_a_push_to_the_base_during_the_run_is_checked_before_success(
    github, propose, pushed, state
):
    run = propose(BETTER)
    run.plan()
    run.evaluate()
    github.repo.commit("main", pushed)
    assert run.report().code == 0
    assert posted(github) == [("gatebot/evidence", "success"), ("gatebot", state)]
    assert any("is stale" in comment["body"] for comment in github.comments) == (state == "failure")


@pytest.fixture
def unmeasured(github, propose):
    """A run that passes without evaluating, just before its last job."""
    github.repo.commit("main", {"gatebot.toml": CONFIG + '[scope]\nothers = "protect"'})
    run = propose(SAME, branch="fix/it")
    run.plan()
    return run


def test_no_success_for_a_head_that_has_been_replaced(github, unmeasured):
    github.repo.commit("fix/it", CHEAT)
    unmeasured.report()
    assert ("gatebot", "success") not in posted(github)


def test_a_refused_status_changes_nothing(github, unmeasured):
    github.faults.append(Fault("POST", "/statuses", 403))
    ran = unmeasured.report()
    assert (ran.code, github.statuses, len(github.comments)) == (0, [], 1)
    assert "::warning title=gatebot::The commit status" in ran.log


def test_a_block_replaces_the_record_of_a_pass(github, unmeasured, sweep):
    unmeasured.report()
    assert sweep().json["fresh"] == [1]
    unmeasured.needs["plan"]["result"] = "cancelled"
    unmeasured.report()
    assert sweep().json["fresh"] == []
    assert posted(github)[2:] == [("gatebot/evidence", "error"), ("gatebot", "error")]


def test_out_of_scope_posts_a_status_only_to_replace_one(github, propose):
    run = propose(SAME, branch="fix/it")
    head = run.all().json["head"]
    assert github.statuses == []
    github.add_status(head, "gatebot", "failure")
    run.report()
    assert github.status(head)["state"] == "success"


def test_artifact_findings_become_annotations_that_stay_text(github, propose):
    rule = '[[artifacts]]\nfiles = "out/*.json"\nschema = "schema.json"\n'
    schema = '{"properties": {"size": {"type": "integer"}}}'
    github.repo.commit("main", {"gatebot.toml": CONFIG + rule, "schema.json": schema})
    ran = propose({"out/a,line=9::%0A\n.json": '{\n"size": "big"}'}).all()
    [annotation] = [line for line in ran.log.splitlines() if line.startswith("::error title=gatebot,")]
    place, message = annotation.split("::")[1:]
    assert place.split(",")[1] == "file=out/a%2Cline=9%3A%3A%250A\\n.json"
    assert (ran.code, message.split(": ")[0]) == (1, "/size")


def test_a_pass_is_posted_whatever_tools_its_caution_names(github, propose):
    github.repo.commit("main", {"gatebot.toml": CONFIG.replace("sh system.sh", "sh system.sh pytest")})
    plugins = [
        "pytest-a\U00020000",
        "pytest-github-actions-annotate-failures",
        "pytest-playwright-visual-snapshot",
    ]
    packages = {"devDependencies": dict.fromkeys(plugins, "1")}
    verdict = propose(BETTER | {"package.json": json.dumps(packages)}).all().json
    assert len(verdict["coverage"]["tool_changes"]) == 3
    assert posted(github) == [("gatebot/evidence", "success"), ("gatebot", "success")]
    assert "the arms differ in pytest-a?, pytest-github" in github.statuses[1]["description"]


@pytest.mark.parametrize("is_unproven_at_first", [False, True])
def test_a_pass_that_the_sweep_restores_keeps_its_caution(
    github, propose, sweep, monkeypatch, is_unproven_at_first
):
    def fail(*_):
        raise GateError("fetch-failed", "The history could not be fetched.")

    run = propose(BETTER)
    head = run.all().json["head"]
    passed = github.status(head)["description"]
    assert passed.startswith("Passed. Caution: ")
    github.repo.commit("main", {"notes.md": "no part of the exam"})
    with monkeypatch.context() as patch:
        patch.setattr(BaseBranches, "_check_record", fail)
        if is_unproven_at_first:
            github.statuses.clear()
            run.report()
        sweep()
    assert github.status(head)["state"] == "error"
    sweep()
    assert github.status(head)["description"] == passed
