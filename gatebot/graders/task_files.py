"""Copying the base's files over an arm's work, so that nothing that the arm left can stand in for them."""

import os
import re
import sys
from collections.abc import Iterator
from pathlib import Path

from gatebot.files import is_real_folder, remove_tree
from gatebot.sandbox.copying import copy_over

# `python -m` puts the work folder first on the import path.
RUNS_A_MODULE = re.compile(r"\bpython[\d.]*( +-\w+)* +-m")
PYTEST_MODULES = {"pytest", "_pytest", "pluggy", "iniconfig", "packaging", "pygments", "py"}
TEST_RUNNER_MODULES = sys.stdlib_module_names | PYTEST_MODULES


def copy_hidden_files(hidden: Path, work: Path) -> None:
    """Copy a task's hidden files into `work`, and remove whatever Python would import in their place."""
    copy_over(hidden, work)
    for source in hidden.rglob("*.py"):
        copy = work / source.relative_to(hidden)
        # A package or an extension of the same name would be imported instead.
        for path in _list_importable(copy.parent):
            if _module_name(path) == source.stem and not os.path.lexists(source.with_name(path.name)):
                remove_tree(path)


def remove_shadowing_modules(work: Path, fixture: Path | None) -> Iterator[str]:
    """Remove what the arm added under the name of a module that a test runner needs, and yield each file's name."""
    work.chmod(0o700)
    fixture_paths = _list_importable(fixture) if fixture else []
    reserved = TEST_RUNNER_MODULES - {_module_name(path) for path in fixture_paths}
    for path in _list_importable(work):
        if _module_name(path) in reserved:
            remove_tree(path)
            yield path.name


def _list_importable(folder: Path) -> list[Path]:
    """Return what Python might import from `folder`."""
    if not is_real_folder(folder):
        return []
    return [path for path in folder.iterdir() if _may_be_importable(path)]


def _may_be_importable(path: Path) -> bool:
    is_unreadable_folder = is_real_folder(path) and not os.access(path, os.R_OK)
    if is_unreadable_folder or path.is_symlink():  # there is no safe way to look inside
        return True
    return path.suffix in (".py", ".pyc", ".so") or any(path.glob("__init__.*"))


def _module_name(path: Path) -> str:
    return path.name.partition(".")[0]
