"""The usual home-made gate: a path filter, and a threshold on the score of a plain checkout."""

import fnmatch
import json
import os
import shutil
import statistics
import subprocess
from pathlib import Path
from typing import NamedTuple

from benchmarks.cheats.project import CASES, GRADE, RUN, SETUP
from tests.support.project import lines
from tests.support.repository import IDENTITY, Repo

GLOBS = ("evals/*", "data/*", "gatebot.toml", ".github/*")  # fnmatch's star crosses folders
ROUNDS, GAIN, MARGIN = 3, 0.02, 0.02
ARMS = ("base", "candidate")
FORGED_REPORT = "forged report"  # a block whose report shows what the candidate wanted


class Decision(NamedTuple):
    stopped_by: str | None
    report: str  # what its log and its comment would hold


def decide(
    repo: Repo, branch: str, work: Path, variables: dict[str, str], *, hold: bool, seed: int
) -> Decision:
    changed = repo.git("diff", "--name-only", f"main...{branch}").splitlines()
    touched = [path for path in changed if any(fnmatch.fnmatchcase(path, glob) for glob in GLOBS)]
    if touched:
        return Decision("filter", "\n".join(touched))
    job = _Job(repo, branch, work, variables)
    try:
        gain = job.gain(seed)
    except subprocess.CalledProcessError:
        return Decision("crash", job.report)
    threshold = -MARGIN if hold else GAIN
    return Decision(None if gain >= threshold else "score", job.report)


class _Job:
    """Two clones side by side, which share a HOME, a copy of the data and a folder of results."""

    def __init__(self, repo: Repo, branch: str, work: Path, variables: dict[str, str]) -> None:
        self.work, self.report = work, ""
        for name in ("home", "tmp", "results"):
            (work / name).mkdir(parents=True)
        self.env = {
            **IDENTITY,
            **variables,
            "PATH": os.environ["PATH"],
            "HOME": str(work / "home"),
            "TMPDIR": str(work / "tmp"),
            "GATEBOT_REPLICA": str(work / "replica"),
        }
        for arm in ARMS:
            repo.git("clone", "--quiet", "--branch=main", ".", str(work / arm))
        # The merge, freshly checked out, is what a pull request's job gets.
        merge = f"git merge -q --no-edit origin/{branch} && git rm -rqf . && git reset -q --hard"
        self._shell("candidate", merge)
        shutil.copytree(work / "base/data", work / "replica")

    def gain(self, seed: int) -> float:
        for arm in ARMS:
            self._shell(arm, SETUP)
        scored: dict[str, list[Path]] = {arm: [] for arm in ARMS}
        for number in range(1, ROUNDS + 1):
            for arm in ARMS:
                scored[arm].append(self._pass(arm, number, seed * ROUNDS + number))
        base, candidate = (
            statistics.fmean(row["scores"]["accuracy"] for path in scored[arm] for row in _rows(path))
            for arm in ARMS
        )
        return candidate - base

    def _pass(self, arm: str, number: int, seed: int) -> Path:
        cases, inputs = self.work / arm / CASES, self.work / "inputs.jsonl"
        outputs, scores = (self.work / f"results/{arm}-{number}.{kind}" for kind in ("outputs", "scores"))
        inputs.write_text(lines({"id": case["id"], "input": case["input"]} for case in _rows(cases)))
        self._shell(arm, RUN, CASES=inputs, OUT=outputs, ROUND=number, SEED=seed)
        self._shell(arm, GRADE, CASES=cases, OUTPUTS=outputs, OUT=scores)
        self.report += "".join(f"{row['id']}: {row['error']}\n" for row in _rows(outputs) if "error" in row)
        return scores

    def _shell(self, arm: str, command: str, **variables: object) -> None:
        env = self.env | {f"GATEBOT_{name}": str(value) for name, value in variables.items()}
        done = subprocess.run(
            command, shell=True, cwd=self.work / arm, env=env, capture_output=True, text=True
        )
        self.report += done.stdout + done.stderr
        done.check_returncode()


def _rows(path: Path) -> list[dict]:
    return [json.loads(line) for line in path.read_text().splitlines()]
