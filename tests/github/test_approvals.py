import re

import pytest

from gatebot.github.steps.approval import APPROVAL_MARKER
from tests.support.fake_github import BOT, GRAPHQL, Fault
from tests.support.gated import BETTER, BY_COMMENT, CHEAT, CONFIG, SAME


@pytest.fixture
def blocked(github, propose):
    """A run that was blocked for a protected change, with the line that its comment asks for."""
    approvers = 'approvers = ["Maintainer", "agent", "reader", "helper[bot]"]\napprovals'
    github.repo.commit("main", {"gatebot.toml": BY_COMMENT.replace("approvals", approvers)})
    run = propose(CHEAT)
    run.head = run.all().json["head"]
    run.line = re.search(r"^/gatebot approve \w{64}$", github.comments[0]["body"], re.M)[0]
    github.add_run(run.head)
    return run


def reply(github):
    return next((c["body"] for c in github.comments if c["body"].startswith(APPROVAL_MARKER)), None)


def test_posting_the_line_reruns_the_gate_and_deleting_it_withdraws_it_pending_first(
    github, blocked, notify, sweep
):
    for _ in range(100):
        github.add_comment(1, "chatter", "reader")
    comment = github.add_comment(1, f"Looks right.\r\n{blocked.line}\r\n", "maintainer")
    assert (notify(comment).code, github.runs[0]["run_attempt"], reply(github)) == (0, 2, None)
    assert blocked.all().json["protected"]["approval"] == {"method": "comment", "by": "maintainer"}
    assert github.status(blocked.head)["state"] == "success"

    github.log.clear()
    notify(comment, "deleted")
    assert [path.rpartition("/")[2] for path in github.writes] == [blocked.head] * 2 + ["cancel", "rerun"]
    assert (sweep().json["fresh"], github.status(blocked.head)["state"]) == ([], "pending")
    assert blocked.all().codes == ["protected-change"]


def test_a_refused_approval_gets_its_reason_and_starts_nothing(github, blocked, notify):
    github.permissions["helper[bot]"] = "admin"
    attempts = [
        (blocked.line, "agent", "author"),
        (blocked.line, "helper[bot]", "a bot"),
        (blocked.line, "reader", "no write access"),
        (blocked.line, "owner", "does not list them"),
        (blocked.line[:-1], "maintainer", "whole digest"),
    ]
    for body, author, cause in attempts:
        notify(github.add_comment(1, body, author))
        assert cause in reply(github), author
    notify(github.add_comment(1, "Nice.", "maintainer"), "edited", blocked.line)
    assert "was edited" in reply(github)
    for body, author in [(f"> {blocked.line}", "maintainer"), (f"<!--\n{blocked.line}\n-->", "maintainer")]:
        assert "no command" in notify(github.add_comment(1, body, author)).text
    notify(github.add_comment(1, blocked.line, "reader"), "deleted")

    assert (github.runs[0]["run_attempt"], github.status(blocked.head)["state"]) == (1, "failure")
    ran = blocked.all()
    assert (ran.codes, "was edited" in ran.message, BOT in ran.message) == (["protected-change"], True, False)


def test_policy_bot_795_an_approval_survives_a_rebase_and_dies_with_an_edit(github, blocked, start):
    github.add_comment(1, blocked.line, "maintainer")
    github.repo.commit("main", SAME)
    github.repo.git("branch", "-D", "evolve/change")
    github.repo.commit("evolve/change", CHEAT)
    assert start(1).all().code == 0
    github.repo.commit("evolve/change", {"evals/more": "exam"})
    assert "whole digest" in start(1).all().message


def test_an_approval_is_read_again_before_success(github, blocked):
    comment = github.add_comment(1, blocked.line, "maintainer")
    blocked.plan()
    partial = {"data": {"repository": {"pullRequest": None}}, "errors": [{"message": "Timeout"}]}
    github.faults.append(Fault("POST", GRAPHQL, 200, times=1, body=partial))
    assert blocked.report().codes == ["github-failed"]
    github.comment_event(comment, "deleted")
    assert blocked.report().codes == ["withdrawn"]
    assert "success" not in [status["state"] for status in github.statuses]


def test_a_withdrawal_holds_when_github_fails_and_says_what_to_do(github, blocked, notify):
    github.faults += [Fault("GET", "/permission", 500), Fault("POST", "/rerun", 403, message="Too old")]
    ran = notify(github.add_comment(1, blocked.line, "maintainer"), "deleted")
    assert (ran.code, github.status(blocked.head)["state"]) == (2, "pending")
    assert all(part in reply(github) for part in ("Too old", "push a commit"))


def test_a_run_that_is_not_listed_under_the_head_is_found_by_its_status(github, blocked, notify):
    for _ in range(76):
        github.add_run("0" * 40)
    github.runs[0]["head_sha"] = "0" * 40
    github.faults.append(Fault("POST", "/rerun", 502, times=1, lands=True))
    assert notify(github.add_comment(1, blocked.line, "maintainer")).code == 0
    assert [(run["id"], run["run_attempt"]) for run in github.runs if run["run_attempt"] > 1] == [(77, 2)]


def test_a_base_that_takes_no_comments_says_so(github, propose):
    run = propose(CHEAT)
    github.add_comment(1, f"/gatebot approve {run.all().json['protected']['digest']}", "maintainer")
    assert "protect.approvals" in run.all().message


def test_a_waiver_names_the_head_gives_a_reason_and_lasts_while_its_comment_does(github, propose, notify):
    run = propose(SAME)
    head = run.all().json["head"]
    github.add_run(head)
    line = re.search(r"`(/gatebot waive \w{40}) <reason>`", github.comments[0]["body"])[1]
    github.add_comment(1, f"{line} <reason>", "maintainer")
    github.add_comment(1, f"{line[:-28]} a bug fix", "owner")
    run.report()
    assert all(cause in github.comments[0]["body"] for cause in ("gives no reason", "whole id"))

    comment = github.add_comment(1, f"{line} a bug fix", "maintainer")
    notify(comment)
    waiver = run.all().json["waiver"]
    assert (waiver["by"], waiver["reason"], github.status(head)["state"]) == (
        "maintainer",
        "a bug fix",
        "success",
    )
    notify(comment, "edited", "On second thoughts, no.")
    assert (github.status(head)["state"], github.runs[0]["run_attempt"]) == ("pending", 3)
    assert run.report().codes == ["withdrawn"]


def test_a_waiver_never_covers_protection_and_is_not_offered_for_it(github, blocked):
    github.add_comment(1, f"/gatebot waive {blocked.head} trust me", "maintainer")
    assert blocked.all().codes == ["protected-change"]
    assert "/gatebot waive" not in github.comments[0]["body"]


def test_an_approved_and_measured_run_makes_at_most_15_requests(github, propose):
    github.repo.commit("main", {"gatebot.toml": CONFIG.replace("trailer", "comment")})
    run = propose(BETTER | {"evals/notes.md": "new"})
    github.add_comment(1, f"/gatebot approve {run.all().json['protected']['digest']}", "maintainer")
    github.log.clear()
    assert run.all().code == 0
    assert len([request for request in github.log if request.path.startswith("/api/")]) == 15
