"""What a loop pays: for a discarded step, for an empty candidate, and for the morning's history."""

import json
import os
import re
import subprocess
from collections.abc import Iterator
from pathlib import Path
from unittest import mock

from benchmarks.harness import GATEBOT, Figure, make_job, measure_shortest_times
from gatebot.git import Repository
from gatebot.loop.try_step import try_step
from gatebot.run_folder import RunFolder
from tests.support.needs import ROOT
from tests.support.project import PYTHON, commit_base, system
from tests.support.repository import Repo

EVALUATION_SECONDS = 5
CASES = 400
COMMITS = 100
REPEATS = 3
SANDBOXED = '[sandbox]\nmode = "required"\n'
PASS_LINE = re.compile(rb"round \d+, ")


def measure(scratch: Path) -> Iterator[Figure]:
    path = os.pathsep.join([str(ROOT / ".tools/bin"), os.environ["PATH"]])
    with mock.patch.dict(os.environ, PATH=path, XDG_CACHE_HOME=str(scratch / "cache"), TMPDIR=str(scratch)):
        yield from _measure_blocks(Repo(scratch / "slow"))
        yield from _measure_history(Repo(scratch / "long"))


def _measure_blocks(repo: Repo) -> Iterator[Figure]:
    """Time candidates that were never seen before, against a parent that `try` has kept."""
    wait = f"time.sleep({EVALUATION_SECONDS})"
    commit_base(repo, system("0.5", wait), cases=CASES, top=SANDBOXED, rounds=None)
    repo.commit("kept", {"system.py": system("0.6", wait)})
    repo.checkout("main")
    make_job(*GATEBOT, "try", "main", "kept", cwd=repo.path)()
    for number in range(REPEATS):
        repo.commit(f"worse-{number}", {"system.py": system(f"0.5{number + 1}", wait)}, start="kept")
        repo.commit(f"empty-{number}", {"notes.txt": str(number)})
    bare = f"GATEBOT_CASES=evals/cases.jsonl GATEBOT_OUT=/dev/null {PYTHON} -S harness.py"
    discards: list[int] = []
    blocks: list[int] = []
    evaluation, discarded, empty = measure_shortest_times(
        make_job("sh", "-c", bare, cwd=repo.path),
        lambda: discards.append(_count_passes(repo, "try", f"worse-{len(discards)}")),
        lambda: blocks.append(_count_passes(repo, "gate", f"empty-{len(blocks)}")),
        repeats=REPEATS,
    )
    for name, passes, seconds, limit in (
        ("a discarded step", discards, discarded, 1.3),
        ("an empty candidate in `gate`", blocks, empty, 1.5),
    ):
        yield Figure(f"passes for {name}", max(passes), "at most", 1)
        detail = f"{seconds:.2f} s / {evaluation:.2f} s; {CASES} cases"
        yield Figure(f"{name} / a bare evaluation", seconds / evaluation, "at most", limit, detail)


def _count_passes(repo: Repo, command: str, branch: str) -> int:
    """Run a command that must find no gain, and return how many passes it started."""
    done = subprocess.run([*GATEBOT, command, "main", branch, "--json"], cwd=repo.path, capture_output=True)
    codes = [reason["code"] for reason in json.loads(done.stdout)["reasons"]]
    if done.returncode != 1 or not set(codes) <= {"no-improvement", "regression"}:
        raise RuntimeError(f"{command} exited {done.returncode} with {codes}")
    return len(PASS_LINE.findall(done.stderr))


def _measure_history(repo: Repo) -> Iterator[Figure]:
    commit_base(repo, system("0"), cases=CASES, top=SANDBOXED)
    repository = Repository.open(repo.path)
    for number in range(1, COMMITS + 1):
        repo.commit("night", {"system.py": system(f"{number / COMMITS}")})
        folder = RunFolder(repo.path / f"run-{number}")
        try_step(repository, "main", "night", folder, lambda *_: None, use_cache=True)
    history = make_job(*GATEBOT, "history", "main", "night", "--json", "--out", "page", cwd=repo.path)
    yield Figure(
        f"commits that `history` runs, of {COMMITS} tried",
        json.loads(history())["measured_now"],
        "at most",
        0,
    )
    (seconds,) = measure_shortest_times(history, repeats=REPEATS)
    detail = f"{seconds:.2f} s / {EVALUATION_SECONDS} s; page included"
    yield Figure(
        f"`history` of {COMMITS} commits / one evaluation", seconds / EVALUATION_SECONDS, "at most", 1, detail
    )
