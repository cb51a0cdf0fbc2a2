"""Laying the base's files over an arm's work, so that nothing it left can stand in for them."""

import os
import re
import shutil
import sys
from collections.abc import Iterator
from pathlib import Path

from gatebot.files import remove_tree
from gatebot.sandbox.box import copy_tree

RUNS_A_MODULE = re.compile(
    r"\bpython[\d.]*( +-\w+)* +-m"
)  # that puts the work folder first on the import path
RUNNER_MODULES = sys.stdlib_module_names | {
    "pytest",
    "_pytest",
    "pluggy",
    "iniconfig",
    "packaging",
    "pygments",
    "py",
}


def lay_hidden(hidden: Path, work: Path) -> None:
    lay_over(hidden, work)
    for source in hidden.rglob("*.py"):  # a package or an extension of its name would be imported instead
        for path, module in _modules((work / source.relative_to(hidden)).parent):
            if module == source.stem and not os.path.lexists(source.with_name(path.name)):
                _remove(path)


def lay_over(source: Path, target: Path) -> None:
    """Copy onto what an arm left. Whatever it put in the way is removed, and none of its links is followed."""
    if source.is_symlink() or not source.is_dir():
        return
    target.chmod(0o700)
    # A planted bytecode file would be run in place of the hidden source.
    for name in ("__pycache__", *os.listdir(source)):  # noqa: PTH208
        ours, theirs = source / name, target / name
        if _is_folder(ours) and _is_folder(theirs):
            lay_over(ours, theirs)
            continue
        _remove(theirs)
        if _is_folder(ours):
            copy_tree(ours, theirs)
        elif os.path.lexists(ours):
            shutil.copy2(ours, theirs, follow_symlinks=False)


def drop_shadows(work: Path, fixture: Path | None) -> Iterator[str]:
    """Remove what the arm added under the name of a module that a test runner needs."""
    work.chmod(0o700)
    own = {module for _, module in _modules(fixture)} if fixture else set()
    for path, module in _modules(work):
        if module in RUNNER_MODULES and module not in own:
            _remove(path)
            yield path.name


def _modules(folder: Path) -> list[tuple[Path, str]]:
    """What Python could import from a folder, each with its name."""

    def importable(path: Path) -> bool:
        closed = _is_folder(path) and not os.access(path, os.R_OK)
        return (
            closed
            or path.is_symlink()
            or path.suffix in (".py", ".pyc", ".so")
            or any(path.glob("__init__.*"))
        )

    paths = folder.iterdir() if _is_folder(folder) else ()
    return [(path, path.name.partition(".")[0]) for path in paths if importable(path)]


def _remove(path: Path) -> None:
    remove_tree(path) if _is_folder(path) else path.unlink(missing_ok=True)


def _is_folder(path: Path) -> bool:
    return path.is_dir() and not path.is_symlink()
