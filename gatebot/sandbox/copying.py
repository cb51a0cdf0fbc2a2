"""Copying folders that an arm may have written, without following their links."""

import contextlib
import errno
import os
import shutil
import stat
from collections.abc import Iterator
from pathlib import Path

from gatebot.errors import Failed
from gatebot.files import is_real_folder, remove_tree, walk_tree


def copy_tree(source: Path, target: Path) -> None:
    """Copy a folder. Links stay links, and times are kept so that build tools see nothing to rebuild."""
    folders = []
    with _refuse_long_paths():
        for path, status in walk_tree(source):
            copy = target / path.relative_to(source)
            if stat.S_ISDIR(status.st_mode):
                copy.mkdir(parents=True, exist_ok=True)
                folders.append((path, copy))
            elif stat.S_IFMT(status.st_mode) in (stat.S_IFREG, stat.S_IFLNK):  # not a leftover socket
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
        remove_tree(copy)
        if is_real_folder(original):
            copy_tree(original, copy)
        elif os.path.lexists(original):
            shutil.copy2(original, copy, follow_symlinks=False)
