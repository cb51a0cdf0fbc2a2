"""What a sandbox must offer, and the stand-in for machines that have none."""

import contextlib
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Literal, NamedTuple, Protocol

from gatebot.files import is_real_folder, remove_tree
from gatebot.sandbox.copying import copy_tree
from gatebot.sandbox.process import Launch


class Mount(NamedTuple):
    """A folder that a command is given."""

    source: Path
    # Whether writes reach the source, last until the sandbox closes, or fail.
    writes: Literal["keep", "discard", "refuse"]


class Sandbox(Protocol):
    """A way to give a command its folders. Every arm sees its own at the same paths."""

    confines: bool  # whether the rest of the machine is out of the command's reach
    private_pids: bool  # whether a command sees only the processes of its own sandbox
    root: Path  # each mount appears beneath this, under its name

    def open(self, mounts: Mapping[str, Mount], network: bool) -> contextlib.AbstractContextManager[Launch]:
        """Put the mounts in place, and yield a launch that starts a command in the one named "tree"."""

    def shield_command(self, launch: Launch) -> Launch:
        """Return a launch whose command cannot be stopped or killed by what it starts, if the sandbox can do that."""


class Unconfined:
    """No sandbox: folders are moved or copied into place, and nothing else is out of reach."""

    confines = False
    private_pids = False

    def __init__(self, scratch: Path) -> None:
        self.root = scratch / "work"

    @contextlib.contextmanager
    def open(self, mounts: Mapping[str, Mount], network: bool) -> Iterator[Launch]:
        with contextlib.ExitStack() as undo:
            self.root.mkdir()
            undo.callback(remove_tree, self.root)
            for name, mount in mounts.items():
                target = self.root / name
                if mount.writes == "keep":
                    mount.source.rename(target)
                    undo.callback(_move_back, target, mount.source)
                else:
                    copy_tree(mount.source, target)
            yield Launch([], self.root / "tree", {})

    def shield_command(self, launch: Launch) -> Launch:
        return launch


def _move_back(folder: Path, source: Path) -> None:
    if is_real_folder(folder):
        folder.rename(source)
    else:  # the command removed or replaced it
        source.mkdir()
