"""The rendered workflows and action.yml, end to end under act. Each job costs seconds, so there are few.

A story runs in a network namespace, in a process of its own, and yields what each workflow did.
"""

import json
from pathlib import Path

from tests.support import gated, openapi
from tests.support.act import ACTION, in_namespace, succeeded, workflow
from tests.support.fake_github import TOKEN
from tests.support.pem import key_pair

# Without a sandbox, logs the environment of each process from the system's own up to gatebot's.
NOSY = r"""
pid=$$
while tr '\0' '\n' < /proc/$pid/environ && ! grep -qa GATEBOT_STEP= /proc/$pid/environ; do
  pid=$(sed -n 's/^PPid:\s*//p' /proc/$pid/status)
done
"""
# More steps for the signing job.
DEPLOY = f"""\
        id: sign
      - uses: actions/checkout@3d3c42e5aac5ba805825da76410c181273ba90b1
      - uses: {ACTION}
        with:
          step: verify
          artifact: ${{{{ steps.sign.outputs.artifact }}}}
          public-keys: ${{{{ secrets.PUBLIC_KEYS }}}}
"""


def life_of_a_pull_request(act):
    github, branch = act.github, "evolve/change"
    act.repo.commit("main", gated.FILES | {"gatebot.toml": gated.SHARDED + gated.CONFIRM})
    system = gated.UNSTEADY["system.sh"] + NOSY
    run = github.add_run(act.repo.commit(branch, {"system.sh": system, "evals/notes.md": "new"}))
    event = github.pull_event(github.open_pull(branch))

    def gate():
        text, secrets = workflow(sharded=True, confirm=True), {"GATEBOT_LEDGER_KEY": "key-of-the-tests"}
        return act.run(text, "pull_request", event, branch, secrets, run["run_attempt"])

    yield gate()
    [line] = [line for line in github.comments[0]["body"].splitlines() if line.startswith("/gatebot")]
    approval = github.comment_event(github.add_comment(1, line, "maintainer"))
    yield act.run(workflow("approval"), "issue_comment", approval) | {"attempt": run["run_attempt"]}
    yield gate() | {"ledger": act.repo.git("log", "--reverse", "--format=%s", "gatebot/ledger")}
    act.repo.commit("main", {"gatebot.toml": gated.BY_COMMENT + '[sandbox]\nmode = "off"\n'})
    yield act.run(workflow("freshness"), "schedule", {})
    run["run_attempt"] += 1
    yield gate()


def test_blocked_approved_evaluated_in_shards_confirmed_stale_and_fresh_again(repo, tmp_path):
    blocked, approved, passed, stale, fresh = in_namespace(life_of_a_pull_request, tmp_path / "act", repo)

    assert (blocked.jobs, blocked.status) == (["gatebot failure", "plan success"], "failure")
    assert "evals/notes.md" in blocked.comments[0]
    assert (approved.jobs, approved.status, approved.attempt) == (succeeded("approval"), "pending", 2)

    waves = ["evaluate", "evaluate", "wave-2", "evaluate-2", "evaluate-2", "wave-3"]
    assert passed.jobs == succeeded("plan", *waves, "reserve", "confirm", "gatebot")
    assert (passed.code, passed.status, passed.verdict["suites"][0]["rounds"]) == (0, "success", 5)
    assert passed.verdict["coverage"]["sandboxed"]
    assert passed.ledger.split()[1::3] == ["screening", "attempt", "outcome"]
    assert not list(Path(passed.artifacts).rglob("confirmation.json"))

    assert (stale.jobs, stale.status) == (succeeded("freshness"), "failure")
    assert (fresh.jobs, fresh.status) == (succeeded("plan", "evaluate", "wave-2", "gatebot"), "success")

    # No process above the candidate has the token or the key, and gatebot's environment is not on its PATH.
    logs = "".join(p.read_text() for p in Path(fresh.artifacts).glob("*/*/logs/**/*") if p.is_file())
    assert "GATEBOT_CASES=" in logs
    assert "GATEBOT_STEP=run" in logs
    assert TOKEN not in logs
    assert "GATEBOT_LEDGER_KEY" not in logs
    assert not [line for line in logs.splitlines() if line.startswith("PATH=") and "/gatebot." in line]
    assert [problem for each in fresh.exchanges for problem in openapi.find_problems(*each)] == []


def sweep_beside_shadows(act):
    shadows = {f"{name}.py": "raise SystemExit(9)" for name in ("venv", "pip", "sysconfig", "gatebot")}
    act.repo.commit("main", gated.FILES | shadows | {"uv.toml": "which uv must not read"})
    checkout = "      - uses: actions/checkout@3d3c42e5aac5ba805825da76410c181273ba90b1\n"
    yield act.run(workflow("freshness").replace("steps:\n", "steps:\n" + checkout), "schedule", {})


def test_the_sweep_runs_from_a_real_install_that_a_checkout_cannot_shadow(repo, tmp_path):
    [ran] = in_namespace(sweep_beside_shadows, tmp_path / "act", repo, cold=True)

    assert (ran.code, ran.jobs) == (0, succeeded("freshness"))
    assert "No open pull request" in ran.log
    assert "Installing with pip" not in ran.log


def release(act):
    act.repo.git("tag", "v1", act.repo.commit("main", gated.FILES))
    act.repo.git("tag", "v2", commit := act.repo.commit("main", gated.SAME))
    private, public = key_pair()
    secrets = {"GATEBOT_SIGNING_KEY": private, "PUBLIC_KEYS": key_pair()[1] + public}
    event = {"ref": "refs/tags/v2", "after": commit, "deleted": False}
    yield act.run(workflow("release") + DEPLOY, "push", event, commit, secrets)


def test_a_tag_is_gated_signed_and_verified(repo, tmp_path):
    [ran] = in_namespace(release, tmp_path / "act", repo)

    assert (ran.code, ran.jobs) == (0, succeeded("plan", "evaluate", "sign"))
    assert "Verified" in ran.log
    assert json.loads(Path(ran.artifacts, "gatebot-release/release.json").read_text())["signatures"]


def nightly(act):
    act.repo.commit("main", gated.FILES | gated.CALIBRATED)
    yield act.run(workflow("canary"), "schedule", {}) | {"issues": act.github.issues}


def test_a_canary_without_its_calibration_opens_an_issue(repo, tmp_path):
    [ran] = in_namespace(nightly, tmp_path / "act", repo)

    assert ran.jobs == ["alert failure", "canary success"]
    assert ["no-calibration" in issue["body"] for issue in ran.issues] == [True]
    assert len(list(Path(ran.artifacts, "gatebot-canary").glob("canary-*.json"))) == 1
