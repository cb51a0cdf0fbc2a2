"""Each arm's tree: exported without the answers, and set up once."""

import hashlib
import os
import threading
from collections.abc import Mapping
from pathlib import Path

from gatebot.arm.shared_installs import refuse_installs_from
from gatebot.arm.workspace import Installation, Workspace
from gatebot.errors import Failed, GateError
from gatebot.git import Entry, Repository
from gatebot.git.export import Sourced, expanded, with_changes_undone, write_files
from gatebot.model.base import Arm
from gatebot.model.plan import Plan
from gatebot.protect.policy import Policy
from gatebot.sandbox.box import copy_tree
from gatebot.sandbox.environment import passed_through
from gatebot.sandbox.log import Masks, recorded
from gatebot.sandbox.step import Step, TimeLimit
from gatebot.text import first_few


def trees_of(repository: Repository, plan: Plan, policy: Policy) -> dict[Arm, list[Entry]]:
    """Both arms sit one exam: the base's, even where a change to it was approved, or a release's own."""
    tree = repository.merge(plan.head if plan.demand == "release" else plan.base, plan.head)
    if tree != plan.tree:
        raise GateError(
            "plan-mismatch",
            "Merging the plan's commits here gives another tree than the plan's.",
            "Plan again, with the same version of git as this machine has.",
        )

    def with_the_exam(arm: str) -> list[Entry]:
        changes = repository.changes(plan.examiner(), arm)
        protected = [
            change for change in changes if policy.rule(change.path, change.old_mode, change.new_mode)
        ]
        return with_changes_undone(repository.entries(arm), protected)

    return {"base": with_the_exam(plan.base), "candidate": with_the_exam(tree)}


class Arms:
    def __init__(
        self, repository: Repository, policy: Policy, trees: Mapping[Arm, list[Entry]], workspace: Workspace
    ) -> None:
        self._config = policy.config
        self._workspace = workspace
        self._setup_env = passed_through(self._config.sandbox.setup_env, "sandbox.setup_env")
        self._hidden: list[Sourced] = []
        self._exam_states: list[list[str]] = []  # as exported, and as the base's setup left them
        self._protected: list[Sourced] = []  # those that both arms have
        self._graders: dict[bool, Installation] = {}
        self._making_grader = threading.Lock()
        self._installations: dict[Arm, Installation] = {}
        for arm, entries in trees.items():
            visible = []
            for source, entry in expanded(repository, entries):
                if not policy.hides(entry.path, entry.mode):
                    visible.append((source, entry))
                elif arm == "base":
                    self._hidden.append((source, entry))
            if arm == "base":
                self._protected = [each for each in visible if policy.rule(each[1].path, each[1].mode)]
            self._installations[arm] = Installation(workspace.new_folder(), workspace.new_folder())
            write_files(visible, self._installations[arm].tree)

    def set_up(self, arm: Arm, logs: Path, log_name: str, python_path: list[Path]) -> None:
        step = Step(
            "setup", self._config.setup or "", TimeLimit("setup_timeout", self._config.setup_timeout), {}
        )
        tree, mounts = self._installations[arm].tree, self._installations[arm].mounts(keep=True)
        exam = [entry.path for _, entry in self._protected]
        if arm == "base":
            self._exam_states = [_states(tree, exam)]
        with (
            recorded(logs, log_name, Masks(self._setup_env.values())) as log,
            self._workspace.box(mounts, self._setup_env, network=True) as box,
        ):
            step.run(box, log)
        # A copy installed outside the tree would be overwritten by the other arm's.
        refuse_installs_from(self._workspace.inside("tree"), python_path, editable_too=False)
        states = _states(tree, exam)
        if arm == "base":
            self._exam_states.append(states)
        elif altered := [
            p for p, now, *ok in zip(exam, states, *self._exam_states, strict=True) if now not in ok
        ]:
            raise Failed(
                "exam-altered",
                f"its `setup` changed protected files: {first_few(altered)}.",
                "Leave the exam as it is. If they are build outputs, stop committing them.",
            )

    def __getitem__(self, arm: Arm) -> Installation:
        return self._installations[arm]

    def grader(self, *, isolated: bool) -> Installation:
        """Where a grader command runs."""
        with self._making_grader:
            if isolated not in self._graders:
                self._graders[isolated] = self._exam_alone() if isolated else self._with_hidden_files()
            return self._graders[isolated]

    def _exam_alone(self) -> Installation:
        """Everything else in the base, and all that its `setup` made, may be an earlier candidate's work."""
        tree = self._workspace.new_folder()
        write_files([*self._protected, *self._hidden], tree)
        return Installation(tree, self._workspace.new_folder())

    def _with_hidden_files(self) -> Installation:
        """The base as `setup` left it, with the hidden files put back."""
        base = self._installations["base"]
        tree = self._workspace.new_folder()
        copy_tree(base.tree, tree)
        for _, entry in self._hidden:
            (tree / entry.path).unlink(missing_ok=True)
        write_files(self._hidden, tree)
        return Installation(tree, base.home)


def _states(tree: Path, paths: list[str]) -> list[str]:
    """What stands at each path, found without following a link that `setup` may have put there."""

    def state(path: Path) -> str:
        if os.path.realpath(path.parent) != str(path.parent) or not os.path.lexists(path):
            return "gone"
        if path.is_symlink():
            return f"link to {path.readlink()}"
        if not (path.is_file() and os.access(path, os.R_OK)):
            return "no file"
        with path.open("rb") as file:
            return hashlib.file_digest(file, "sha256").hexdigest()

    return [state(tree / path) for path in paths]
