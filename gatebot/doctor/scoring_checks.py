"""Checks that the files which score a suite are protected."""

import json
import posixpath
from collections import Counter
from collections.abc import Iterator, Sequence

from gatebot.doctor.observations import Observation, Remark
from gatebot.doctor.pytest_files import PytestFiles, find_pytest_files
from gatebot.doctor.python_imports import follow_imports
from gatebot.doctor.shell_calls import (
    ShellCall,
    find_script,
    list_missing_scripts,
    list_named_files,
    walk_calls,
)
from gatebot.errors import GateError
from gatebot.init.tree import FileTree
from gatebot.model.base import Reason
from gatebot.model.suite import Suite
from gatebot.model.values import Command
from gatebot.protect.policy import Policy
from gatebot.text import first_few


def check_scoring(tree: FileTree, policy: Policy) -> Iterator[Observation]:
    """Yield a reason for each part of a suite's scoring that a pull request can change."""
    for name, suite in policy.config.suites.items():
        yield from _check_suite(tree, policy, name, suite)


def _check_suite(tree: FileTree, policy: Policy, name: str, suite: Suite) -> Iterator[Observation]:
    pytest_runs = find_scoring_pytest_runs(tree, suite)
    files_by_role = {
        "grader": _list_program_files(tree, suite.grader),
        "export command": _list_program_files(tree, suite.cases),
        "scoring script": [] if suite.grader else _list_scoring_scripts(tree, suite.run or ""),
        "tests": [path for run in pytest_runs for path in run.present],
    }
    for role, files in files_by_role.items():
        unprotected = _select_unprotected(tree, policy, files)
        if unprotected:
            key = "protect.add_only or protect.paths" if role == "tests" else "protect.paths"
            yield Reason(
                code="unprotected-exam",
                message=f"A pull request can change the {role} of suites.{name}: {first_few(unprotected)}.",
                advice=f"Add {_suggest_patterns(unprotected)} to {key}.",
            )
    programs = [*files_by_role["grader"], *files_by_role["export command"], *files_by_role["scoring script"]]
    exposed = [file for file in dict.fromkeys(programs) if _may_be_shadowed(policy, file)]
    if exposed:
        yield Reason(
            code="unprotected-exam",
            message=f"protect.add_only lets a pull request add a module beside {first_few(exposed)}. "
            f"Once merged, it could replace an import in the scoring of suites.{name}.",
            advice="Add that folder to protect.paths, or move the scoring out of it.",
        )
    yield from _remark_on_missing_scripts(tree, name, suite)
    if isinstance(suite.grader, Command) and not suite.grader.isolated:
        yield Remark(
            f"The grader of suites.{name} runs beside unprotected code, which an earlier pull request can "
            "have planted. Give it `isolated = true` if it needs nothing from `setup`."
        )
    writable = _select_unprotected(tree, policy, [path for run in pytest_runs for path in run.possible])
    if writable:
        yield Remark(
            f"pytest would also obey files that a pull request can write. Protect {_suggest_patterns(writable)}, "
            "or give pytest a protected file with -c and protect every conftest.py."
        )


def _remark_on_missing_scripts(tree: FileTree, name: str, suite: Suite) -> Iterator[Remark]:
    """Yield a remark if a suite starts a script that is not there. It is no failure: `setup` may make one."""
    commands = [suite.run or ""]
    if isinstance(suite.grader, Command):
        commands.append(suite.grader.run)
    missing = [script for command in commands for script in list_missing_scripts(tree, command)]
    if missing:
        yield Remark(f"suites.{name} starts {first_few(missing)}, which the repository does not have.")


def _may_be_shadowed(policy: Policy, file: str) -> bool:
    """Say whether a new file could stand in for a module that a Python script imports."""
    return file.endswith(".py") and policy.allows_adding(posixpath.join(posixpath.dirname(file), "json.py"))


def _select_unprotected(tree: FileTree, policy: Policy, paths: Sequence[str]) -> list[str]:
    return [path for path in dict.fromkeys(paths) if not policy.find_rule(path, tree.modes.get(path, ""))]


def find_scoring_pytest_runs(tree: FileTree, suite: Suite) -> list[PytestFiles]:
    """Return the files of each pytest command that scores a suite."""
    if isinstance(suite.grader, Command):
        command = suite.grader.run
    elif suite.grader:  # with a grader, whatever `run` starts is the candidate's own
        return []
    else:
        command = suite.run or ""
    runs = [find_pytest_files(tree, call) for call in walk_calls(tree, command)]
    return [run for run in runs if run]


def _list_program_files(tree: FileTree, setting: object) -> list[str]:
    """Return the files that a setting's command names, and all that they import. Most settings have no command."""
    if not isinstance(setting, Command):
        return []
    files = [file for call in walk_calls(tree, setting.run) for file in list_named_files(tree, call)]
    return follow_imports(tree, files)


def _list_scoring_scripts(tree: FileTree, command: str) -> list[str]:
    """Return the scripts that write the results, and the shell scripts that start them.

    The command's other scripts, and whatever any of them imports, are the system under test.
    """
    started = []
    for call in walk_calls(tree, command):
        script = find_script(tree, call)
        if script:
            started.append((call, script))
    writers = [(call, script) for call, script in started if _names_results_file(tree, call, script)]
    if not writers and "GATEBOT_OUT" not in command:  # it is named in a module, or in a recipe's script
        writers = started[-1:]
    return [path for call, script in writers for path in (*call.within, script)]


def _names_results_file(tree: FileTree, call: ShellCall, script: str) -> bool:
    try:
        source = tree.read_text(script)
    except GateError:  # too large to be a script
        return False
    return any("GATEBOT_OUT" in text for text in (*call.words, source))


def _suggest_patterns(files: Sequence[str]) -> str:
    """Return patterns to paste into gatebot.toml.

    A folder of tests is given whole. A folder that has tests among its sources is not.
    """
    counts = Counter(posixpath.dirname(file) for file in files)
    patterns = []
    for file in files:
        folder = posixpath.dirname(file)
        is_test_folder = "test" in folder and counts[folder] > 2
        patterns.append(f"{folder}/**" if is_test_folder else file)
    quoted = [json.dumps(pattern, ensure_ascii=False) for pattern in dict.fromkeys(patterns)]
    return first_few(quoted, 10)
