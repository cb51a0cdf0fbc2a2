"""What a sandbox must offer, and the stand-in for machines that have none."""

import contextlib
import errno
import os
import shutil
import stat
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Literal, NamedTuple, Protocol

from gatebot.errors import Failed
from gatebot.files import remove_tree, walk_tree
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
    if folder.is_dir() and not folder.is_symlink():
        folder.rename(source)
    else:  # the command removed or replaced it
        source.mkdir()


def copy_tree(source: Path, target: Path) -> None:
    """Copy a folder. Links stay links, and times are kept so that build tools see nothing to rebuild."""
    folders = []
    with _refuse_long_paths():
        for path, status in walk_tree(source):
            copy = target / path.relative_to(source)
            if stat.S_ISDIR(status.st_mode):
                copy.mkdir(parents=True, exist_ok=True)
                folders.append((path, copy))
            elif stat.S_ISREG(status.st_mode) or stat.S_ISLNK(
                status.st_mode
            ):  # not a socket that was left behind
                shutil.copy2(path, copy, follow_symlinks=False)
    for path, copy in reversed(folders):  # last, since a folder may be read-only
        shutil.copystat(path, copy)


@contextlib.contextmanager
def _refuse_long_paths() -> Iterator[None]:
    try:
        yield
    except OSError as error:
        if error.errno != errno.ENAMETOOLONG:
            raise
        raise Failed(
            "too-large", "its folders are nested too deep to be copied.", "Nest them less."
        ) from error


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
