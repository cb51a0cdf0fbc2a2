"""What benchmarks share. Speed is a ratio within one run, so that it means the same on any machine."""

import math
import os
import platform
import re
import subprocess
import sys
import time
from collections.abc import Callable
from pathlib import Path
from typing import Literal, NamedTuple

GATEBOT = (sys.executable, "-m", "gatebot")


class Figure(NamedTuple):
    """One row of the table. A benchmark's `measure(scratch)` yields these."""

    name: str
    value: float
    bound: Literal["at least", "at most"]
    target: float
    detail: str = ""

    @property
    def met(self) -> bool:
        return self.value >= self.target if self.bound == "at least" else self.value <= self.target


def measure_shortest_times(*jobs: Callable[[], object], repeats: int) -> list[float]:
    """Return each job's shortest time in seconds. They take turns, so that other load falls on all alike."""
    best = [math.inf] * len(jobs)
    for _ in range(repeats):
        for place, job in enumerate(jobs):
            start = time.perf_counter()
            job()
            best[place] = min(best[place], time.perf_counter() - start)
    return best


def make_job(*words: str, cwd: Path, status: int = 0) -> Callable[[], bytes]:
    """Return a job that runs a program and returns its output. A quick failure must not count as speed."""

    def job() -> bytes:
        done = subprocess.run(words, cwd=cwd, capture_output=True)
        if done.returncode != status:
            said = (done.stdout + done.stderr).decode(errors="replace")[-2000:]
            raise RuntimeError(f"{' '.join(words[:5])} exited {done.returncode}, not {status}:\n{said}")
        return done.stdout

    return job


def cache_bytecode(folder: Path) -> None:
    """Let child processes keep compiled code in `folder`, as an installed gatebot keeps its own."""
    os.environ.pop("PYTHONDONTWRITEBYTECODE", None)
    os.environ["PYTHONPYCACHEPREFIX"] = str(folder)


def describe_hardware() -> str:
    cpuinfo = Path("/proc/cpuinfo")
    model = re.search(r"model name\s*: (.*)", cpuinfo.read_text()) if cpuinfo.exists() else None
    git = subprocess.check_output(["git", "version"], text=True).strip()
    processor = model[1] if model else platform.machine()
    return (
        f"{processor}, {os.cpu_count()} cores, {platform.system()}, Python {platform.python_version()}, {git}"
    )
