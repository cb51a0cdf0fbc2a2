"""The `checks` grader. An arm works in a copy of a task's fixture; only then do the hidden files arrive."""

import hashlib
import os
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

from gatebot.arm.answering import answer_questions
from gatebot.arm.arm_pass import ArmPass
from gatebot.arm.exchange import Exchange
from gatebot.errors import Failed
from gatebot.files import is_real_folder
from gatebot.formats.rows import Row
from gatebot.graders.protocol import Grader
from gatebot.graders.task_files import RUNS_A_MODULE, copy_hidden_files, remove_shadowing_modules
from gatebot.jsonl import write_objects
from gatebot.model.case import HIDDEN, Case, Question
from gatebot.sandbox.copying import copy_over
from gatebot.sandbox.log import Log
from gatebot.sandbox.mounts import Mount
from gatebot.sandbox.shell_command import ShellCommand, TimeLimit
from gatebot.text import counted, first_few, printable

PASSED = "passed"


class CheckResult(NamedTuple):
    status: int | None  # of `check_cmd`; None if it ran out of time
    removed: list[str]  # files of the work that would have replaced a module of the test runner's
    is_treated: bool | None  # whether `treatment_cmd` succeeded; None if it was not run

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
        untreated = []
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
                if not is_real_folder(work):
                    row.error = "the task's folder is gone"
                    continue
                result = check_work(arm_pass, tasks[row.id], work, row)
                row.add_measured({PASSED: float(result.passed)})
                if result.is_treated is False:
                    untreated.append(row.id)
        _refuse_untreated(untreated, arm_pass.grader_log)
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


def check_work(arm_pass: ArmPass, task: Case, work: Path, row: Row | None = None) -> CheckResult:
    """Lay the task's hidden files over the work, and run its checks there. `treatment_cmd` needs the arm's `row`."""
    log = arm_pass.grader_log
    _write_line(log, f"--- {task.id}")
    removed = []
    if any(RUNS_A_MODULE.search(task.fields[key] or "") for key in ("check_cmd", "treatment_cmd")):
        removed = list(remove_shadowing_modules(work, find_fixture(arm_pass, task)))
    for name in removed:
        _write_line(log, f"gatebot: removed {printable(name)}, which `python -m` would import")
    copy_hidden_files(find_task_folder(arm_pass, task) / HIDDEN, work)

    is_treated = None
    # This goes first: `check_cmd` runs the agent's work, which could rewrite the hidden files.
    if row and task.fields["treatment_cmd"]:
        is_treated = _check_treatment(arm_pass, task, work, row)
    status = _run_check(arm_pass, task, "check_cmd", {"tree": Mount(work, "keep")}, {})
    return CheckResult(status, removed, is_treated)


def _check_treatment(arm_pass: ArmPass, task: Case, work: Path, row: Row) -> bool:
    """Say whether `treatment_cmd` finds, in the work or in the arm's row, that the treatment reached the agent."""
    with arm_pass.workspace.temporary_folder() as folder:
        exchange = Exchange(folder, {"GATEBOT_OUTPUTS": write_objects([row.fields])}, "jsonl")
        mounts = {"tree": Mount(work, "discard"), "io": Mount(folder, "keep")}
        variables = exchange.variables(arm_pass.workspace.inside("io"))
        return _run_check(arm_pass, task, "treatment_cmd", mounts, variables) == 0


def _run_check(
    arm_pass: ArmPass, task: Case, key: str, mounts: Mapping[str, Mount], variables: Mapping[str, str]
) -> int | None:
    """Run one of a task's commands in a sandbox of its own. Return its status, or None if it ran out of time."""
    limit = TimeLimit("case_timeout", arm_pass.suite.case_timeout or arm_pass.suite.timeout)
    command = ShellCommand(key, task.fields[key], limit, variables)
    base = arm_pass.trees.export(arm_pass.trees.base)
    with arm_pass.open_sandbox({**mounts, "home": Mount(base.home, "discard")}, arm_pass.env) as sandbox:
        return command.run_for_status(sandbox, arm_pass.grader_log)


def _refuse_untreated(ids: list[str], log: Log) -> None:
    """Raise if the treatment missed any of the tasks, since their scores say nothing about it."""
    if ids:
        raise Failed(
            "unconfirmed",
            f"`treatment_cmd` found no sign that the treatment reached the agent in "
            f"{counted(len(ids), 'task')} ({first_few(ids, 3)}).",
            f"Make sure that it does, and run it again. {log.describe_location()}",
        )


def _make_question(arm_pass: ArmPass, task: Case) -> Question:
    workdir = arm_pass.workspace.inside(f"tasks/{_folder_name(task)}")
    return {"id": task.id, "input": task.fields["input"] | {"workdir": str(workdir)}}


def _folder_name(task: Case) -> str:
    """Return a name for the task's work that is the same in every shard, whatever characters its id has."""
    return hashlib.sha256(task.id.encode()).hexdigest()[:16]


def _write_line(log: Log, line: str) -> None:
    log.file.write(f"{line}\n".encode())
    log.file.flush()
