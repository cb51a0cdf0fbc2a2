"""The commands of the `setup` that `init` offers: they install the project, and the tools of its recipes."""

import re
import tomllib
from collections.abc import Iterator, Sequence
from typing import Any

from gatebot.init.recipes import NODE_TOOLS, Recipe
from gatebot.init.recognition import read_if_possible
from gatebot.init.tree import FileTree

PIP_INSTALL = ".venv/bin/pip install"
REQUIREMENTS = re.compile(r"(tests?/)?((dev|tests?)[-_])?requirements([-_/](dev|tests?|testing))?\.txt")
TEST_GROUPS = ("test", "tests", "testing", "dev")  # names of extras and dependency groups, the best first
NODE_INSTALLS = {  # by the file that calls for each, the best first
    "package-lock.json": "npm ci",
    "pnpm-lock.yaml": "pnpm install --frozen-lockfile",
    "yarn.lock": "yarn install --frozen-lockfile",
    "package.json": "npm install",
}


def list_setup_commands(tree: FileTree, recipes: Sequence[Recipe]) -> list[str]:
    """Return the commands that these recipes need, each once."""
    commands: list[str] = []
    for toolchain, list_commands in (("python", _list_python_commands), ("node", _list_node_commands)):
        users = [recipe for recipe in recipes if recipe.toolchain == toolchain]
        if users:
            packages = dict.fromkeys(package for recipe in users for package in recipe.packages)
            commands += list_commands(tree, list(packages))
    commands += [command for recipe in recipes for command in recipe.setup]
    return list(dict.fromkeys(commands))


def _list_python_commands(tree: FileTree, packages: list[str]) -> Iterator[str]:
    yield "python3 -m venv .venv"
    pyproject = _read_pyproject(tree)
    words = [PIP_INSTALL, *packages]
    words += [f"-r {path}" for path in tree.modes if REQUIREMENTS.fullmatch(path)]
    extra = _find_test_group(pyproject.get("project"), "optional-dependencies")
    group = _find_test_group(pyproject, "dependency-groups")
    if extra:
        words.append(f'-e ".[{extra}]"')
    elif "setup.py" in tree or "build-system" in pyproject or "project" in pyproject:
        words.append("-e .")
    if group and not extra:
        yield f'{PIP_INSTALL} "pip>=25.1"'  # the first that has --group
        words.append(f"--group {group}")
    if words != [PIP_INSTALL]:
        yield " ".join(words)


def _read_pyproject(tree: FileTree) -> dict[str, Any]:
    try:
        return tomllib.loads(read_if_possible(tree, "pyproject.toml"))
    except (ValueError, RecursionError):  # pip will say what is wrong with it
        return {}


def _find_test_group(table: object, key: str) -> str | None:
    """Return the name, in the table under `key`, of the group that has the tests' requirements."""
    groups = table.get(key) if isinstance(table, dict) else None
    if not isinstance(groups, dict):
        return None
    return next((name for name in TEST_GROUPS if name in groups), None)


def _list_node_commands(tree: FileTree, packages: list[str]) -> Iterator[str]:
    manifest = tree.find_first(list(NODE_INSTALLS))
    if manifest:
        yield NODE_INSTALLS[manifest]
    if packages:
        yield f"npm install --prefix {NODE_TOOLS} {' '.join(packages)}"
