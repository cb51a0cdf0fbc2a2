"""Measures the memory of `gatebot cases mine`, on a history and on one ten times as long."""

import json
import subprocess
import sys
import time
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from benchmarks.harness import Figure, make_job

SHORT = 5_000
LONG = 50_000
MODULES = 50
ON_TOPIC = 5  # one commit in so many
MAKES_TASK = 250  # one commit in so many
BODY = "It explains the change at the length of an ordinary message.\n" * 5
# Runs the command, and then prints its own peak memory and that of its largest child.
PRINT_PEAKS = """
import atexit, resource, runpy, sys
def report():
    unit = 1 if sys.platform == "darwin" else 1024
    print(*(resource.getrusage(who).ru_maxrss * unit for who in (resource.RUSAGE_SELF, resource.RUSAGE_CHILDREN)))
atexit.register(report)
runpy.run_module("gatebot", run_name="__main__")
"""
# A process inherits the peak of the one that it was forked from, and this one has had a whole history in memory.
FORKED_SMALL = ("sh", "-c", '"$@"; exit $?', "sh")


class MiningCost(NamedTuple):
    """The peak memory in bytes, and the time, of one `cases mine`."""

    own: int
    largest: int  # of gatebot and each git that it started
    seconds: float


def measure(scratch: Path) -> Iterator[Figure]:
    _measure_mining(scratch, MAKES_TASK)  # compiling takes memory too, and should fall on neither
    short = _measure_mining(scratch, SHORT)
    long = _measure_mining(scratch, LONG)
    for name, small, large in (
        ("gatebot", short.own, long.own),
        ("any process", short.largest, long.largest),
    ):
        detail = (
            f"{large / 1e6:.1f} MB in {long.seconds:.1f} s / {small / 1e6:.1f} MB in {short.seconds:.1f} s"
        )
        yield Figure(
            f"peak memory of {name}, {LONG:,} / {SHORT:,} commits", large / small, "at most", 1.2, detail
        )


def _measure_mining(scratch: Path, commits: int) -> MiningCost:
    repository = scratch / f"history-{commits}"
    subprocess.run(["git", "init", "--quiet", "--initial-branch=main", repository], check=True)
    subprocess.run(
        ["git", "fast-import", "--quiet"], cwd=repository, input=_build_history(commits), check=True
    )
    words = ("cases", "mine", str(repository), "--out", f"tasks-{commits}", "--json")
    start = time.perf_counter()
    output = make_job(*FORKED_SMALL, sys.executable, "-c", PRINT_PEAKS, *words, cwd=scratch)()
    seconds = time.perf_counter() - start
    report, _, peaks = output.strip().rpartition(b"\n")
    found = json.loads(report)
    if (found["commits"], found["tasks"]) != (commits // ON_TOPIC, commits // MAKES_TASK):
        raise RuntimeError(f"Mining {commits:,} commits missed some: {found}")
    own, children = map(int, peaks.split())
    return MiningCost(own, max(own, children), seconds)


def _build_history(commits: int) -> bytes:
    """Return a script for `git fast-import`."""

    def format_data(text: str) -> str:
        return f"data {len(text)}\n{text}\n"

    script = []
    for number in range(commits + 1):
        files = {f"lib/module_{number % MODULES}.py": f"LIMIT = {number}\n"}
        if number % MAKES_TASK == 0:
            files = {
                "client.py": f"TIMEOUT = {number + 100}\n",
                "test_client.py": f"import client\nassert client.TIMEOUT == {number + 100}\n",
            }
        subject = "Tidy a module" if number % ON_TOPIC else "Change a default"
        script.append(f"commit refs/heads/main\ncommitter B <b@example.invalid> {10**9 + number} +0000\n")
        script.append(format_data(f"{subject}\n\n{BODY}"))
        script += [f"M 100644 inline {path}\n{format_data(text)}" for path, text in files.items()]
    return "".join(script).encode()
