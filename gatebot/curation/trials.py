"""Trying a task as the gate would: its fixture must fail the hidden check, and its solution pass."""

import contextlib
import re
import tempfile
import time
from collections.abc import Callable, Iterator
from pathlib import Path

from pydantic import ValidationError

from gatebot.arm.bench import Bench, Frozen
from gatebot.arm.trees import Arms
from gatebot.arm.workspace import Workspace, open_workspace
from gatebot.curation.checkout import Checkout
from gatebot.curation.leaks import leaks
from gatebot.errors import Failed, GateError
from gatebot.exam.tasks import HIDDEN, SOLUTION, TASK_FILE
from gatebot.git.export import files_beneath, write_files
from gatebot.graders.checks import run_check
from gatebot.graders.task_files import lay_over
from gatebot.model.base import seconds
from gatebot.model.case import Case
from gatebot.model.curation import Task
from gatebot.model.parse import explain
from gatebot.sandbox.environment import passed_through
from gatebot.sandbox.log import Log, Masks
from gatebot.sandbox.process import Halt
from gatebot.snapshot.configured import digest_of, snapshot_folder
from gatebot.text import printable

Announce = Callable[[str], None]
NO_SECRET = 'Remove it. If it is no secret, list what is in "evidence": {"answers": […]}.'
RETRY = (
    f"To see why, copy {SOLUTION}/ and then {HIDDEN}/ over a copy of the fixture, and run `check_cmd` there."
)


@contextlib.contextmanager
def open_trials(checkout: Checkout, announce: Announce) -> Iterator["Trials"]:
    with (
        tempfile.TemporaryDirectory(prefix="gatebot-") as logs,
        open_workspace(
            checkout.repository, checkout.tree, checkout.config, Path(logs), announce, Halt()
        ) as workspace,
    ):
        yield Trials(checkout, workspace, Path(logs), announce)


class Trials:
    def __init__(self, checkout: Checkout, workspace: Workspace, logs: Path, announce: Announce) -> None:
        repository, tree, suite = checkout.repository, checkout.tree, checkout.suite
        self._checkout, self._workspace = checkout, workspace
        self._env = passed_through(suite.env, f"suites.{checkout.name}.env")
        self._home = self._set_up(logs, announce) if checkout.config.setup else workspace.new_folder()
        frozen = None
        if suite.replica:
            replica = checkout.config.replicas[suite.replica]
            digest = digest_of(repository, tree, replica)
            folder = snapshot_folder(repository, tree, replica, digest, workspace.new_folder(), announce)
            frozen = Frozen(replica, folder, digest)
        self._bench = Bench(workspace, suite, frozen)

    def faults(self, case: Case) -> list[tuple[str, str]]:
        """What is wrong with a task, each as the rest of a sentence about it, with advice."""
        checkout = self._checkout
        try:
            task = Task.model_validate(checkout.task_file(case))
        except ValidationError as error:
            return [(f"in its {TASK_FILE}, {explain(error, Task)}", "docs/cases.md lists its keys.")]
        with self._workspace.temporary_folder() as folder:
            write_files(files_beneath(checkout.repository, checkout.tree, case.fields["folder"]), folder)
            fixture = [folder / case.fields["fixture"]] if case.fields["fixture"] else []
            hidden, solution = folder / HIDDEN, folder / SOLUTION
            texts = _texts(*fixture), _texts(hidden), _texts(solution)
            # Only the prompt: other keys may hold the answer on purpose, to be planted in an agent's memory.
            found = leaks(
                task.prompt, task.check_cmd, *texts, task.evidence.answers if task.evidence else None
            )
            faults = [(f"{leak}.", NO_SECRET) for leak in found]
            if self._failure(task, fixture, hidden) is None:
                faults.append(("its fixture already passes the check.", "Check what the task asks for."))
            if not solution.is_dir():
                faults.append((f"it has no {SOLUTION}/.", "Add the files that solve it, as they should end."))
            elif (cause := self._failure(task, [*fixture, solution], hidden)) is not None:
                faults.append((f"its solution fails the check.{cause}", RETRY))
        return faults

    def _failure(self, task: Task, layers: list[Path], hidden: Path) -> str | None:
        """Why the check fails, as far as it says, or None if it passes."""
        env = {**self._env, "GATEBOT_ROUND": "1", "GATEBOT_SEED": "0"}
        with self._workspace.temporary_folder() as work, tempfile.TemporaryFile() as file:
            for layer in layers:
                lay_over(layer, work)
            log, start = Log(file, "", Masks(self._env.values())), time.monotonic()
            if run_check(self._bench, self._home, work, hidden, task.check_cmd, env, log):
                return None
            limit = self._bench.suite.case_timeout or self._bench.suite.timeout
            if time.monotonic() - start >= seconds(limit):
                return f" It was still running after {limit}."
            # A test runner's last line is only a count.
            errors = [line.strip() for line in log.text().splitlines() if re.search(r"Error\b.*: ", line)]
            return f" It said: {printable(errors[-1], 300)}" if errors else log.last_words()

    def _set_up(self, logs: Path, announce: Announce) -> Path:
        """A check has the HOME that `setup` leaves."""
        announce("setting up")
        repository, tree = self._checkout.repository, self._checkout.tree
        arms = Arms(repository, self._checkout.policy, {"base": repository.entries(tree)}, self._workspace)
        try:
            arms.set_up("base", logs, "setup.log", [])
        except Failed as failed:  # its advice names a log that is not kept
            raise GateError(failed.code, f"No task was tried: {failed.message}", "Fix `setup`.") from failed
        return arms["base"].home


def _texts(*folders: Path) -> dict[str, str]:
    return {
        str(path.relative_to(folder)): path.read_bytes().decode(errors="replace")
        for folder in folders
        if not folder.is_symlink()
        for path in sorted(folder.rglob("*"))
        if path.is_file() and not path.is_symlink()
    }
