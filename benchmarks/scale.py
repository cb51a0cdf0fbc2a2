"""The whole `gatebot plan` and `gatebot judge` commands on a large run: memory, and time as the cases grow."""

import json
import sys
from collections.abc import Iterator
from itertools import pairwise
from pathlib import Path
from typing import NamedTuple

import numpy as np

from benchmarks.harness import GATEBOT, Figure, make_job, measure_shortest_times
from benchmarks.snapshot import PRINT_PEAK
from gatebot.files import remove_tree
from gatebot.judge.replay import Slot
from gatebot.model.results import Pass
from gatebot.run_folder import RunFolder
from tests.support.project import commit_base, system
from tests.support.repository import Repo

CASES, SHARDS, ROUNDS = 10_000, 100, 10
PLAN = (*GATEBOT, "plan", "main", "topic", "--seed", "0", "--out")
JUDGE = (*GATEBOT, "judge", "../run")


class Cost(NamedTuple):
    cases: int
    seconds: dict[str, float]
    megabytes: dict[str, float]


def measure(scratch: Path) -> Iterator[Figure]:
    # Below CASES, start-up hides most of the growth, so go above it too.
    costs = [_measure_cost(scratch / str(cases), cases) for cases in (CASES // 10, CASES, CASES * 10)]
    _, stated, largest = costs
    for stage, peak in stated.megabytes.items():
        detail = f"{SHARDS} shards, {ROUNDS} rounds; {largest.megabytes[stage]:.0f} MB at {largest.cases:,}"
        yield Figure(f"peak memory in MB, {stage}, {CASES:,} cases", peak, "at most", 500, detail)
        for few, many in pairwise(costs):
            short, long = few.seconds[stage], many.seconds[stage]
            name = f"{stage}, {many.cases:,} cases / {few.cases:,}"
            yield Figure(name, long / short, "at most", 12, f"{long:.2f} s / {short:.2f} s")


def _measure_cost(work: Path, cases: int) -> Cost:
    work.mkdir()
    repo = Repo(work / "repo")
    commit_base(repo, cases=cases, shards=SHARDS, rounds=ROUNDS)
    repo.commit("topic", {"system.py": system("1")})

    def peak(*words: str) -> float:
        return int(make_job(sys.executable, "-c", PRINT_PEAK, *words, cwd=repo.path)()) / 1e6

    def plan_again() -> None:
        make_job(*PLAN, "../again", cwd=repo.path)()
        remove_tree(work / "again")

    megabytes = {"plan": peak(*PLAN, "../run")}
    _write_rounds(RunFolder(work / "run"))
    megabytes["judge"] = peak(*JUDGE)
    (suite,) = json.loads((work / "run/verdict.json").read_text())["suites"]
    if (suite["cases"], suite["rounds"]) != (cases, ROUNDS):
        raise RuntimeError(f"The judge used {suite['rounds']} rounds of {suite['cases']} cases.")
    plan, judge = measure_shortest_times(plan_again, make_job(*JUDGE, cwd=repo.path), repeats=3)
    return Cost(cases, {"plan": plan, "judge": judge}, megabytes)


def _write_rounds(folder: RunFolder) -> None:
    chance = np.random.default_rng(0)

    def scored(ids: list[str], mean: float) -> Pass:
        return Pass(ids=ids, scores={"accuracy": chance.normal(mean, 0.01, len(ids)).tolist()})

    for shard, ids in enumerate(folder.read_plan().shards("main"), 1):
        for number in range(1, ROUNDS + 1):
            gain = 0.036 if number % 2 else -0.004  # it swings so much that only the last look shows it
            arms = {"base": scored(ids, 0.5), "candidate": scored(ids, 0.5 + gain)}
            folder.write_round(Slot("main", shard, number), arms, sandboxed=True)
