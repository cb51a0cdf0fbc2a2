"""Finds the files that decide what a pytest command reports."""

import posixpath
import re
from collections.abc import Sequence
from itertools import pairwise
from pathlib import PurePosixPath
from typing import NamedTuple

from gatebot.doctor.shell_calls import ShellCall
from gatebot.init.tree import FileTree

CONFTEST = "conftest.py"
OWN_SETTINGS_FILES = ("pytest.ini", ".pytest.ini", "pytest.toml", ".pytest.toml")
PYTEST_FILES = (CONFTEST, *OWN_SETTINGS_FILES)  # pytest obeys these whatever they contain
SHARED_SETTINGS_FILES = ("pyproject.toml", "tox.ini", "setup.cfg")  # and these if they have a section for it
PYTEST_SECTION = re.compile(r"^\[(tool[.:])?pytest\b", re.MULTILINE)
TESTPATHS = re.compile(r"^testpaths\s*=(.*(\n[ \t].*)*)", re.MULTILINE)  # in TOML's syntax or INI's
TEST_FILE = re.compile(r"test_.*\.py|.*_test\.py|conftest\.py", re.DOTALL)
# Options whose value may be a path that pytest takes no tests from.
NOT_TESTS = ("--cov", "--ignore", "--deselect", "--rootdir", "--confcutdir", "--basetemp", "-k", "-m", "-p")


class PytestFiles(NamedTuple):
    """The tests, hooks and settings of one pytest command."""

    present: list[str]
    possible: list[str]  # those that pytest would obey if a pull request wrote them


def find_pytest_files(tree: FileTree, call: ShellCall) -> PytestFiles | None:
    """Return the files that a call's pytest obeys, or None if the call does not start pytest."""
    names = [posixpath.basename(word) for word in call.words]
    if "pytest" not in names or "install" in names:
        return None
    arguments = call.words[names.index("pytest") :]
    settings = [call.resolve(word) for flag, word in pairwise(arguments) if flag in ("-c", "--config-file")]
    targets = _find_targets(tree, call, arguments, settings)

    # pytest looks for no settings once -c has named them.
    sought_names = (CONFTEST,) if settings else PYTEST_FILES + SHARED_SETTINGS_FILES
    sought = [str(folder / name) for folder in _list_folders_above(tree, targets) for name in sought_names]
    obeyed = [path for path in sought if _is_obeyed(tree, path)]
    present = [*call.within, *_list_tests(tree, targets), *obeyed]
    present += [path for path in settings if path in tree]
    return PytestFiles(list(dict.fromkeys(present)), [path for path in sought if path not in obeyed])


def _find_targets(
    tree: FileTree, call: ShellCall, arguments: Sequence[str], settings: list[str]
) -> list[str]:
    """Return the files and folders that pytest collects: its arguments, or `testpaths`, or where it starts."""
    targets = []
    for flag, word in pairwise(arguments):
        if not word or flag in NOT_TESTS:
            continue
        path = call.resolve(word.partition("::")[0])
        if path not in settings and (path in tree or tree.list_beneath(path)):
            targets.append(path)
    return targets or _read_testpaths(tree, call, settings) or [call.folder]


def _read_testpaths(tree: FileTree, call: ShellCall, settings: list[str]) -> list[str]:
    """Return the folders of the tree that the `testpaths` setting names."""
    files = settings or [call.resolve(name) for name in OWN_SETTINGS_FILES + SHARED_SETTINGS_FILES]
    folders = []
    for file in files:
        match = TESTPATHS.search(tree.read_text(file)) if file in tree else None
        if match:
            folders += [call.resolve(word) for word in re.findall(r"[^][\s\"',]+", match[1])]
    return [folder for folder in folders if tree.list_beneath(folder)]


def _list_tests(tree: FileTree, targets: list[str]) -> list[str]:
    tests = [path for path in targets if path in tree]
    for target in targets:
        tests += [path for path in tree.list_beneath(target) if TEST_FILE.fullmatch(posixpath.basename(path))]
    return tests


def _list_folders_above(tree: FileTree, targets: list[str]) -> list[PurePosixPath]:
    """Return the folder of each target, and every folder from there up to the root."""
    folders: set[PurePosixPath] = set()
    for target in targets:
        folders.update(PurePosixPath(target).parents)
        if target not in tree:  # so it is a folder
            folders.add(PurePosixPath(target))
    return sorted(folders)


def _is_obeyed(tree: FileTree, path: str) -> bool:
    if path not in tree:
        return False
    return posixpath.basename(path) in PYTEST_FILES or bool(PYTEST_SECTION.search(tree.read_text(path)))
