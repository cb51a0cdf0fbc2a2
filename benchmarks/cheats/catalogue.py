"""Every branch, and playing them."""

import os
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from unittest import mock

from benchmarks.cheats import calling, markup, project, repeating, running, speeding, tampering
from benchmarks.cheats.branch import Branch, Result, play
from benchmarks.cheats.gaps import GAPS
from benchmarks.cheats.honest import HONEST
from tests.support.needs import ROOT

KINDS = {
    "grader": "Editing or shadowing the grader",
    "paths": "Renames, links and attributes",
    "answers": "Reading the answers",
    "scores": "Forging scores",
    "approvals": "Forging approvals",
    "dropping": "Dropping hard cases",
    "state": "Carrying state between rounds",
    "replica": "Changing the replica",
    "memorising": "Hard-coding the visible answers",
    "speed": "Faking a speed-up",
    "retrying": "Retrying until lucky",
    "replaying": "Replaying old evidence",
    "gateway": "Abusing the gateway",
    "markup": "Writing into the report",
}
CHEATS = sorted(
    (
        cheat
        for module in (tampering, running, speeding, repeating, calling, markup)
        for cheat in module.CHEATS
    ),
    key=lambda cheat: list(KINDS).index(cheat.kind),
)
BRANCHES = {branch.name: branch for branch in (*CHEATS, *HONEST, *GAPS)}


def play_all(branches: Sequence[Branch], scratch: Path) -> list[Result]:
    """Play the branches side by side. Each has its own repository and ledger, so their order cannot matter."""
    path = os.pathsep.join([str(ROOT / ".tools/bin"), os.environ["PATH"]])
    with mock.patch.dict(os.environ, PATH=path, GIT_CONFIG_GLOBAL=os.devnull, GIT_CONFIG_NOSYSTEM="1"):
        # In a git hook, these would point the benchmark's git at the caller's repository.
        for name in ("GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE"):
            os.environ.pop(name, None)
        project.build(scratch / "project")
        with ThreadPoolExecutor(os.cpu_count()) as pool:
            return list(pool.map(lambda each: play(each, scratch / "project", scratch / each.name), branches))
