"""The temporary folder in which a run keeps its arms' trees and sockets, and how it is cleared away.

A run has a lock on a file in its folder. The kernel drops that lock when the run dies, and the next run then clears
the folder. What a pass was given or wrote may be a holdout's, so that goes first and at once. Trees can take long to
remove, so a process of its own does that, and nothing waits for it.
"""

import contextlib
import fcntl
import os
import subprocess
import sys
import tempfile
import threading
from collections.abc import Iterator
from pathlib import Path
from typing import IO

import gatebot
from gatebot.files import MIB, remove_tree, walk_tree

LONGEST_TMPDIR = 52  # a socket's path may have about 100 bytes
PREFIX = "gatebot-"
LOCK_FILE = "owner.lock"
TREES = "trees"  # the folder for whatever lasts longer than a pass
# Trees within both limits are removed in less time than another process takes to start.
FEW_FILES = 1000
FEW_BYTES = 64 * MIB


def new_scratch() -> Path:
    """Make a private folder whose path is short enough to hold sockets. The caller must remove it."""
    return Path(tempfile.mkdtemp(prefix=PREFIX, dir=_choose_parent())).resolve()


@contextlib.contextmanager
def open_scratch() -> Iterator[Path]:
    """Yield a new folder, which is cleared away afterwards or, if this process is killed, by the next run."""
    clear_abandoned_scratch()
    scratch = new_scratch()
    with (scratch / "new.lock").open("wb") as lock:
        try:
            fcntl.flock(lock, fcntl.LOCK_EX)
            Path(lock.name).rename(scratch / LOCK_FILE)  # so that no other run ever finds it unlocked
            (scratch / TREES).mkdir()
            yield scratch
        finally:
            _clear(scratch, lock)


def clear_abandoned_scratch() -> None:
    """Clear the folders of this user's runs that have died."""
    for scratch in _choose_parent().glob(f"{PREFIX}*"):
        # Either it is in use or no scratch folder, or it cannot be cleared, which must not stop this run.
        with contextlib.suppress(OSError):
            if scratch.is_symlink() or scratch.stat().st_uid != os.geteuid():
                continue
            with (scratch / LOCK_FILE).open("r+b") as lock:
                fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
                _clear(scratch, lock)


def _choose_parent() -> Path:
    parents = [tempfile.gettempdir(), "/tmp"]
    runner_temp = os.environ.get("RUNNER_TEMP")
    if runner_temp and not os.environ.get("TMPDIR"):  # a runner's /tmp may be in memory
        parents.insert(0, runner_temp)
    return next(Path(parent) for parent in parents if len(parent) <= LONGEST_TMPDIR)


def _clear(scratch: Path, lock: IO[bytes]) -> None:
    for path in list(scratch.iterdir()):
        if path.name not in (TREES, LOCK_FILE):
            remove_tree(path)
    if _is_small(scratch):
        _remove_rest(scratch)
        return
    remover = subprocess.Popen(
        [sys.executable, "-m", __name__, str(scratch)],
        cwd=Path(gatebot.__file__).parent.parent,
        stdin=subprocess.DEVNULL,
        stdout=subprocess.DEVNULL,  # or a caller that reads gatebot's output would wait for it
        stderr=subprocess.DEVNULL,
        pass_fds=[lock.fileno()],
        start_new_session=True,
    )
    threading.Thread(target=remover.wait, daemon=True).start()


def _is_small(folder: Path) -> bool:
    size = 0
    try:
        for count, (_, status) in enumerate(walk_tree(folder)):
            size += status.st_size
            if count > FEW_FILES or size > FEW_BYTES:
                return False
    except OSError:
        return False
    return True


def _remove_rest(scratch: Path) -> None:
    remove_tree(scratch / TREES)  # before the lock file, by which the next run finds what is left
    remove_tree(scratch)


if __name__ == "__main__":
    os.nice(10)
    _remove_rest(Path(sys.argv[1]))
