"""Times the whole `gatebot protect` command: against git on a large repository, and imports on a small one."""

import json
import os
import random
import sys
from collections.abc import Iterator
from pathlib import Path

from benchmarks.harness import GATEBOT, Figure, make_job, measure_shortest_times
from tests.support.repository import Repo

FILES = 100_000
CHANGED = 5_000
PATTERNS = 1_000
PROTECT = (*GATEBOT, "protect", "main", "topic")
IMPORTS = "import click, git, pydantic\nclass Model(pydantic.BaseModel): name: str"


def measure(scratch: Path) -> Iterator[Figure]:
    yield _measure_large_repository(Repo(scratch / "large"))
    yield _measure_small_repository(Repo(scratch / "small"))


def _measure_large_repository(repo: Repo) -> Figure:
    generator = random.Random(0)
    paths = [f"pkg{n // 1000}/mod{n // 50 % 20}/file{n}.py" for n in range(FILES)]
    patterns = [_make_pattern(number, path) for number, path in enumerate(generator.sample(paths, PATTERNS))]
    policy = {"gatebot.toml": f"[protect]\npaths = {json.dumps(patterns)}\n"}
    links = {f"pkg{n}/latest": ("120000", "mod0") for n in range(100)}
    repo.commit("main", links | policy)
    _commit_files(repo, "main", paths, b"old\n")
    _commit_files(repo, "topic", generator.sample(paths, CHANGED), b"new\n")
    repo.commit("main", {"NEWS": "The base has moved on, so this is a real merge.\n"})

    pathspecs = (f":(glob){pattern}" for pattern in patterns)
    diff = make_job("git", "diff", "--name-only", "-z", "main...topic", "--", *pathspecs, cwd=repo.path)
    protect_as_json = make_job(*PROTECT, "--json", cwd=repo.path, status=1)
    verdict = json.loads(protect_as_json())
    ours = {change["path"] for change in verdict["protected"]["changes"]}
    if ours != set(os.fsdecode(diff()).split("\0")[:-1]):
        raise RuntimeError("gatebot and git disagree on what changed")

    gatebot, git = measure_shortest_times(make_job(*PROTECT, cwd=repo.path, status=1), diff, repeats=3)
    detail = f"{git:.2f} s / {gatebot:.2f} s; {len(ours):,} protected changes"
    return Figure("git diff / protect, 100,000 files", git / gatebot, "at least", 2, detail)


def _commit_files(repo: Repo, branch: str, paths: list[str], content: bytes) -> None:
    """Commit one blob at every path, on top of main. `Repo.commit` would take minutes to deflate each."""
    blob = repo.git("hash-object", "-w", "--stdin", stdin=content)
    script = f"commit refs/heads/{branch}\ncommitter Test <test@example.invalid> 0 +0000\ndata 0\n"
    script += "from refs/heads/main^0\n" + "".join(f"M 100644 {blob} {path}\n" for path in paths)
    repo.git("fast-import", "--quiet", stdin=script.encode())


def _make_pattern(number: int, path: str) -> str:
    """Return a pattern near `path`. The shapes that policies have take turns."""
    package, module, file = path.split("/")
    shapes = (
        path,
        f"{package}/{module}/**",
        f"{package}/*/{file}",
        f"{package}/{module}/*{number % 10}.py",
        f"**/{file}",
    )
    return shapes[number % len(shapes)]


def _measure_small_repository(repo: Repo) -> Figure:
    files = {f"{folder}/file{n}.py": "old\n" for folder in ("src", "evals") for n in range(50)}
    repo.commit("main", files | {"gatebot.toml": '[protect]\npaths = ["evals/**"]\n'})
    repo.commit("topic", {"src/file0.py": "new\n"})
    repo.commit("main", {"src/file1.py": "new\n"})
    baseline = make_job(sys.executable, "-c", IMPORTS, cwd=repo.path)
    gatebot, imports = measure_shortest_times(make_job(*PROTECT, cwd=repo.path), baseline, repeats=20)
    detail = f"{gatebot:.3f} s / {imports:.3f} s"
    return Figure("protect / imports, 100 files", gatebot / imports, "at most", 1.5, detail)
