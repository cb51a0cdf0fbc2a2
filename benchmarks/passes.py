"""What one more pass costs: as the snapshot or the tree grows, and against starting Python."""

import os
import subprocess
import sys
import time
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple
from unittest import mock

from benchmarks.harness import Figure, make_job, measure_shortest_times
from gatebot.files import MIB, remove_tree
from gatebot.git import Repository
from gatebot.pipeline import gate
from gatebot.plan.freeze import PlanOptions
from gatebot.run_folder import RunFolder
from gatebot.snapshot.digest import digest_folder
from tests.support.needs import ROOT
from tests.support.project import PYTHON, commit_base, lines, table
from tests.support.repository import Repo

SMALL, LARGE, CASES, ROUNDS = 10_000_000, 1024 * MIB, 100, 40
ANSWER = 'cp rows-$((GATEBOT_ROUND % 2)).jsonl "$GATEBOT_OUT"'
# It is ready at once and does nothing, so all the time that it adds is gatebot's.
IDLE_SERVICE = {"start": "exec sleep 600", "ready": {"run": ":"}}


class Times(NamedTuple):
    """The shortest of each, in milliseconds."""

    one_pass: float
    answer: float  # the pass's command, without gatebot
    python: float


def measure(scratch: Path) -> Iterator[Figure]:
    work = scratch / "work"
    path = os.pathsep.join([str(ROOT / ".tools/bin"), os.environ["PATH"]])
    with mock.patch.dict(os.environ, PATH=path, XDG_CACHE_HOME=str(work / "cache")):
        if sys.platform != "linux" or b"--tmp-overlay" not in make_job("bwrap", "--help", cwd=scratch)():
            raise RuntimeError("This benchmark needs Linux, and bubblewrap 0.11 or later.")
        for what, grown, replica in (
            ("snapshot, mount", "snapshot_size", {}),
            ("snapshot, overlay", "snapshot_size", {"writable": True}),
            ("tree, overlay", "tree_size", {}),
        ):
            small, large = (
                _measure_times(work, replica, **{grown: size}).one_pass for size in (SMALL, LARGE)
            )
            detail = f"{large:.1f} ms / {small:.1f} ms"
            yield Figure(f"pass at 1 GiB / at 10 MB, {what}", large / small, "at most", 1.5, detail)
        for what, replica in (("pass", {}), ("pass with a service", IDLE_SERVICE)):
            one_pass, answer, python = _measure_times(work, replica)
            own = one_pass - answer
            detail = f"{own:.1f} ms / {python:.1f} ms; {CASES} cases"
            yield Figure(f"own cost of a {what} / Python start-up", own / python, "at most", 5, detail)


def _measure_times(work: Path, replica: dict, snapshot_size: int = 1, tree_size: int = 1) -> Times:
    """Time a pass as half the span between two rounds' starts, so that storing and judging count too."""
    repository = _build_project(work, replica, snapshot_size, tree_size)
    (work / "rows-0.jsonl").write_text(_format_rows(0))
    answer = make_job("/bin/sh", "-c", ANSWER.replace("$GATEBOT_OUT", "out.jsonl"), cwd=work)
    python = make_job(PYTHON, "-I", "-S", "-c", "pass", cwd=work)  # bare: installed packages can slow `site`
    ends, starts, baselines = [], [], []

    def between_rounds(activity: str, *_: int) -> None:
        if f"round {len(starts) + 1}," in activity:
            ends.append(time.perf_counter())
            if not starts:
                os.sync()  # or writing the data back would fall on the rounds
            baselines.append(measure_shortest_times(answer, python, repeats=1))
            starts.append(time.perf_counter())

    verdict = gate(repository, "main", "topic", RunFolder(work / "run"), PlanOptions(), between_rounds)
    remove_tree(work)
    if len(starts) < ROUNDS / 2:
        raise RuntimeError(f"The run stopped after {len(starts)} rounds: {verdict.reasons}")
    one_round = min(end - start for start, end in zip(starts, ends[1:], strict=False))
    return Times(one_round * 1000 / 2, *(min(each) * 1000 for each in zip(*baselines, strict=True)))


def _build_project(work: Path, replica: dict, snapshot_size: int, tree_size: int) -> Repository:
    repo, data = Repo(work / "repo"), work / "data"
    data.mkdir()
    subprocess.run(_make_fill_command(snapshot_size), shell=True, cwd=data, check=True)
    top = table({"setup": _make_fill_command(tree_size)}) + '[sandbox]\nmode = "required"\n[replicas.store]\n'
    top += table({"snapshot": str(data), "digest": digest_folder(data), **replica})
    suite = {"replica": "store", "run": ANSWER, "rounds": ROUNDS}
    files = {"rows-0.jsonl": _format_rows(0.5), "rows-1.jsonl": _format_rows(0.5)}
    commit_base(repo, files=files, cases=CASES, top=top, **suite)
    # Scores that swing from round to round are slow to settle, so the run goes on.
    repo.commit("topic", {"rows-0.jsonl": _format_rows(0.2), "rows-1.jsonl": _format_rows(1)})
    return Repository.open(repo.path)


def _make_fill_command(size: int) -> str:
    """Return a command that writes `size` bytes in files of 1 MiB, so that their number grows too."""
    return f"head -c {size} /dev/zero | split -b 1m -a 4"


def _format_rows(score: float) -> str:
    return lines({"id": f"q{number}", "scores": {"accuracy": score}} for number in range(CASES))
