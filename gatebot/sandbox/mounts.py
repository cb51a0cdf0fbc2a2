"""What a sandbox must offer, and the stand-in for machines that have none."""

import contextlib
import shutil
import stat
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Literal, NamedTuple, Protocol

from gatebot.files import remove_tree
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


def _move_back(folder: Path, source: Path) -> None:
    if folder.is_dir() and not folder.is_symlink():
        folder.rename(source)
    else:  # the command removed or replaced it
        source.mkdir()


def copy_tree(source: Path, target: Path) -> None:
    """Copy a folder. Links stay links, and times are kept so that build tools see nothing to rebuild."""

    def copy_regular_file(file: str, to: str) -> None:
        if stat.S_ISREG(Path(file).lstat().st_mode):  # not the socket that some agent left behind
            shutil.copy2(file, to)

    shutil.copytree(source, target, symlinks=True, copy_function=copy_regular_file, dirs_exist_ok=True)
