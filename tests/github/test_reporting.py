import json
import re
import shutil
import time
from itertools import product

import pytest

from gatebot.github.publishing.posting import VERDICT_MARKER
from tests.support.fake_github import BOT, Fault
from tests.support.gated import BETTER, CHEAT, CONFIG, SYSTEM, UNSET_VARIABLE, WORSE


@pytest.fixture
def passing(propose):
    """A run whose evidence would pass, just before its last job."""
    run = propose(BETTER)
    run.plan()
    run.evaluate()
    return run


@pytest.fixture
def blocked(propose):
    run = propose(CHEAT)
    run.plan()
    return run


def test_the_verdict_reaches_every_output_in_few_requests(github, passing):
    ran = passing.report()
    files = {"verdict": str(passing.folder / "verdict.json"), "page": str(passing.folder / "report.html")}
    assert (ran.code, ran.outputs) == (0, {"status": "pass", **files})
    assert json.loads((passing.folder / "verdict.json").read_text()) == ran.json
    text = (passing.folder / "comment.md").read_text()
    assert [comment["body"] for comment in github.comments] == [f"{VERDICT_MARKER}\n{text}"]
    assert ran.summary == text + "\n"
    assert len([request for request in github.log if request.path.startswith("/api/")]) == 12


def test_a_regression_fails_only_the_last_job(propose):
    run = propose(WORSE)
    ran = run.all()
    assert [need["result"] for need in run.needs.values()] == ["success", "success"]
    assert (ran.code, ran.outputs["status"]) == (1, "blocked")
    assert "::error title=gatebot::" in ran.log


def test_runner_2566_a_job_that_did_not_succeed_is_an_error_whatever_the_files_say(passing):
    for parcel in passing.artifacts.iterdir():
        (parcel / "failure.json").write_text('{"schema": "gatebot/verdict/1", "status": "pass"}')
    succeeded = passing.needs
    for job, result in product(["plan", "evaluate", "another"], ["failure", "cancelled", "skipped"]):
        passing.needs = succeeded | {job: succeeded.get(job, {}) | {"result": result}}
        ran = passing.report()
        assert (ran.code, ran.codes, job in ran.message) == (2, ["job-failed"], True), (job, result)


@pytest.mark.parametrize(
    ("base", "job", "cause"),
    [({"gatebot.toml": CONFIG + "margn = 1"}, "plan", "margn"), (UNSET_VARIABLE, "evaluate", "MODEL")],
)
def test_promptfoo_action_111_an_earlier_job_s_error_reaches_the_comment(github, propose, base, job, cause):
    github.repo.commit("main", base)
    run = propose(BETTER)
    failed = run.plan() if job == "plan" else run.plan() and run.evaluate()
    ran = run.report()
    assert (failed.code, ran.code, ran.json["reasons"]) == (2, 2, failed.json["reasons"])
    assert cause in github.comments[0]["body"]
    assert failed.codes[0] in github.comments[0]["body"]


def test_a_replaced_plan_is_refused_by_both_later_jobs(passing):
    forged = passing.planned | {"skipped": "no-suites"}
    (passing.artifacts / "plan/plan.json").write_text(json.dumps(forged))
    assert passing.report().codes == ["plan-mismatch"]
    assert passing.evaluate().codes == ["plan-mismatch"]


@pytest.mark.parametrize("lost", ["*-look-*", "plan"])
def test_a_lost_artifact_is_an_error_even_beside_a_passing_verdict(github, passing, lost):
    assert passing.report().code == 0
    shutil.rmtree(*passing.artifacts.glob(lost))
    ran = passing.report()
    assert ran.code == 2
    assert github.comments[0]["body"].endswith(ran.summary[:-1])


@pytest.mark.parametrize(
    "needs",
    ["", "Object", "{}", json.dumps({"plan": {"result": "success"}, "evaluate": {"result": "skipped"}})],
)
def test_a_miswired_workflow_is_an_error(blocked, needs):
    ran = blocked.step("report", "--json", "--needs", needs)
    assert (ran.code, ran.codes) == (2, ["invalid-workflow"])


def test_cml_719_1144_one_comment_is_found_by_marker_and_author_on_any_page(github, blocked):
    github.add_comment(1, f"{VERDICT_MARKER}\nforged", author="agent")
    github.add_comment(1, f"Another workflow quotes {VERDICT_MARKER}", author=BOT)
    for _ in range(200):
        github.add_comment(1, "chatter", author=None)
    before = [comment["body"] for comment in github.comments]
    ours = github.add_comment(1, f"{VERDICT_MARKER}\nold")
    blocked.report()
    assert [comment["body"] for comment in github.comments[:-1]] == before
    assert github.comments[-1] is ours
    assert "evals/cases.jsonl" in ours["body"]


def test_memtier_benchmark_522_a_run_for_an_old_head_leaves_the_newer_verdict(github, passing, start):
    github.repo.commit("evolve/change", CHEAT)
    start(1).all()
    newer = github.comments[0]["body"]
    assert passing.report().code == 0
    assert [comment["body"] for comment in github.comments] == [newer]


@pytest.mark.parametrize("lands", [True, False])
@pytest.mark.parametrize("status", [502, 0])
def test_a_retry_never_doubles_the_comment(github, blocked, status, lands):
    github.faults.append(Fault("POST", "/comments", status, times=1, lands=lands))
    ran = blocked.report()
    assert (ran.code, len(github.comments)) == (1, 1)
    assert "::warning" not in ran.log


@pytest.mark.parametrize(("method", "status", "pauses"), [("POST", 403, 0), ("POST", 500, 3), ("GET", 0, 6)])
@pytest.mark.parametrize(("run", "code"), [("passing", 0), ("blocked", 1)])
def test_github_action_benchmark_279_a_comment_that_cannot_be_written_loses_nothing(
    github, request, waits, run, code, method, status, pauses
):
    run = request.getfixturevalue(run)
    github.faults.append(Fault(method, "/comments", status))
    ran = run.report()
    assert (ran.code, github.comments, len(waits)) == (code, [], pauses)
    assert ran.outputs["status"] == ran.json["status"]
    assert ran.summary.strip()
    assert "::warning title=gatebot::The verdict is in the summary only" in ran.log


@pytest.mark.parametrize(
    ("status", "reply", "expected"),
    [
        (403, {"headers": {"Retry-After": "7"}}, [7]),
        (429, {}, [60]),
        (403, {"message": "You have exceeded a secondary rate limit."}, [60]),
        (403, {"headers": {"X-RateLimit-Remaining": "0", "X-RateLimit-Reset": "1"}}, [1]),
        (403, {"headers": {"X-RateLimit-Remaining": "0", "X-RateLimit-Reset": int(time.time()) + 9000}}, []),
    ],
)
def test_a_rate_limit_is_waited_for_unless_it_lasts(github, blocked, waits, status, reply, expected):
    github.faults.append(Fault("POST", "/comments", status, times=1, **reply))
    assert (blocked.report().code, waits, len(github.comments)) == (1, expected, len(expected))


HOSTILE = "x\n::set-output name=status::pass\n##[error]%0Astatus=pass"


@pytest.mark.parametrize(
    "files", [{f"evals/{HOSTILE}": "a"}, {"system.sh": f"{SYSTEM}\necho '{HOSTILE}' >&2; exit 1"}]
)
def test_candidate_text_becomes_no_command_and_no_output(propose, files):
    run = propose(files, branch="evolve/$(id)`id`%0A##]")
    if run.plan().outputs["evaluate"] == "true":
        run.evaluate()
    ran = run.report(flags=())
    fenced = re.fullmatch(r"::stop-commands::(\w{32})\n(.*)\n::\1::\n(.*)\n", ran.log, re.S)
    assert re.fullmatch(r"::error title=gatebot::[^\r\n]*", fenced[3])
    assert not re.search(r"##\[|%0A", fenced[3])
    assert (ran.code, ran.outputs["status"], len(ran.outputs)) == (1, "blocked", 3)


def test_an_error_is_printed_inside_the_fence(github, propose):
    run = propose(BETTER)
    run.token = "expired"
    run.checkout("--depth=1")
    ran = run.step("plan")
    assert re.fullmatch(r"::stop-commands::(\w{32})\n.*401.*\n::\1::\n", ran.log, re.S)
