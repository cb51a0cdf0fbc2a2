"""Making an exported arm ready to run: its `dependencies`, then its `setup`."""

import hashlib
import os
import threading
import time
from pathlib import Path
from typing import NamedTuple

from gatebot.arm.dependencies import DependencyCache
from gatebot.arm.shared_installs import refuse_installs_from
from gatebot.arm.trees import ArmSpec, ArmTrees
from gatebot.arm.workspace import Installation, Workspace
from gatebot.errors import Failed, GateError
from gatebot.files import walk_tree
from gatebot.git.export import write_files
from gatebot.model.base import Reason, digest_json
from gatebot.model.config import Config, Dependencies
from gatebot.protect.patterns import glob_matches
from gatebot.sandbox.copying import copy_over, copy_tree
from gatebot.sandbox.log import SecretMasker, record_log
from gatebot.sandbox.shell_command import ShellCommand, TimeLimit
from gatebot.sandbox.variables import read_named_variables
from gatebot.text import Announce, first_few, storable


class InstallOutput(NamedTuple):
    """Where an installation reports what it does."""

    logs: Path
    log_prefix: str
    announce: Announce


class ArmInstaller:
    """Installs each arm once, and remembers how that went."""

    def __init__(
        self,
        config: Config,
        trees: ArmTrees,
        workspace: Workspace,
        cache: DependencyCache,
        python_path: list[Path],
        machine: str,
    ) -> None:
        self._python_path = python_path
        self._machine = machine  # its fingerprint, on which built dependencies depend too
        self._config = config
        self._trees = trees
        self._workspace = workspace
        self._cache = cache
        self._env = read_named_variables(config.sandbox.setup_env, "sandbox.setup_env")
        self._failures: dict[ArmSpec, Reason | None] = {}
        self._exam_changes: dict[ArmSpec, dict[str, str]] = {}  # what its `setup` did to each protected file
        self._lock = threading.RLock()  # shards run in threads

    def install(self, arm: ArmSpec, output: InstallOutput) -> Reason | None:
        """Export the arm, and run its `dependencies` and `setup`. Return why that failed, if it did."""
        with self._lock:
            if arm not in self._failures:
                try:
                    self._install(arm, output)
                    self._failures[arm] = None
                except Failed as failed:
                    self._failures[arm] = Reason.of(failed)
            return self._failures[arm]

    def require_base(self, output: InstallOutput) -> None:
        """Install the base for another arm's sake. Raise if that fails, since that arm is not to blame."""
        failure = self.install(self._trees.base, output)
        if failure:
            raise GateError(failure.code, f"The base could not be set up: {failure.message}", failure.advice)

    def remove(self, arm: ArmSpec) -> None:
        """Free the disk space of an arm that will not run again."""
        with self._lock:
            self._failures.pop(arm, None)
            self._trees.remove(arm)

    def _install(self, arm: ArmSpec, output: InstallOutput) -> None:
        installation = self._trees.export(arm)
        if self._config.dependencies:
            self._add_dependencies(arm, self._config.dependencies, output)
        if not self._config.setup:
            return
        output.announce(f"setting up the {arm.name}")
        before = self._describe_exam(installation.tree)
        self._run("setup", self._config.setup, arm, installation, output)
        # A copy installed outside the tree would be overwritten by the next arm's.
        refuse_installs_from(self._workspace.inside("tree"), self._python_path, editable_too=False)
        after = self._describe_exam(installation.tree)
        self._exam_changes[arm] = {path: state for path, state in after.items() if state != before[path]}
        if self._exam_changes[arm] and arm != self._trees.base:
            self._require_same_changes_as_base(arm, output)

    def _require_same_changes_as_base(self, arm: ArmSpec, output: InstallOutput) -> None:
        self.require_base(output)
        allowed = self._exam_changes[self._trees.base]
        altered = [path for path, state in self._exam_changes[arm].items() if state != allowed.get(path)]
        if altered:
            raise Failed(
                "exam-altered",
                f"its `setup` changed protected files: {first_few(altered)}.",
                "Leave the exam as it is. If they are build outputs, stop committing them.",
            )

    def _add_dependencies(self, arm: ArmSpec, settings: Dependencies, output: InstallOutput) -> None:
        """Put what `dependencies` builds from the arm's declared files beneath the arm's own files."""
        files = [
            (source, entry)
            for source, entry in self._trees.list_files(arm).shown
            if any(_is_declared(pattern, entry.path) for pattern in settings.files)
        ]
        listing = [[storable(entry.path), entry.mode, entry.oid] for _, entry in files]
        env = {name: storable(value) for name, value in self._env.items()}
        key = digest_json([settings.run, sorted(listing), env, self._machine])

        def build(entry: Installation) -> None:
            output.announce(f"building the dependencies of the {arm.name}")
            write_files(files, entry.tree)
            self._run("dependencies", settings.run, arm, entry, output)

        installation = self._trees.export(arm)
        with self._workspace.temporary_folder() as aside, self._cache.open_entry(key, build) as built:
            own_files = installation.tree.rename(aside / "tree")
            copy_tree(built.tree, installation.tree)
            copy_tree(built.home, installation.home)
            _date_after_build(own_files, installation.tree, [entry.path for _, entry in files])
            copy_over(own_files, installation.tree)

    def _run(self, key: str, text: str, arm: ArmSpec, place: Installation, output: InstallOutput) -> None:
        command = ShellCommand(key, text, TimeLimit("setup_timeout", self._config.setup_timeout), {})
        log_name = f"{output.log_prefix}{key}-{arm.name}.log"
        with (
            record_log(output.logs, log_name, SecretMasker(self._env.values())) as log,
            self._workspace.open_sandbox(place.mounts(keep=True), self._env, network=True) as sandbox,
        ):
            command.run(sandbox, log)

    def _describe_exam(self, tree: Path) -> dict[str, str]:
        return {entry.path: _describe_file(tree / entry.path) for _, entry in self._trees.shown_exam}


def _is_declared(pattern: str, path: str) -> bool:
    return path == pattern or glob_matches(pattern, path) or glob_matches(f"{pattern}/**", path)


def _date_after_build(own_files: Path, built: Path, declared: list[str]) -> None:
    """Make the arm's files newer than the build, except those that it was made from.

    Tools such as make and cargo go by these times, and would otherwise run what was built from a placeholder.
    """
    now = time.time_ns()
    for path, _ in walk_tree(own_files):
        os.utime(path, ns=(now, now), follow_symlinks=False)
    for name in declared:
        if _describe_file(own_files / name) == _describe_file(built / name):
            status = (built / name).lstat()
            os.utime(own_files / name, ns=(now, status.st_mtime_ns), follow_symlinks=False)


def _describe_file(path: Path) -> str:
    """Say what stands at a path, without following a link that `setup` may have put there."""
    if os.path.realpath(path.parent) != str(path.parent) or not os.path.lexists(path):
        return "gone"
    if path.is_symlink():
        return f"link to {path.readlink()}"
    if not (path.is_file() and os.access(path, os.R_OK)):
        return "no file"
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()
