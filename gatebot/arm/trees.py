"""Each arm's tree on disk: exported with the base's exam and without its answers."""

import threading
from collections.abc import Collection, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

from gatebot.arm.workspace import Installation, Workspace
from gatebot.files import remove_tree
from gatebot.git import Repository
from gatebot.git.export import SourcedEntry, expand_submodules, list_files_beneath, undo_changes, write_files
from gatebot.protect.policy import Policy
from gatebot.sandbox.copying import copy_tree
from gatebot.text import storable


@dataclass(frozen=True)
class ArmSpec:
    """An arm: a tree, and any variables that it alone gets. Arms with the same files share an installation."""

    name: str = field(compare=False)
    tree: str  # the id of a commit or a tree
    env: Mapping[str, str] = field(default_factory=dict, compare=False)
    suites: Collection[str] | None = field(default=None, compare=False)  # those that it runs; None is all
    # The protected paths at which it has its tree's files and not the exam's: a pull request's own tests.
    own_tests: frozenset[str] = frozenset()
    runs_once: bool = field(default=False, compare=False)  # in the first round alone


class TreeFiles(NamedTuple):
    """The files of a tree that has the exam, by whether an arm gets them."""

    shown: list[SourcedEntry]
    hidden: list[SourcedEntry]


class ArmTrees:
    """Exports the arms of a run, and the trees in which the base's graders run."""

    def __init__(
        self, repository: Repository, exam_commit: str, policy: Policy, base: ArmSpec, workspace: Workspace
    ) -> None:
        self.base = base
        self._repository = repository
        self._exam_commit = exam_commit
        self._policy = policy
        self._workspace = workspace
        self._installations: dict[ArmSpec, Installation] = {}
        self._grader_installations: dict[bool, Installation] = {}
        self._exam_folders: dict[str, Path] = {}
        self._lock = threading.RLock()  # shards run in threads, and each thing is made once

    def export(self, arm: ArmSpec) -> Installation:
        """Return the arm's installation, writing its files first if they are not there yet."""
        with self._lock:
            if arm not in self._installations:
                files = self._base_files if arm == self.base else self.list_files(arm)
                installation = Installation(self._workspace.new_folder(), self._workspace.new_folder())
                write_files(files.shown, installation.tree)
                self._installations[arm] = installation
            return self._installations[arm]

    def remove(self, arm: ArmSpec) -> None:
        """Delete the arm's installation, if it has one."""
        with self._lock:
            for folder in self._installations.pop(arm, ()):
                remove_tree(folder)

    def export_for_grader(self, *, isolated: bool) -> Installation:
        """Return the installation in which a grader's command runs. It has the hidden files."""
        with self._lock:
            if isolated not in self._grader_installations:
                made = self._export_exam_alone() if isolated else self._copy_base_with_hidden_files()
                self._grader_installations[isolated] = made
            return self._grader_installations[isolated]

    def export_exam_folder(self, path: str) -> Path:
        """Return a copy of one of the exam's folders, in a place that no arm can see."""
        with self._lock:
            if path not in self._exam_folders:
                folder = self._workspace.new_folder()
                write_files(list_files_beneath(self._repository, self._exam_commit, path), folder)
                self._exam_folders[path] = folder
            return self._exam_folders[path]

    def list_files(self, arm: ArmSpec) -> TreeFiles:
        """List the arm's files. But for its `own_tests` it has the same exam as every arm, approval or not."""
        changes = self._repository.list_changes(self._exam_commit, arm.tree)
        exam_changes = [
            each
            for each in changes
            if self._policy.find_rule(each.path, each.old_mode, each.new_mode)
            and storable(each.path) not in arm.own_tests
        ]
        entries = undo_changes(self._repository.list_entries(arm.tree), exam_changes)
        files = TreeFiles([], [])
        for source, entry in expand_submodules(self._repository, entries):
            side = files.hidden if self._policy.hides(entry.path, entry.mode) else files.shown
            side.append((source, entry))
        return files

    @cached_property
    def _base_files(self) -> TreeFiles:
        return self.list_files(self.base)

    @cached_property
    def shown_exam(self) -> list[SourcedEntry]:
        """The protected files that the arms get."""
        shown = self._base_files.shown
        return [(source, entry) for source, entry in shown if self._policy.find_rule(entry.path, entry.mode)]

    def _export_exam_alone(self) -> Installation:
        """Write only the exam. The rest of the base, and what its `setup` made, may be an earlier candidate's work."""
        tree = self._workspace.new_folder()
        write_files([*self.shown_exam, *self._base_files.hidden], tree)
        return Installation(tree, self._workspace.new_folder())

    def _copy_base_with_hidden_files(self) -> Installation:
        base = self.export(self.base)
        tree = self._workspace.new_folder()
        copy_tree(base.tree, tree)
        for _, entry in self._base_files.hidden:
            (tree / entry.path).unlink(missing_ok=True)
        write_files(self._base_files.hidden, tree)
        return Installation(tree, base.home)
