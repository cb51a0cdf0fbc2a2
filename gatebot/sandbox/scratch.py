"""The temporary folder in which a run keeps its arms' trees and sockets."""

import tempfile
from pathlib import Path

LONGEST_TMPDIR = 52  # a socket's path may have about 100 bytes


def new_scratch() -> Path:
    """Make a private folder whose path is short enough to hold sockets."""
    parent = tempfile.gettempdir()
    if len(parent) > LONGEST_TMPDIR:
        parent = "/tmp"
    return Path(tempfile.mkdtemp(prefix="gatebot-", dir=parent)).resolve()
