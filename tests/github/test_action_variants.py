"""The hardened workflow with an App, the merge queue, and a fork, under act."""

from pathlib import Path

from tests.support import gated
from tests.support.act import RELEASED_WORKFLOWS, in_namespace, succeeded, workflow
from tests.support.fake_github import APP, BOT, Fault

APP_KEY = {"GATEBOT_APP_KEY": "key-of-the-tests"}
READ_ONLY_TOKEN = Fault("POST", "/repos/", 403)
ALL_JOBS = succeeded("plan", "evaluate", "gatebot")


def shown(github, commit):
    """Return the state of a commit's gatebot status, and who posted it."""
    status = github.status(commit)
    return {"shown": status and [status["state"], status["creator"]["login"]]}


def hardened_with_an_app(act):
    github, repo, text = act.github, act.repo, workflow(hardened=True, app=True)
    base = repo.commit("main", gated.FILES)
    head = repo.commit("evolve/change", gated.BETTER)
    event = github.pull_event(github.open_pull("evolve/change"))
    yield act.run(text, "pull_request_target", event, secrets=APP_KEY) | shown(github, head)

    branch = f"gh-readonly-queue/main/pr-1-{base}"
    queued = repo.commit(branch, gated.BETTER, "Squashed")
    event = {"merge_group": {"head_ref": f"refs/heads/{branch}", "head_sha": queued, "base_sha": base}}
    yield act.run(text, "merge_group", event, queued, APP_KEY) | shown(github, queued)

    head = repo.commit("evolve/forked", gated.SAME)
    event = github.pull_event(github.open_pull("evolve/forked", fork=True))
    released = (RELEASED_WORKFLOWS / "hardened-app/gatebot.yml").read_text()
    yield act.run(released, "pull_request_target", event, secrets=APP_KEY) | shown(github, head)

    head = repo.commit("dependabot/pip/x", {"requirements.txt": "x"})
    event = github.pull_event(github.open_pull("dependabot/pip/x", author="dependabot[bot]"))
    run = github.add_run(head, "pull_request_target")
    github.faults.append(READ_ONLY_TOKEN)
    ran = act.run(text, "pull_request_target", event)
    github.faults.clear()
    yield ran | shown(github, head)

    github.end_run(run, True, {"gatebot-verdict": Path(ran["artifacts"], "gatebot-verdict/verdict.json")})
    sweep = workflow("freshness", hardened=True, app=True)
    event = {"repository": {"private": True}, "schedule": "23 */6 * * *"}
    yield act.run(sweep, "schedule", event, secrets=APP_KEY) | shown(github, head)
    yield act.run(sweep, "schedule", event | {"schedule": "23 1-5,7-11,13-17,19-23 * * *"})


def test_the_app_answers_for_a_pull_request_the_queue_a_fork_and_dependabot(repo, tmp_path):
    passed, queued, forked, dependabot, swept, between = in_namespace(
        hardened_with_an_app, tmp_path / "act", repo
    )

    by_app = ["success", f"{APP}[bot]"]
    assert (passed.jobs, passed.shown) == (ALL_JOBS, by_app)
    assert (queued.jobs, queued.shown, queued.comments) == (ALL_JOBS, by_app, passed.comments)
    assert (forked.jobs, forked.shown) == (["gatebot failure", "plan failure"], ["failure", f"{APP}[bot]"])
    assert [reason["code"] for reason in forked.verdict["reasons"]] == ["fork-not-run"]
    assert (dependabot.jobs, dependabot.shown) == (succeeded("plan", "gatebot"), None)
    assert (swept.jobs, swept.shown) == (succeeded("freshness"), by_app)
    assert (between.code, between.jobs) == (0, [])


def fork(act):
    github, branch = act.github, "evolve/change"
    act.repo.commit("main", gated.FILES)
    head = act.repo.commit(branch, gated.BETTER)
    event = github.pull_event(github.open_pull(branch, fork=True))
    github.faults.append(READ_ONLY_TOKEN)
    ran = act.run(workflow(), "pull_request", event, branch)
    github.faults.clear()
    yield ran

    ended = github.add_run(head, conclusion="success") | {"head_repository": {"full_name": "someone/search"}}
    event = {"action": "completed", "workflow_run": ended}
    yield act.run(workflow("approval"), "workflow_run", event, artifacts=ran["artifacts"]) | shown(
        github, head
    )


def test_a_fork_passes_without_writing_and_its_verdict_is_relayed(repo, tmp_path):
    ran, relayed = in_namespace(fork, tmp_path / "act", repo)

    assert (ran.jobs, ran.status, ran.comments) == (ALL_JOBS, None, [])
    assert (relayed.jobs, relayed.shown, len(relayed.comments)) == (succeeded("relay"), ["success", BOT], 1)
