"""Doctor's checks of the exam: it loads, its patterns match, and what scores it is protected."""

import json
import posixpath
from collections.abc import Iterator, Sequence
from contextlib import suppress

from gatebot.errors import GateError
from gatebot.exam.cases import load_cases
from gatebot.model.base import Reason
from gatebot.model.config import CONFIG_FILE
from gatebot.model.suite import Suite
from gatebot.model.values import Command
from gatebot.onboarding.commands import Call, calls, named_files, script, with_imports
from gatebot.onboarding.findings import Finding, Remark
from gatebot.onboarding.pytest_files import OWN, SHARED, PytestFiles, pytest_files
from gatebot.onboarding.tree import Tree
from gatebot.protect.links import follow_links
from gatebot.protect.matcher import Matcher
from gatebot.protect.patterns import Pattern, parse, parse_list
from gatebot.protect.policy import Policy
from gatebot.text import first_few, printable


def check_cases(tree: Tree, policy: Policy) -> Iterator[Finding]:
    if not policy.config.suites:
        yield Remark(
            "There is no suite, so pull requests are checked for protected changes and not measured."
        )
    for suite in policy.config.suites.values():
        try:
            if isinstance(suite.cases, str):
                load_cases(tree.repository, tree.commit, suite.cases)
        except GateError as error:
            yield Reason.of(error).replace(status="blocked")


def check_patterns(tree: Tree, policy: Policy) -> Iterator[Finding]:
    config = policy.config
    keys = {
        "protect.paths": config.protect.paths,
        "protect.hidden": config.protect.hidden,
        "freshness.watch": config.freshness.watch,
        "artifacts.files": [rule.files for rule in config.artifacts if rule.required],
    }
    places = {key: [parse(text, f"{CONFIG_FILE}, {key}") for text in texts] for key, texts in keys.items()}
    places |= {file: list(parse_list(tree.text(file), file)) for file in config.protect.lists}
    # A pattern may be there to keep a file from being added.
    wanted = [
        path for suite in config.suites.values() for each in _pytest(tree, suite) for path in each.possible
    ]
    paths = dict.fromkeys([*OWN, *SHARED, *wanted], "") | tree.modes
    for place, patterns in places.items():
        for pattern in _unmatched(patterns, paths, tree.repository.links(tree.commit)):
            yield Reason(
                code="unmatched-pattern",
                message=f'"{printable(pattern.rule, 120)}" in {printable(place)} matches no file.',
                advice="Correct it or remove it. Patterns start at the root, and `*` stops at `/`.",
            )


def _unmatched(patterns: list[Pattern], paths: dict[str, str], links: dict[str, str]) -> list[Pattern]:
    """A matcher names one pattern for a path, so those that it shadowed get another turn."""
    while patterns:
        matcher = Matcher(patterns)
        follow_links(matcher, links)
        matched = {matcher.rule(path, mode) for path, mode in paths.items()}
        left = [pattern for pattern in patterns if pattern.rule not in matched]
        if len(left) == len(patterns):
            break
        patterns = left
    return patterns


def check_scoring(tree: Tree, policy: Policy) -> Iterator[Finding]:
    def exposed(paths: Sequence[str]) -> list[str]:
        return [path for path in dict.fromkeys(paths) if not policy.rule(path, tree.modes.get(path, ""))]

    for name, suite in policy.config.suites.items():
        tests = _pytest(tree, suite)
        roles = {
            "grader": _whole_program(tree, suite.grader),
            "export command": _whole_program(tree, suite.cases),
            "scoring script": [] if suite.grader else _scoring_scripts(tree, suite.run or ""),
            "tests": [path for each in tests for path in each.present],
        }
        for role, paths in roles.items():
            if files := exposed(paths):
                yield Reason(
                    code="unprotected-exam",
                    message=f"A pull request can change the {role} of suites.{name}: {first_few(files)}.",
                    advice=f"Add {_patterns(files)} to protect.paths.",
                )
        if isinstance(suite.grader, Command) and not suite.grader.isolated:
            yield Remark(
                f"The grader of suites.{name} runs beside unprotected code, which an earlier pull request can "
                "have planted. Give it `isolated = true` if it needs nothing from `setup`."
            )
        if files := exposed([path for each in tests for path in each.possible]):
            yield Remark(
                f"pytest would also obey files that a pull request can write. Protect {_patterns(files)}, "
                "or give pytest a protected file with -c and protect every conftest.py."
            )


def _pytest(tree: Tree, suite: Suite) -> list[PytestFiles]:
    """The runs of pytest that score a suite. With a grader, whatever `run` starts is the candidate's own."""
    command = suite.grader.run if isinstance(suite.grader, Command) else "" if suite.grader else suite.run
    return [files for call in calls(tree, command or "") if (files := pytest_files(tree, call))]


def _whole_program(tree: Tree, command: object) -> list[str]:
    if not isinstance(command, Command):
        return []
    return with_imports(tree, [file for call in calls(tree, command.run) for file in named_files(tree, call)])


def _scoring_scripts(tree: Tree, command: str) -> list[str]:
    """Those that write the results. The others, and whatever these import, are the system under test."""

    def writes(call: Call, file: str) -> bool:
        with suppress(GateError):  # too large to be a script
            return "GATEBOT_OUT" in " ".join([*call.words, tree.text(file)])
        return False

    started = [(call, file) for call in calls(tree, command) if (file := script(tree, call))]
    writers = [each for each in started if writes(*each)]
    if not writers and "GATEBOT_OUT" not in command:  # it is named in a module, or in a recipe's script
        writers = started[-1:]
    return [path for call, file in writers for path in (*call.within, file)]


def _patterns(files: Sequence[str]) -> str:
    """What to paste. A folder of tests is given whole; one that has tests among its sources is not."""
    folders = [posixpath.dirname(file) for file in files]
    crowded = {folder for folder in set(folders) if "test" in folder and folders.count(folder) > 2}
    patterns = (
        f"{folder}/**" if folder in crowded else file for folder, file in zip(folders, files, strict=True)
    )
    return first_few([json.dumps(pattern, ensure_ascii=False) for pattern in dict.fromkeys(patterns)], 10)
