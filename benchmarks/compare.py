"""The whole `gatebot compare` command: against `statgate compare` on the same scores, and against its own size."""

import json
import math
import os
import random
import subprocess
import sys
import time
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

from benchmarks.harness import GATEBOT, Figure, make_job

CASES, ROUNDS, GAIN = 10_000, 10, 0.02
GROWTH = 4
RIVAL = "statgate==0.1.1"
MB = 1e6


class Cost(NamedTuple):
    seconds: float
    memory: float  # the peak resident size, in bytes


def measure(scratch: Path) -> Iterator[Figure]:
    make_job(sys.executable, "-m", "venv", "rival", cwd=scratch)()
    make_job(str(scratch / "rival/bin/pip"), "install", RIVAL, cwd=scratch)()
    our_files, their_files = _write_results(scratch / "usual", CASES)
    ours = (*GATEBOT, "compare", *our_files)
    theirs = (str(scratch / "rival/bin/statgate"), "compare", *their_files)
    larger = (*GATEBOT, "compare", *_write_results(scratch / "larger", CASES * GROWTH)[0])

    (row,) = json.loads(make_job(*ours, "--json", cwd=scratch)())["metrics"]
    if (row["cases"], row["rounds"]) != (CASES, ROUNDS) or not math.isclose(row["delta"], GAIN, rel_tol=0.1):
        raise RuntimeError(f"gatebot did not find the planted gain in all the scores: {row}")

    us, rival, large = _measure_least_costs(ours, theirs, larger, repeats=3)
    size = f"{CASES:,} cases x {ROUNDS} rounds"
    for name, usual, other, grown, unit in (
        ("time", us.seconds, rival.seconds, large.seconds, "s"),
        ("memory", us.memory / MB, rival.memory / MB, large.memory / MB, "MB"),
    ):
        yield Figure(
            f"statgate's {name} / ours",
            other / usual,
            "at least",
            3,
            f"{other:.3g} / {usual:.3g} {unit}; {size}",
        )
        # Linear, with a quarter to spare for noise. Quadratic growth would give 16.
        yield Figure(
            f"{name} for {GROWTH}x the cases",
            grown / usual,
            "at most",
            GROWTH * 1.25,
            f"{grown:.3g} / {usual:.3g} {unit}",
        )


def _write_results(folder: Path, cases: int) -> tuple[list[str], list[str]]:
    """Write the base's and the candidate's file, as gatebot reads them and as statgate does."""
    folder.mkdir()
    chance = random.Random(0)
    difficulty = [chance.uniform(0.2, 0.8) for _ in range(cases)]
    arms = {"base": 0, "candidate": GAIN}
    for arm, gain in arms.items():
        with (folder / f"{arm}.jsonl").open("w") as ours, (folder / f"{arm}-rival.jsonl").open("w") as theirs:
            for number in range(ROUNDS):
                for index, level in enumerate(difficulty):
                    case, score = f"case-{index}", level + gain + chance.gauss(0, 0.05)
                    print(json.dumps({"id": case, "round": number + 1, "scores": {"f1": score}}), file=ours)
                    print(json.dumps({"case_id": case, "run_index": number, "score": score}), file=theirs)
    return [f"{folder}/{arm}.jsonl" for arm in arms], [f"{folder}/{arm}-rival.jsonl" for arm in arms]


def _measure_least_costs(*programs: Sequence[str], repeats: int) -> list[Cost]:
    """Return each program's least cost. They take turns, so that other load falls on all alike."""
    turns = [[_measure_cost(words) for words in programs] for _ in range(repeats)]
    return [Cost(*map(min, zip(*costs, strict=True))) for costs in zip(*turns, strict=True)]


def _measure_cost(words: Sequence[str]) -> Cost:
    start = time.perf_counter()
    with subprocess.Popen(words, stdout=subprocess.DEVNULL) as process:
        _, status, usage = os.wait4(process.pid, 0)
    if status:  # both tools exit 0 on a gain, and a quick failure must not count as speed
        raise RuntimeError(f"{' '.join(words)} exited {os.waitstatus_to_exitcode(status)}")
    return Cost(time.perf_counter() - start, usage.ru_maxrss * (1 if sys.platform == "darwin" else 1024))
