"""An outage blames nobody, loses no finished work, and gives no arm a second try."""

import json

import pytest

from gatebot.errors import Outage
from gatebot.run import round_passes
from gatebot.run.resuming import MAX_RESTARTS
from tests.support.project import PYTHON, answering, commit_base

# It fails in the way that BROKEN names, on the candidate's answers in the last round.
GRADER = """\
import json, os, time
rows = [json.loads(line) for line in open(os.environ["GATEBOT_OUTPUTS"])]
if os.environ["GATEBOT_ROUND"] == "2" and rows[0]["output"]:
    exec(os.environ["BROKEN"])
with open(os.environ["GATEBOT_OUT"], "a") as out:
    for row in rows:
        print(json.dumps({"id": row["id"], "scores": {"accuracy": row["output"]}}), file=out)
"""


@pytest.fixture
def starts(repo, tmp_path):
    """Commit a graded base. Return a function that lists the arms' starts, each as its name and seed."""
    record = tmp_path / "starts"

    def system(name, output):
        note = f"print('{name}', os.environ['GATEBOT_SEED'], file=open('{record}', 'a')); print('answering')"
        return answering(f'{{"output": {output}}}', note)

    commit_base(
        repo,
        system("base", "0"),
        {"evals/grade.py": GRADER},
        top='[sandbox]\nmode = "off"',
        grader={"run": f"{PYTHON} -S evals/grade.py"},
        env=["BROKEN"],
        rounds=4,
        timeout="4s",
    )
    repo.commit("topic", {"system.py": system("candidate", "1 + random.random() / 1000")})
    return lambda: record.read_text().splitlines()


@pytest.fixture
def command(repo, gatebot):
    def run(*arguments, broken="pass"):
        return gatebot(*arguments, "--json", cwd=repo.path, env={"BROKEN": broken})

    return run


@pytest.mark.parametrize(
    ("broken", "code", "seed"),
    [
        ("raise SystemExit('out of memory')", "crash", 1),
        ("raise SystemExit(0)", "no-output", 2),
        ("open(os.environ['GATEBOT_OUT'], 'w').write('oops\\n')", "invalid-results", 3),
        ("time.sleep(60)", "timeout", 4),
    ],
)
def test_after_a_graders_failure_the_same_answers_are_graded_again(
    command, starts, tmp_path, broken, code, seed
):
    folder = tmp_path / "run"
    ran = command("gate", "main", "topic", "--out", folder, "--seed", seed, broken=broken)
    assert (ran.code, ran.codes) == (2, [code])
    assert ran.message.startswith("The grader failed on the answers of the candidate")
    assert f"`gatebot run {folder}`" in ran.json["reasons"][0]["advice"]
    assert json.loads((folder / "verdict.json").read_text())["reasons"] == ran.json["reasons"]
    status = command("status", folder).json
    assert (status["state"], status["shards"][0]["cause"]) == ("failed", ran.message)

    rounds = 1 + command("run", folder).json["rounds"]
    assert command("judge", folder).code == 0
    assert len(starts()) == 2 * rounds  # each arm once in each round
    assert "answering" in (folder / "logs/main/round-2-candidate.log").read_text()
    assert "output" not in (folder / "stopped/main/shard-1/round-2.json").read_text()


def test_answers_that_crash_the_grader_are_never_asked_for_again(command, starts, tmp_path):
    folder = tmp_path / "run"
    command("plan", "main", "topic", "--out", folder)
    for _ in range(MAX_RESTARTS + 2):
        assert command("run", folder, broken="1 / 0").codes == ["crash"]
    assert sum(line.startswith("candidate") for line in starts()) == 2
    assert command("judge", folder).code == 2


def test_a_candidate_starts_again_with_the_same_seed_and_only_a_few_times(
    command, starts, tmp_path, monkeypatch
):
    collect_answers = round_passes.collect_answers

    def lose_the_candidates_answers(arm_pass, cases):
        rows = collect_answers(arm_pass, cases)
        if arm_pass.arm.name == "candidate":
            raise Outage("system-error", "The provider is down.")
        return rows

    folder = tmp_path / "run"
    command("plan", "main", "topic", "--out", folder)
    with monkeypatch.context() as patch:
        patch.setattr(round_passes, "collect_answers", lose_the_candidates_answers)
        for _ in range(1 + MAX_RESTARTS):
            assert command("run", folder).message == "The provider is down."

    for ran in (command("run", folder), command("judge", folder)):
        assert ran.code == 2
        assert "Plan a new run" in ran.json["reasons"][0]["advice"]
    tries = [line for line in starts() if line.startswith("candidate")]
    assert tries == [tries[0]] * (1 + MAX_RESTARTS)
    assert len(starts()) - len(tries) <= 1
