"""Finds the folders of GitHub Actions runners, which hold their credentials and other jobs' checkouts."""

import os
from collections.abc import Iterator
from pathlib import Path

USUAL_PARENT = Path("/opt")  # which a sandbox shows
MARKERS = (".runner", ".credentials")  # a configured runner has both in its folder


def find_runner_paths() -> Iterator[Path]:
    """Yield this job's folders, and the folder of each runner that is above them or in the usual place."""
    if os.environ.get("GITHUB_WORKSPACE"):
        yield Path(os.environ["GITHUB_WORKSPACE"])
    folders = [*USUAL_PARENT.glob("*"), *USUAL_PARENT.glob("*/*")]
    if os.environ.get("RUNNER_TEMP"):
        temporary = Path(os.environ["RUNNER_TEMP"])
        yield temporary
        if temporary.name == "_temp":  # in the work folder, which need not be in the runner's
            yield temporary.parent
        folders += temporary.parents
    for folder in folders:
        # Unlike Path.exists, this does not raise for a folder that we may not read.
        if any(os.path.exists(folder / marker) for marker in MARKERS):  # noqa: PTH110
            yield folder
            yield from folder.glob(".credentials*")  # in case the folder is /opt itself, which stays shown
