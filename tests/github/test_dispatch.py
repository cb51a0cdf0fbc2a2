"""Shards in waves, and the confirmation's three jobs."""

import json
import shutil
import time

import pytest

from tests.support.fake_github import Fault
from tests.support.gated import BETTER, CONFIG, CONFIRM, SAME, SHARDED, SYSTEM, UNSTEADY, WORSE
from tests.support.pem import key_pair

KEY = {"GATEBOT_LEDGER_KEY": "key-of-the-tests"}
OFF = '[sandbox]\nmode = "off"\n'  # many passes run here, and the story under act has the sandbox


def run_wave(run, matrix, job="evaluate", *after):
    cells = json.loads(matrix)
    for shard in cells["shard"]:
        assert run.evaluate(job, *after, matrix={"look": cells["look"][0], "shard": shard}).code == 0


@pytest.fixture
def first_wave(github, propose):
    def run(files):
        github.repo.commit("main", {"gatebot.toml": SHARDED + OFF})
        run = propose(files)
        run_wave(run, run.plan().outputs["matrix"])
        return run

    return run


def test_codspeed_520_both_arms_of_a_case_run_in_one_job_and_waves_stop_early(first_wave):
    run = first_wave(UNSTEADY)
    for parcel in run.artifacts.glob("*-look-1-*"):
        rounds = [json.loads(path.read_text()) for path in parcel.glob("results/**/*.json")]
        assert [bool(each["base"] and each["candidate"]) for each in rounds] == [True] * 3
    lacking = run.report()
    assert (lacking.codes, "gatebot init" in lacking.json["reasons"][0]["advice"]) == (
        ["missing-results"],
        True,
    )

    matrix = run.job("wave-2", "wave", *run.after("evaluate")).outputs["matrix"]
    assert json.loads(matrix) == {"look": [2], "shard": [1, 2]}
    run_wave(run, matrix, "evaluate-2", "wave-2")
    assert run.job("wave-3", "wave", *run.after("evaluate-2")).outputs["evaluate"] == "false"
    run.needs["evaluate-3"] = {"result": "skipped"}
    ran = run.report()
    assert (ran.code, ran.json["suites"][0]["rounds"]) == (0, 5)


def test_openhands_148_shards_must_add_up_and_a_rerun_goes_on_from_its_own(first_wave):
    run = first_wave(BETTER)
    [parcel] = run.artifacts.glob("*-shard-2")
    before = {path: path.read_bytes() for path in parcel.glob("results/**/*.json")}
    run.evaluate(matrix={"look": 1, "shard": 2})
    assert {path: path.read_bytes() for path in parcel.glob("results/**/*.json")} == before

    double = shutil.copytree(parcel, parcel.with_name(f"{parcel.name}0"))
    assert run.report().codes == ["foreign-results"]
    double.rename(run.artifacts / "000000000000-look-1-shard-2")  # as if from an earlier attempt's plan
    assert run.report().code == 0
    shutil.rmtree(parcel)
    assert run.report().codes == ["missing-results"]


def test_a_workflow_without_a_matrix_runs_every_shard(github, propose):
    github.repo.commit("main", {"gatebot.toml": SHARDED + OFF})
    run = propose(BETTER)
    assert run.all().code == 0
    assert run.evaluate(matrix={"shard": "all"}).codes == ["invalid-workflow"]


def with_key(run, step, *arguments):
    run.variables = KEY
    ran = step(*arguments)
    run.variables = {}
    return ran


@pytest.fixture
def screen(github, start):
    """Take a pull request's run as far as its reservation."""
    github.repo.commit("main", {"gatebot.toml": CONFIG + OFF + CONFIRM})

    def run(files):
        github.repo.commit("evolve/change", files)
        run = start(1 if github.pulls else github.open_pull("evolve/change"))
        if with_key(run, run.plan).outputs["evaluate"] == "true":
            run.evaluate()
        run.reserved = with_key(run, run.job, "reserve", "reserve", *run.after("evaluate")).outputs["confirm"]
        run.needs["confirm"] = {"result": "skipped"}
        return run

    return run


def ledger(github):
    return github.repo.git("log", "--reverse", "--format=%s", "gatebot/ledger").split()[1::3]


def test_a_pass_is_posted_only_once_recorded_and_is_then_recalled(github, screen):
    run = screen(BETTER)
    assert (run.reserved, ledger(github)) == ("true", ["screening", "attempt"])
    sent = set(run.artifacts.rglob("*"))
    run.evaluate("confirm", "reserve")
    assert set(run.artifacts.rglob("*")) == sent

    assert run.report().codes == ["no-ledger-key"]
    github.faults.append(Fault("GET", "info/refs", 500))
    assert with_key(run, run.report).codes == ["ledger-unreachable"]
    assert "success" not in [status["state"] for status in github.statuses]
    github.faults.clear()
    run.keys = key_pair()[0]
    ran = with_key(run, run.report)
    assert (ran.code, "artifact" in ran.outputs, ledger(github)[2:]) == (0, True, ["outcome"])

    again = screen({})
    assert (again.needs["evaluate"]["result"], again.reserved) == ("skipped", "false")
    assert with_key(again, again.report).json["coverage"]["recalled"]
    assert (github.statuses[-1]["state"], len(ledger(github))) == ("success", 3)


def test_a_reservation_serves_one_attempt_and_no_file_can_answer_for_it(github, screen):
    run = screen(BETTER)
    reserved = json.loads(run.needs["reserve"]["outputs"]["confirmation"].partition(" ")[2])
    for parcel in run.artifacts.iterdir():
        (parcel / "confirmation.json").write_text(json.dumps(reserved | {"outcome": "pass"}))
    assert with_key(run, run.report).codes == ["missing-results"]
    assert with_key(run, run.evaluate, "confirm", "reserve").codes == ["invalid-workflow"]

    run.attempt = 2
    assert run.evaluate("confirm", "reserve").codes == ["no-run"]
    assert "Re-run all jobs" in with_key(run, run.report).json["reasons"][0]["advice"]
    del run.needs["reserve"], run.needs["confirm"]
    assert with_key(run, run.report).codes == ["invalid-workflow"]
    assert ledger(github) == ["screening", "attempt"]


def commit_holdout(github, files=None, scope=""):
    """Commit a base that holds half of its cases out."""
    config = CONFIG.replace("rounds = 1", 'rounds = 1\nsplit = "evals/split.json"')
    split = {f"q{n}": "holdout" if n % 2 else "visible" for n in range(30)}
    exam = {"gatebot.toml": f"{config}{OFF}{CONFIRM}{scope}", "evals/split.json": json.dumps(split)}
    github.repo.commit("main", exam | (files or {}))


def test_no_harm_is_checked_on_the_holdout_and_spends_nothing(github, screen):
    commit_holdout(github, scope='[scope]\nhold = ["evolve/**"]')
    run = screen(SAME)
    run.evaluate("confirm", "reserve")
    verdict = with_key(run, run.report).json
    assert (verdict["status"], verdict["confirmation"]["left"]) == ("pass", 2)
    assert "did no harm on the holdout" in github.comments[-1]["body"]


def test_the_confirm_job_hands_on_the_holdouts_figures(github, screen):
    commit_holdout(github)
    run = screen(BETTER)
    run.evaluate("confirm", "reserve")
    assert with_key(run, run.report).json["metrics"][0]["holdout"] == {"delta": 0.4, "low": 0.4, "high": 0.4}


def test_a_holdout_that_the_base_cannot_run_gives_the_attempt_back(github, screen):
    commit_holdout(github, {"system.sh": f'grep -q q0 "$GATEBOT_CASES" || exit 1\n{SYSTEM}'})
    run = screen(BETTER)
    run.evaluate("confirm", "reserve")
    ran = with_key(run, run.report)
    assert (ran.codes, ran.json["confirmation"]["left"]) == (["confirmation-failed"], 2)


def test_a_workflow_cannot_see_the_mounts_and_so_recalls_no_pass(github, screen, tmp_path):
    (tmp_path / "model").mkdir()
    github.repo.commit("main", {"gatebot.toml": f'{CONFIG}{OFF}mounts = ["{tmp_path}/model"]\n{CONFIRM}'})
    for _ in range(2):
        run = screen(BETTER)
        run.evaluate("confirm", "reserve")
        verdict = with_key(run, run.report).json
        assert (verdict["status"], verdict["coverage"]["recalled"]) == ("pass", False)
        time.sleep(1)  # a plan's time is in whole seconds


def test_a_blocked_screening_is_recorded_and_spends_nothing(github, screen):
    run = screen(SAME)
    assert (run.reserved, with_key(run, run.report).code, ledger(github)) == ("false", 1, ["screening"])


@pytest.mark.parametrize(
    "config", [CONFIG + CONFIRM, CONFIG.replace('"evals/cases.jsonl"', '{ run = "cat evals/cases.jsonl" }')]
)
def test_an_author_s_own_base_gets_nowhere_near_the_key(github, propose, config):
    github.repo.commit("own", {"gatebot.toml": config})
    run = propose(BETTER, base="own")
    assert with_key(run, run.plan).codes == ["untrusted-base"]


@pytest.fixture
def run_fork(github, start):
    """Run a fork's pull request that need only do no harm, on a base with a holdout."""
    split = {f"q{n}": "visible" if n < 15 else "holdout" for n in range(30)}
    config = CONFIG.replace("rounds = 1", 'rounds = 1\nsplit = "evals/split.json"')
    config += OFF + CONFIRM + '[scope]\nothers = "hold"'
    github.repo.commit("main", {"gatebot.toml": config, "evals/split.json": json.dumps(split)})

    def run(files=None):
        if files:
            github.repo.commit("fix/it", files)
            github.open_pull("fix/it", fork=True)
        run = start(1)
        run.plan()
        run.evaluate()
        assert run.job("reserve", "reserve", *run.after("evaluate")).outputs["confirm"] == "false"
        assert "gatebot/ledger" not in github.tips()
        run.needs["confirm"] = {"result": "skipped"}
        return run.report()

    return run


def test_a_fork_that_cannot_be_confirmed_is_blocked_until_a_maintainer_waives_that(github, run_fork):
    ran = run_fork(SAME)
    assert (ran.code, ran.codes) == (1, ["not-confirmed"])
    assert "a fork's run cannot confirm" in ran.message
    line = f"/gatebot waive {ran.json['head']}"
    assert line in ran.json["reasons"][0]["advice"]

    github.add_comment(1, f"{line} a fix that I read", "maintainer")
    waived = run_fork()
    assert (waived.code, waived.json["metrics"][0]["confirmation"]) == (0, None)


def test_a_fork_that_does_harm_is_told_that(run_fork):
    assert run_fork(WORSE).codes == ["regression"]
