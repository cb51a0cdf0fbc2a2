"""The scratch folder in which a run keeps its arms, and the sandbox that their commands get."""

import contextlib
import os
import tempfile
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import NamedTuple, Self

from gatebot.arm.exposure import build_machine_view
from gatebot.errors import Failed, GateError
from gatebot.files import remove_tree
from gatebot.git import Repository
from gatebot.model.config import Config
from gatebot.sandbox.bubblewrap import Bubblewrap
from gatebot.sandbox.disk import blame_full_disk, measure_disk, name_full_disk
from gatebot.sandbox.holdout_keys import hide_keys
from gatebot.sandbox.mounts import Mount, Sandbox, Unconfined
from gatebot.sandbox.process import Halt, Launch
from gatebot.sandbox.scratch import TREES, open_scratch
from gatebot.sandbox.variables import read_toolchain_variables
from gatebot.text import Announce


class Installation(NamedTuple):
    """A tree and a HOME as `setup` left them."""

    tree: Path
    home: Path

    def mounts(self, *, keep: bool) -> dict[str, Mount]:
        """Return both as mounts. Unless `keep`, what a command writes to them is discarded."""
        if keep:
            return {"tree": Mount(self.tree, "keep"), "home": Mount(self.home, "keep")}
        return {"tree": Mount(self.tree, "discard"), "home": Mount(self.home, "discard")}


@dataclass(frozen=True)
class Workspace:
    """Makes a run's folders, and opens sandboxes on them."""

    scratch: Path
    sandbox: Sandbox
    toolchain: Mapping[str, str]
    halt: Halt

    def new_folder(self) -> Path:
        """Make an empty folder for the rest of the run. Nothing of a pass's cases may go in it.

        Its name is random, since a command can read where its mounts come from.
        """
        return Path(tempfile.mkdtemp(prefix="", dir=self.scratch / TREES))

    @contextlib.contextmanager
    def temporary_folder(self) -> Iterator[Path]:
        folder = Path(tempfile.mkdtemp(prefix="", dir=self.scratch))
        try:
            yield folder
        finally:
            remove_tree(folder)

    @contextlib.contextmanager
    def open_another(self) -> Iterator[Self]:
        """Yield a workspace for a second sandbox at the same time. Unconfined, that needs paths of its own."""
        with self.temporary_folder() as folder:
            yield self if self.sandbox.confines else replace(self, sandbox=Unconfined(folder))

    def inside(self, name: str) -> Path:
        """Return the path at which commands see a mount, or a file in one."""
        return self.sandbox.root / name

    @contextlib.contextmanager
    def open_sandbox(
        self, mounts: Mapping[str, Mount], env: Mapping[str, str], *, network: bool
    ) -> Iterator[Launch]:
        """Open a sandbox with these mounts, and with empty temporary and runtime folders."""
        env = {**self.toolchain, **env, "HOME": str(self.inside("home")), "TMPDIR": str(self.inside("tmp"))}
        with self.temporary_folder() as tmp, self.temporary_folder() as runtime:
            mounts = {"tmp": Mount(tmp, "keep"), "run": Mount(runtime, "keep"), **mounts}
            failure = None
            with self.sandbox.open(mounts, network) as launch:
                try:
                    yield launch._replace(env=env, halt=self.halt)
                except Failed as failed:
                    failure = failed
                disk = measure_disk(self.scratch.parent)  # before anything that the command wrote is removed
            # Even a command that succeeded may have answered worse for lack of room.
            if disk.is_full(command_failed=failure is not None):
                raise blame_full_disk(
                    disk, [each.source for each in mounts.values() if each.writes == "keep"]
                )
            if failure:
                raise failure


@contextlib.contextmanager
def open_workspace(
    repository: Repository, commit: str, config: Config, private: list[Path], announce: Announce, halt: Halt
) -> Iterator[Workspace]:
    """Make a scratch folder and choose the sandbox. No arm sees the folders in `private`."""
    with hide_keys(config.list_holdout_keys()), open_scratch() as scratch, name_full_disk(scratch.parent):
        env = read_toolchain_variables(repository.root.resolve())
        sandbox: Sandbox = Unconfined(scratch)
        if config.sandbox.mode != "off":
            view = build_machine_view(repository, commit, config, env, [scratch, *private])
            try:
                sandbox = Bubblewrap(scratch, view)
            except GateError as error:
                if config.sandbox.mode == "required" or os.environ.get("GITHUB_ACTIONS") == "true":
                    raise
                announce(f"{error.message} Going on without one.")
        yield Workspace(scratch, sandbox, env, halt)
