"""Where arms live during a run, and the sandbox that their commands get."""

import contextlib
import os
import tempfile
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import NamedTuple

from gatebot.arm.exposure import machine_view
from gatebot.errors import GateError
from gatebot.files import remove_tree
from gatebot.git import Repository
from gatebot.model.config import Config
from gatebot.sandbox.box import Box, Mount, Sandbox, Unconfined
from gatebot.sandbox.bubblewrap import Bubblewrap
from gatebot.sandbox.environment import toolchain
from gatebot.sandbox.process import Halt
from gatebot.sandbox.scratch import new_scratch


class Installation(NamedTuple):
    """A tree and a HOME as `setup` left them."""

    tree: Path
    home: Path

    def mounts(self, *, keep: bool) -> dict[str, Mount]:
        return {name: Mount(path, "keep" if keep else "discard") for name, path in self._asdict().items()}


@dataclass(frozen=True)
class Workspace:
    scratch: Path
    sandbox: Sandbox
    toolchain: Mapping[str, str]
    halt: Halt

    def new_folder(self) -> Path:
        """Its name is random: a command can read where its mounts come from."""
        return Path(tempfile.mkdtemp(prefix="", dir=self.scratch))

    @contextlib.contextmanager
    def temporary_folder(self) -> Iterator[Path]:
        folder = self.new_folder()
        try:
            yield folder
        finally:
            remove_tree(folder)

    @contextlib.contextmanager
    def beside(self) -> Iterator["Workspace"]:
        """A workspace for a second box at the same time. Without a sandbox, that needs paths of its own."""
        with self.temporary_folder() as folder:
            yield self if self.sandbox.confines else replace(self, sandbox=Unconfined(folder))

    def inside(self, name: str) -> Path:
        """The path at which commands see a mount, or a file in one."""
        return self.sandbox.root / name

    @contextlib.contextmanager
    def box(self, mounts: Mapping[str, Mount], env: Mapping[str, str], *, network: bool) -> Iterator[Box]:
        """The mounts, with empty temporary and runtime folders."""
        env = {**self.toolchain, **env, "HOME": str(self.inside("home")), "TMPDIR": str(self.inside("tmp"))}
        with self.temporary_folder() as tmp, self.temporary_folder() as runtime:
            mounts = {"tmp": Mount(tmp, "keep"), "run": Mount(runtime, "keep"), **mounts}
            with self.sandbox.open(mounts, network) as prefix:
                yield Box(self.inside("tree"), env, self.halt, prefix)


@contextlib.contextmanager
def open_workspace(
    repository: Repository,
    commit: str,
    config: Config,
    run_folder: Path,
    announce: Callable[[str], None],
    halt: Halt,
) -> Iterator[Workspace]:
    scratch = new_scratch()
    try:
        env = toolchain(repository.root.resolve())
        sandbox: Sandbox = Unconfined(scratch)
        if config.sandbox.mode != "off":
            view = machine_view(repository, commit, config, env, [scratch, run_folder])
            try:
                sandbox = Bubblewrap(scratch, view)
            except GateError as error:
                if config.sandbox.mode == "required" or os.environ.get("GITHUB_ACTIONS") == "true":
                    raise
                announce(f"{error.message} Going on without one.")
        yield Workspace(scratch, sandbox, env, halt)
    finally:
        remove_tree(scratch)
