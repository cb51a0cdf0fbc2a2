"""Trying a task with the gate's own check: its fixture must fail it, and its solution pass."""

import contextlib
import re
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from pydantic import ValidationError

from gatebot.arm.arm_pass import ArmPass
from gatebot.arm.installer import InstallOutput
from gatebot.curation.checkout import Checkout
from gatebot.curation.leaks import find_leaks
from gatebot.errors import GateError
from gatebot.formats.rows import Row
from gatebot.graders.checks import CheckResult, check_work, copy_fixture, find_fixture, find_task_folder
from gatebot.judge.replay import Slot
from gatebot.model.case import HIDDEN, SOLUTION, TASK_FILE, Case
from gatebot.model.curation import Task
from gatebot.model.parse import explain_invalid
from gatebot.run.experiment import Experiment
from gatebot.run.one_commit import make_conditions
from gatebot.run.runner import Runner, open_runner
from gatebot.sandbox.copying import copy_over
from gatebot.sandbox.process import Halt
from gatebot.text import Announce, first_few, printable

NO_SECRET = 'Remove it. If it is no secret, list what is in "evidence": {"answers": […]}.'
RETRY = (
    f"To see why, copy {SOLUTION}/ and then {HIDDEN}/ over a copy of the fixture, and run `check_cmd` there."
)
LOOK_FOR_TREATMENT = "Have it look for a sign of the treatment in the work, or in GATEBOT_OUTPUTS."
RENAME = "Give that module another name, put it in the fixture too, or start the check without `python -m`."


class TaskProblem(NamedTuple):
    text: str  # the rest of a sentence about the task
    advice: str


@contextlib.contextmanager
def open_task_tester(checkout: Checkout, announce: Announce) -> Iterator["TaskTester"]:
    """Set the checkout up as the gate sets up its base, since a check has the HOME that `setup` leaves."""
    with tempfile.TemporaryDirectory(prefix="gatebot-") as folder:
        conditions = make_conditions(
            checkout.repository, checkout.tree, checkout.policy, [checkout.name], Path(folder)
        )
        experiment = Experiment([conditions.base], {}, 0, Path(folder, "logs"), announce)
        with open_runner(conditions, announce, Halt()) as runner:
            failure = runner.installer.install(conditions.base, InstallOutput(experiment.logs, "", announce))
            if failure:  # its advice names a log that is not kept
                raise GateError(failure.code, f"No task was tried: {failure.message}", "Fix `setup`.")
            yield TaskTester(checkout, runner, experiment)


class TaskTester:
    """Finds what is wrong with tasks, by giving the gate's grader their fixtures and solutions as an arm's work."""

    def __init__(self, checkout: Checkout, runner: Runner, experiment: Experiment) -> None:
        self._checkout = checkout
        self._runner = runner
        self._experiment = experiment

    def find_problems(self, case: Case) -> list[TaskProblem]:
        try:
            task = Task.model_validate(self._checkout.read_task_file(case))
        except ValidationError as error:
            return [
                TaskProblem(
                    f"in its {TASK_FILE}, {explain_invalid(error, Task)}", "docs/cases.md lists its keys."
                )
            ]
        with self._open_pass() as arm_pass:
            problems = _find_leaks(arm_pass, case, task)
            untouched = _check(arm_pass, case, None, Row(case.id, fields={"id": case.id}))
            if task.treatment_cmd and untouched.is_treated:
                problems.append(
                    TaskProblem("its `treatment_cmd` succeeds though no agent ran.", LOOK_FOR_TREATMENT)
                )
            if untouched.passed:
                problems.append(
                    TaskProblem("its fixture already passes the check.", "Check what the task asks for.")
                )
        with self._open_pass() as arm_pass:  # with a log of its own
            return problems + _try_solution(arm_pass, case)

    def _open_pass(self) -> contextlib.AbstractContextManager[ArmPass]:
        return self._runner.open_pass(
            self._experiment, self._experiment.arms[0], Slot(self._checkout.name, 1, 1)
        )


def _find_leaks(arm_pass: ArmPass, case: Case, task: Task) -> list[TaskProblem]:
    folder = find_task_folder(arm_pass, case)
    # Only the prompt: other keys may give the answer on purpose, to be planted in an agent's memory.
    found = find_leaks(
        task.prompt,
        task.check_cmd,
        _read_texts(find_fixture(arm_pass, case)),
        _read_texts(folder / HIDDEN),
        _read_texts(folder / SOLUTION),
        task.evidence.answers if task.evidence else None,
    )
    return [TaskProblem(f"{leak}.", NO_SECRET) for leak in found]


def _try_solution(arm_pass: ArmPass, case: Case) -> list[TaskProblem]:
    solution = find_task_folder(arm_pass, case) / SOLUTION
    if not solution.is_dir():
        return [TaskProblem(f"it has no {SOLUTION}/.", "Add the files that solve it, as they should end.")]
    result = _check(arm_pass, case, solution)
    if result.passed:
        return []
    if result.removed:
        cause = f"The gate removes {first_few(result.removed)}, which `python -m` would import in place of its own."
        return [TaskProblem(f"its solution fails the check. {cause}", RENAME)]
    return [TaskProblem(f"its solution fails the check.{_explain_failure(arm_pass, result)}", RETRY)]


def _check(arm_pass: ArmPass, case: Case, solution: Path | None, row: Row | None = None) -> CheckResult:
    with arm_pass.workspace.temporary_folder() as work:
        copy_fixture(arm_pass, case, work)
        if solution:
            copy_over(solution, work)
        return check_work(arm_pass, case, work, row)


def _explain_failure(arm_pass: ArmPass, result: CheckResult) -> str:
    """Return a sentence that says why the check failed, as far as it printed that."""
    if result.status is None:
        return f" It was still running after {arm_pass.suite.case_timeout or arm_pass.suite.timeout}."
    _heading, *printed = arm_pass.grader_log.plain_text().strip().splitlines()
    # A test runner's last line is only a count.
    errors = [line.strip() for line in printed if re.search(r"Error\b.*: ", line)]
    if errors:
        return f" It said: {printable(errors[-1], 300)}"
    return arm_pass.grader_log.quote_last_line() if printed else ""


def _read_texts(folder: Path | None) -> dict[str, str]:
    """Return the content of each file beneath a folder, by its path from there."""
    if folder is None or folder.is_symlink():
        return {}
    files = [path for path in sorted(folder.rglob("*")) if path.is_file() and not path.is_symlink()]
    return {str(path.relative_to(folder)): path.read_bytes().decode(errors="replace") for path in files}
