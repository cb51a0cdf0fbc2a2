"""Creates a folder that gets its name only once it is complete."""

import contextlib
import fcntl
import os
from collections.abc import Iterator
from pathlib import Path

from gatebot.errors import GateError
from gatebot.files import remove_tree
from gatebot.text import printable


@contextlib.contextmanager
def create_folder_atomically(dest: Path) -> Iterator[Path]:
    """Give an empty folder, which becomes `dest` if the block ends without an error."""
    if dest.exists() and (not dest.is_dir() or any(dest.iterdir())):
        raise GateError(
            "folder-not-empty",
            f"{printable(str(dest))} already exists and is not an empty folder.",
            "Name a new folder. A snapshot is never overwritten.",
        )
    # A fixed name, so that the next attempt clears what a killed one left.
    staging = dest.with_name(f".{dest.name}.partial")
    staging.mkdir(mode=0o700, parents=True, exist_ok=True)
    with _lock_staging_folder(staging, dest):
        draft = staging / "incomplete"
        try:
            remove_tree(draft)
            draft.mkdir(mode=0o700)
            yield draft
            draft.rename(dest)
        finally:
            remove_tree(draft)
            with contextlib.suppress(OSError):  # whatever else is in there is not ours
                staging.rmdir()


@contextlib.contextmanager
def _lock_staging_folder(staging: Path, dest: Path) -> Iterator[None]:
    """Lock the folder itself, or raise at once. A lock file would stay behind among the user's own files."""
    descriptor = os.open(staging, os.O_RDONLY | os.O_DIRECTORY | os.O_NOFOLLOW)
    try:
        try:
            fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
            # The last owner of the lock may have removed the folder since it was opened.
            is_locked = os.path.samestat(os.fstat(descriptor), staging.stat())
        except (BlockingIOError, FileNotFoundError):
            is_locked = False
        if not is_locked:
            raise GateError("folder-not-empty", f"Another gatebot is writing {printable(str(dest))}.")
        yield
    finally:
        os.close(descriptor)
