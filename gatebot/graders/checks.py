"""The `checks` grader. An arm works in a copy of a task's fixture; only then do the hidden files arrive."""

import contextlib
import hashlib
import os
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path

from gatebot.arm.bench import Bench
from gatebot.arm.workspace import Workspace
from gatebot.formats.rows import Row
from gatebot.git import Repository
from gatebot.git.export import files_beneath, write_files
from gatebot.graders.task_files import RUNS_A_MODULE, drop_shadows, lay_hidden, lay_over
from gatebot.model.base import seconds
from gatebot.model.case import Case
from gatebot.sandbox import process
from gatebot.sandbox.box import Mount
from gatebot.sandbox.log import Log
from gatebot.text import printable

HIDDEN = "hidden"


class Tasks:
    """A suite's task folders, exported once to where no arm can see them."""

    def __init__(self, repository: Repository, commit: str, path: str, workspace: Workspace) -> None:
        self._workspace, self._path, self._root = workspace, path, workspace.new_folder()
        write_files(files_beneath(repository, commit, path), self._root)

    @contextlib.contextmanager
    def laid_out(self, cases: Sequence[Case]) -> Iterator[Path]:
        """A folder with a fresh copy of each task's fixture, to be mounted as "tasks"."""
        with self._workspace.temporary_folder() as desk:
            for case in cases:
                (desk / _name(case)).mkdir()
                if case.fields["fixture"]:
                    lay_over(self._part(case, case.fields["fixture"]), desk / _name(case))
            yield desk

    def question(self, case: Case) -> dict[str, object]:
        workdir = self._workspace.inside(f"tasks/{_name(case)}")
        return {"id": case.id, "input": case.fields["input"] | {"workdir": str(workdir)}}

    def check(
        self, bench: Bench, home: Path, desk: Path, case: Case, row: Row, env: Mapping[str, str], log: Log
    ) -> None:
        work = desk / _name(case)
        if work.is_symlink() or not work.is_dir():
            row.error = "the task's folder is gone"
            return
        log.file.write(f"--- {case.id}\n".encode())
        log.file.flush()
        command, fixture = case.fields["check_cmd"], case.fields["fixture"]
        if RUNS_A_MODULE.search(command):
            for name in drop_shadows(work, self._part(case, fixture) if fixture else None):
                log.file.write(
                    f"gatebot: removed {printable(name)}, which `python -m` would import\n".encode()
                )
            log.file.flush()
        passed = run_check(bench, home, work, self._part(case, HIDDEN), command, env, log)
        row.measured = {"passed": float(passed)}

    def _part(self, case: Case, name: str) -> Path:
        return self._root / os.path.relpath(case.fields["folder"], self._path) / name


def run_check(
    bench: Bench, home: Path, work: Path, hidden: Path, command: str, env: Mapping[str, str], log: Log
) -> bool:
    """Whether the work passes, in a box of its own. One that runs out of time has not."""
    lay_hidden(hidden, work)
    with bench.box({"tree": Mount(work, "keep"), "home": Mount(home, "discard")}, env) as box:
        limit = seconds(bench.suite.case_timeout or bench.suite.timeout)
        return process.run(box.launch(["/bin/sh", "-c", command], {}), log.file, limit) == 0


def _name(case: Case) -> str:
    """The same in every shard, whatever characters the id has."""
    return hashlib.sha256(case.id.encode()).hexdigest()[:16]
