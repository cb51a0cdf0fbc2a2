"""The workflows that `init` 0.1.0 wrote, under act with the action as it is. Users keep them when they upgrade."""

from tests.support import gated
from tests.support.act import RELEASED_WORKFLOWS, in_namespace, succeeded


def stored(name):
    return (RELEASED_WORKFLOWS / name).read_text()


def approved_confirmed_and_swept(act):
    github, branch = act.github, "evolve/change"
    act.repo.commit("main", gated.FILES | {"gatebot.toml": gated.SHARDED + gated.CONFIRM})
    run = github.add_run(act.repo.commit(branch, gated.BETTER | {"evals/notes.md": "new"}))
    event = github.pull_event(github.open_pull(branch))
    yield act.run(stored("default/gatebot.yml"), "pull_request", event, branch)

    [line] = [line for line in github.comments[0]["body"].splitlines() if line.startswith("/gatebot")]
    approval = github.comment_event(github.add_comment(1, line, "maintainer"))
    yield act.run(stored("default/gatebot-approval.yml"), "issue_comment", approval)

    secrets = {"GATEBOT_LEDGER_KEY": "key-of-the-tests"}
    yield act.run(
        stored("sharded-confirm/gatebot.yml"), "pull_request", event, branch, secrets, run["run_attempt"]
    )

    act.repo.commit("main", {"gatebot.toml": gated.CONFIG})
    yield act.run(stored("default/gatebot-freshness.yml"), "schedule", {})


def test_blocked_approved_confirmed_and_stale(repo, tmp_path):
    blocked, approved, passed, stale = in_namespace(approved_confirmed_and_swept, tmp_path / "act", repo)

    assert (blocked.jobs, blocked.status) == (["gatebot failure", "plan success"], "failure")
    assert (approved.jobs, approved.status) == (succeeded("approval"), "pending")
    assert passed.jobs == succeeded("plan", "evaluate", "evaluate", "wave-2", "reserve", "confirm", "gatebot")
    assert (passed.code, passed.status) == (0, "success")
    assert (stale.jobs, stale.status) == (succeeded("freshness"), "failure")
