import json
import os
import random
import shutil
import signal
import subprocess
import sys
import time

import pytest

from gatebot.errors import GateError
from gatebot.judge.replay import Slot
from gatebot.model.results import Pass
from gatebot.run.shard_locks import ShardLocks
from gatebot.run.status import find_next_wave
from gatebot.run_folder import RunFolder
from tests.support.processes import running, wait_until
from tests.support.project import commit_base, system

# Noise that depends on the seed and the case, and not on which cases share a process.
NOISE = "random.Random(os.environ['GATEBOT_SEED'] + str(i) + '{}').gauss(0, 0.05)"
BASE, BETTER = system(f"0.5 + {NOISE.format('a')}"), system(f"0.545 + {NOISE.format('b')}")
# Without Python, a round is quick enough to run hundreds.
SHELL = """sed 's/, "input".*/, "scores": {"accuracy": '$GATEBOT_ROUND'}}/' $GATEBOT_CASES > $GATEBOT_OUT"""


@pytest.fixture
def planned(repo, gatebot, tmp_path):
    class Run:
        def __init__(self, candidate=BETTER, base=BASE, name="run", **suite):
            commit_base(repo, base, **{"rounds": 12, "shards": 3} | suite)
            repo.commit(name, {"system.py": candidate})
            self.path = tmp_path / name
            assert gatebot("plan", "main", name, "--out", self.path, "--seed", 1, cwd=repo.path).code == 0

        def __call__(self, command, *flags):
            return gatebot(command, self.path, "--json", *flags, cwd=repo.path)

        def spawn(self, *flags):
            command = [sys.executable, "-m", "gatebot", "run", self.path, *flags]
            return subprocess.Popen(command, cwd=repo.path, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL)

        def states(self):
            return [shard["state"] for shard in self("status").json["shards"]]

        def stored(self):
            return {path: path.read_bytes() for path in self.path.glob("results/*/*/round-*.json")}

    return Run


def test_one_shard_side_by_side_and_waves_all_give_the_same_numbers(planned):
    whole = planned(name="whole", shards=1)
    whole("run")
    expected = whole("judge").json["metrics"]
    assert (expected[0]["outcome"], expected[0]["rounds"]) == ("improved", 6)

    parallel = planned(name="parallel", top='[sandbox]\nmode = "off"')
    assert parallel("run", "--jobs", 2).json["rounds"] == 18
    assert parallel("judge").json["metrics"] == expected

    waves, looks = planned(name="waves", shards=2), []
    while wave := find_next_wave(RunFolder(waves.path)):
        looks.append(wave.look)
        assert [waves("run", "--shard", k, "--look", wave.look).json["rounds"] for k in wave.shards] == [3, 3]
    assert looks == [1, 2]
    assert waves("run", "--shard", 1, "--look", 3).json["rounds"] == 0
    assert waves("judge").json["metrics"] == expected


def test_alone_a_shard_runs_every_round_and_the_judge_ignores_the_extra_ones(planned):
    run = planned(shards=2, run=SHELL, rounds=5)
    assert run.states() == ["queued", "queued"]
    assert run("run", "--shard", 1).json["rounds"] == 5
    ran = run("judge")
    assert (ran.code, ran.codes) == (2, ["missing-results"])
    assert "shard 2" in ran.message
    assert (run.states(), run("status").json["state"]) == (["completed", "queued"], "partial")
    run("run", "--shard", 2)
    assert run("judge").json["metrics"][0]["rounds"] == 2
    assert run("run", "--shard", 3).codes == ["usage"]


def overlap(run, results):
    folder, slot = RunFolder(run.path), Slot("main", 2, 1)
    other = folder.read_round(Slot("main", 1, 1))
    (results / "shard-2/round-1.json").unlink()
    folder.write_round(slot, other.passes, other.sandboxed)


@pytest.mark.parametrize(
    "damage",
    [
        lambda run, results: shutil.copytree(results / "shard-1", results / "shard-2", dirs_exist_ok=True),
        lambda run, results: shutil.copytree(results / "shard-1", results / "shard-4"),
        lambda run, results: shutil.copy(
            results / "shard-1/round-1.json", results / "shard-1/round-1 (2).json"
        ),
        overlap,
    ],
    ids=["in place of another", "beyond the plan", "twice", "overlapping"],
)
def test_shards_must_add_up_to_the_population_exactly(planned, damage):
    run = planned(run=SHELL, rounds=1)
    run("run")
    damage(run, run.path / "results/main")
    ran = run("judge")
    assert (ran.code, ran.codes) == (2, ["foreign-results"])


def test_there_are_never_more_shards_than_cases(planned):
    assert planned(shards=100, cases=2).states() == ["queued"] * 2


def test_a_failure_in_one_shard_stops_it_and_is_the_runs(planned):
    run = planned(system("1 / (i - 1)"), shards=2)
    assert [run("run", "--shard", k, "--look", 1).json["rounds"] for k in (2, 1)] == [1, 3]
    assert (run("judge").codes, run.states()) == (["crash"], ["completed", "failed"])


def test_a_worker_that_gives_up_says_why(planned):
    run = planned(env=["NOT_SET"], shards=1)
    assert run("run").code == 2
    (shard,) = run("status").json["shards"]
    assert (shard["state"], "NOT_SET" in shard["cause"]) == ("failed", True)


def test_a_live_owner_stays_a_dead_one_is_replaced_and_cancelling_lasts(planned):
    marker = f"600.{random.randrange(10**9)}"
    run = planned(system(before=f"os.system('sleep {marker}')"), shards=2)
    with run.spawn("--shard", "1") as first:
        wait_until(lambda: running(marker))
        assert run.states() == ["running", "queued"]
        assert run("run").codes == ["shard-busy"]
        first.kill()
    wait_until(lambda: not running(marker))
    with run.spawn("--jobs", "2", "--json") as second:
        wait_until(lambda: running(marker))
        assert run("cancel").code == 0
        assert json.loads(second.communicate()[0])["reasons"][0]["code"] == "cancelled"
    wait_until(lambda: not running(marker))
    assert not run.stored()
    assert (run.states(), run("run").codes, run("judge").codes) == (
        ["cancelled"] * 2,
        ["cancelled"],
        ["cancelled"],
    )


def test_an_owner_on_another_machine_is_replaced_after_its_lease_and_can_then_commit_nothing(
    planned, monkeypatch
):
    run = planned(shards=1, rounds=1, run=SHELL)
    folder = RunFolder(run.path)
    with monkeypatch.context() as elsewhere:
        elsewhere.setattr("socket.gethostname", lambda: "elsewhere")
        old = ShardLocks(folder)
    with old.own([1]):
        # Its lock does not reach this machine.
        claim = run.path / "workers/shard-1.json"
        shutil.move(shutil.copy(claim, run.path / "copy"), claim)
        assert run("run").codes == ["shard-busy"]
        os.utime(claim, (0, time.time() - 61))
        with ShardLocks(folder).own([1]), pytest.raises(GateError, match="taken over"):
            old.write(Slot("main", 1, 1), {"base": Pass(), "candidate": Pass()}, sandboxed=True)
    assert not run.stored()


def test_fifty_kills_lose_nothing_and_count_nothing_twice(
    planned, repo, gatebot, monkeypatch, tmp_path_factory
):
    monkeypatch.setattr("tempfile.tempdir", str(tmp_path_factory.mktemp("k")))
    # Each round scores its own number, and the arms differ by turns, so a guard needs all 60 rounds of 4 shards.
    script = SHELL.replace("$GATEBOT_ROUND", "$((GATEBOT_ROUND+$(cat system.py)*(GATEBOT_ROUND%2*2-1)))")
    metrics = {"accuracy": {"goal": "hold", "margin": 0}}
    run = planned("1", "0", shards=4, rounds=60, run=script, metrics=metrics)
    chance, seen, kills = random.Random(0), {}, 0
    while kills < 50:
        # Forked, to spare fifty imports. Every third kill comes during start-up, and the rest among the rounds.
        reader, writer = os.pipe()
        if not (pid := os.fork()):
            try:
                from gatebot.git import Repository
                from gatebot.run.stage import Share, open_worker, run_rounds

                def announce(activity, *_, writer=writer):
                    if "round" in activity:
                        os.write(writer, b".")

                with open_worker(Repository.open(repo.path), RunFolder(run.path), Share(jobs=2)) as worker:
                    run_rounds(worker, announce)
            finally:
                os._exit(1)
        os.close(writer)
        assert kills % 3 == 0 or os.read(reader, 1)
        time.sleep(chance.uniform(0, 0.06))
        os.kill(pid, signal.SIGKILL)
        kills += os.waitpid(pid, 0)[1] == signal.SIGKILL
        os.close(reader)
        stored = run.stored()
        assert seen.items() <= stored.items()
        seen = stored
    assert run("run", "--jobs", 2).json["rounds"] == 240 - len(seen)
    assert seen.items() <= run.stored().items()
    (row,) = run("judge").json["metrics"]
    assert (row["rounds"], row["cases"], row["base"], row["candidate"]) == (60, 8, 30.5, 30.5)
