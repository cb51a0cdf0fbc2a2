"""Measures the whole `gatebot replica snapshot` command: its time against `cp -r`, and its memory."""

import math
import os
import shutil
import sys
from collections.abc import Iterator
from pathlib import Path

from benchmarks.harness import GATEBOT, Figure, make_job, measure_shortest_times
from gatebot.files import MIB

SNAPSHOT = (*GATEBOT, "replica", "snapshot", "store", "copy")
# Prints the peak memory of a command. It needs a small parent, since a child's peak starts from its parent's.
PRINT_PEAK = """
import resource, subprocess, sys
subprocess.run(sys.argv[1:], check=True, stdout=subprocess.DEVNULL)
print(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss * (1 if sys.platform == "darwin" else 1024))
"""


def measure(scratch: Path) -> Iterator[Figure]:
    _fill_store(scratch / "store", 64, 16 * MIB)
    yield _measure_time(scratch)
    yield _measure_memory(scratch, "1 GiB in 64 files")
    _fill_store(scratch / "store", 1, 1024 * MIB)
    yield _measure_memory(scratch, "1 GiB in one file")
    _fill_store(scratch / "store", 100_000, 100)
    yield _measure_memory(scratch, "100,000 small files")


def _measure_time(scratch: Path) -> Figure:
    """Time the two copies in turns, and compare the best time of each."""
    jobs = [make_job(*SNAPSHOT, cwd=scratch), make_job("cp", "-r", "store", "copy", cwd=scratch)]
    best = [math.inf] * len(jobs)
    for _ in range(5):
        for index, job in enumerate(jobs):
            best[index] = min(best[index], *measure_shortest_times(job, repeats=1))
            shutil.rmtree(scratch / "copy")  # outside the timing
    gatebot, cp = best
    detail = f"{gatebot:.2f} s / {cp:.2f} s"
    return Figure("verified copy / cp -r, 1 GiB in 64 files", gatebot / cp, "at most", 2.5, detail)


def _fill_store(store: Path, files: int, size: int) -> None:
    shutil.rmtree(store, ignore_errors=True)
    store.mkdir()
    block = os.urandom(min(size, MIB))
    for number in range(files):
        with (store / f"{number}.bin").open("wb") as file:
            file.writelines([block] * (size // len(block)))
    os.sync()  # or writing these back would fall on whichever job comes first


def _measure_memory(scratch: Path, what: str) -> Figure:
    peak = int(make_job(sys.executable, "-c", PRINT_PEAK, *SNAPSHOT, cwd=scratch)())
    shutil.rmtree(scratch / "copy")
    return Figure(f"peak memory in MB, {what}", peak / 1e6, "at most", 150)
