"""What a test needs from the machine. Its absence skips the test, except in CI."""

import os
import shutil
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]
DATA = ROOT / "tests/data"  # made for gatebot, so every clone has it


def unavailable(reason):
    """Skip the test or, under CI=true, fail it."""
    if os.environ.get("CI") == "true":
        pytest.fail(reason)
    pytest.skip(reason)


def program(name):
    """Return the path of a program on PATH, or among those that .ci/run installs."""
    search = os.pathsep.join([str(ROOT / ".tools/bin"), str(ROOT / ".venv/bin"), os.environ["PATH"]])
    return shutil.which(name, path=search) or unavailable(f"{name} is not installed")


def shared(name):
    """Return the path of another project's data file, which is read in place from beside the checkout.

    A test that needs one has the marker `shared_data`: see tests/conftest.py.
    """
    path = ROOT.parent / "shared/data" / name
    return path if path.exists() else unavailable(f"../shared/data/{name} is absent")
