"""The `checks` grader. An arm works in a copy of a task's fixture; only then do the hidden files arrive."""

import hashlib
import os
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from gatebot.arm.answering import answer_questions
from gatebot.arm.arm_pass import ArmPass
from gatebot.formats.rows import Row
from gatebot.graders.protocol import Grader
from gatebot.graders.task_files import RUNS_A_MODULE, copy_hidden_files, remove_shadowing_modules
from gatebot.model.case import HIDDEN, Case, Question
from gatebot.sandbox.log import Log
from gatebot.sandbox.mounts import Mount, copy_over
from gatebot.sandbox.shell_command import ShellCommand, TimeLimit
from gatebot.text import printable

PASSED = "passed"


class CheckResult(NamedTuple):
    status: int | None  # of `check_cmd`; None if it ran out of time
    removed: list[str]  # files of the work that would have replaced a module of the test runner's

    @property
    def passed(self) -> bool:
        return self.status == 0


class ChecksGrader(Grader):
    needs_base = True
    writes_log = True

    def is_self_reported(self, metric: str, cases: Sequence[Case]) -> bool:
        return metric != PASSED

    def collect_answers(self, arm_pass: ArmPass, batch: Sequence[Case]) -> list[Row]:
        tasks = {task.id: task for task in batch}
        with arm_pass.workspace.temporary_folder() as work_folders:
            for task in batch:
                copy_fixture(arm_pass, task, work_folders / _folder_name(task))
            questions = [_make_question(arm_pass, task) for task in batch]
            rows = answer_questions(arm_pass, questions, {"tasks": Mount(work_folders, "keep")})
            work_folders.chmod(0o700)  # the arm may have locked it
            for row in rows:
                if row.error is not None:
                    continue
                work = work_folders / _folder_name(tasks[row.id])
                if work.is_symlink() or not work.is_dir():
                    row.error = "the task's folder is gone"
                    continue
                result = check_work(arm_pass, tasks[row.id], work)
                row.add_measured({PASSED: float(result.passed)})
        return rows


def find_task_folder(arm_pass: ArmPass, task: Case) -> Path:
    """Return the exam's copy of a task's folder, which no arm can see."""
    tasks_path = str(arm_pass.suite.cases)
    return arm_pass.trees.export_exam_folder(tasks_path) / os.path.relpath(task.fields["folder"], tasks_path)


def find_fixture(arm_pass: ArmPass, task: Case) -> Path | None:
    name = task.fields["fixture"]
    return find_task_folder(arm_pass, task) / name if name else None


def copy_fixture(arm_pass: ArmPass, task: Case, work: Path) -> None:
    """Make `work` the folder in which the task is started."""
    work.mkdir(exist_ok=True)
    fixture = find_fixture(arm_pass, task)
    if fixture:
        copy_over(fixture, work)


def check_work(arm_pass: ArmPass, task: Case, work: Path) -> CheckResult:
    """Lay the task's hidden files over the work, and run its `check_cmd` there, in a sandbox of its own."""
    log = arm_pass.grader_log
    _write_line(log, f"--- {task.id}")
    removed = []
    if RUNS_A_MODULE.search(task.fields["check_cmd"]):
        removed = list(remove_shadowing_modules(work, find_fixture(arm_pass, task)))
    for name in removed:
        _write_line(log, f"gatebot: removed {printable(name)}, which `python -m` would import")
    copy_hidden_files(find_task_folder(arm_pass, task) / HIDDEN, work)

    limit = TimeLimit("case_timeout", arm_pass.suite.case_timeout or arm_pass.suite.timeout)
    command = ShellCommand("check_cmd", task.fields["check_cmd"], limit, {})
    base = arm_pass.trees.export(arm_pass.trees.base)
    mounts = {"tree": Mount(work, "keep"), "home": Mount(base.home, "discard")}
    with arm_pass.open_sandbox(mounts, arm_pass.env) as sandbox:
        return CheckResult(command.run_for_status(sandbox, log), removed)


def _make_question(arm_pass: ArmPass, task: Case) -> Question:
    workdir = arm_pass.workspace.inside(f"tasks/{_folder_name(task)}")
    return {"id": task.id, "input": task.fields["input"] | {"workdir": str(workdir)}}


def _folder_name(task: Case) -> str:
    """Return a name for the task's work that is the same in every shard, whatever characters its id has."""
    return hashlib.sha256(task.id.encode()).hexdigest()[:16]


def _write_line(log: Log, line: str) -> None:
    log.file.write(f"{line}\n".encode())
    log.file.flush()
