"""What a sandbox must offer, and the stand-in for machines that have none."""

import contextlib
import os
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


def copy_over(source: Path, target: Path) -> None:
    """Copy the folder `source` onto what an arm left, removing what is in the way and following none of its links."""
    if not is_real_folder(source):
        return
    target.chmod(0o700)
    # A planted bytecode file would be run in place of the hidden source.
    for name in ("__pycache__", *os.listdir(source)):  # noqa: PTH208
        original = source / name
        copy = target / name
        if is_real_folder(original) and is_real_folder(copy):
            copy_over(original, copy)
            continue
        remove_path(copy)
        if is_real_folder(original):
            copy_tree(original, copy)
        elif os.path.lexists(original):
            shutil.copy2(original, copy, follow_symlinks=False)


def remove_path(path: Path) -> None:
    if is_real_folder(path):
        remove_tree(path)
    else:
        path.unlink(missing_ok=True)


def is_real_folder(path: Path) -> bool:
    return path.is_dir() and not path.is_symlink()
