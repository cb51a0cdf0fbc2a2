"""Finds where the arms' dependencies differ in a tool that does the measuring."""

import re
from collections.abc import Iterable
from fnmatch import fnmatchcase

from gatebot.files import MIB
from gatebot.git import Change, Repository
from gatebot.git.entries import EXECUTABLE, REGULAR
from gatebot.model.suite import Format, Suite
from gatebot.model.tool_change import ToolChange
from gatebot.plan.dependency_files import DEPENDENCY_FILE, read_versions
from gatebot.protect.policy import Policy
from gatebot.text import printable

MAX_FILES = 50
MAX_FILE_BYTES = 16 * MIB
MAX_CHANGES = 20
# Each tool's packages, by the word that starts it. pytest loads every plugin that is installed.
PACKAGES = {
    "pytest": ["pytest", "pytest-*"],
    "jest": ["jest", "jest-junit", "ts-jest"],
    "vitest": ["vitest"],
    "mocha": ["mocha", "mocha-junit-reporter"],
    "gotestsum": ["gotest.tools/gotestsum"],
    "mvn": ["junit", "junit-jupiter*", "maven-surefire-plugin"],
    "gradlew": ["junit", "junit-jupiter*"],
    "inspect": ["inspect-ai", "inspect-evals"],
    "promptfoo": ["promptfoo"],
    "lm-eval": ["lm-eval"],
    "deepeval": ["deepeval"],
    "hyperfine": ["hyperfine"],
    "swebench": ["swebench"],
    "tau-bench": ["tau-bench", "tau2"],
    "criterion": ["criterion"],
    "google-benchmark": ["google-benchmark"],
    "jmh": ["jmh-*"],
}
# For a command that names no tool, such as `make test`. Any other format has its tool's name, or no tool.
TOOLS_BY_FORMAT: dict[Format, list[str]] = {
    "junit": ["pytest", "jest", "vitest", "mocha", "gotestsum", "mvn"],
    "pytest-benchmark": ["pytest"],
    "swe-bench": ["swebench"],
}


def find_tool_changes(repository: Repository, policy: Policy, base: str, candidate: str) -> list[ToolChange]:
    """Return the first differences between two arms. Protected files are the same in both, and so have none."""
    patterns = [pattern for suite in policy.config.suites.values() for pattern in _list_packages(suite)]
    if not patterns:
        return []
    changes = [
        change
        for change in repository.list_changes(base, candidate)
        if DEPENDENCY_FILE.fullmatch(change.path)
        and not policy.find_rule(change.path, change.old_mode, change.new_mode)
    ]
    changes.sort(key=lambda change: change.path.count("/"))
    found = [each for change in changes[:MAX_FILES] for each in _compare(repository, change, patterns)]
    return found[:MAX_CHANGES]


def _list_packages(suite: Suite) -> list[str]:
    words = re.findall(r"[\w-]+", (suite.run or "").replace("_", "-"))
    tools = [word for word in words if word in PACKAGES]
    tools = [*(tools or TOOLS_BY_FORMAT.get(suite.format, [])), suite.format]
    return [package for tool in tools for package in PACKAGES.get(tool, [])]


def _compare(repository: Repository, change: Change, patterns: list[str]) -> Iterable[ToolChange]:
    before = _read_side(repository, change.path, change.old_mode, change.old_oid)
    after = _read_side(repository, change.path, change.new_mode, change.new_oid)
    for name in sorted({*before, *after}):
        if before.get(name) != after.get(name) and any(fnmatchcase(name, each) for each in patterns):
            yield ToolChange(
                tool=printable(name, 80),
                file=printable(change.path, 200),
                base=_join_versions(before.get(name)),
                candidate=_join_versions(after.get(name)),
            )


def _read_side(repository: Repository, path: str, mode: str, oid: str) -> dict[str, set[str]]:
    if mode not in (REGULAR, EXECUTABLE) or repository.measure_blobs([oid])[0] > MAX_FILE_BYTES:
        return {}
    (data,) = repository.read_blobs([oid])
    return read_versions(path, data)


def _join_versions(versions: set[str] | None) -> str | None:
    if not versions:
        return None
    return printable(", ".join(sorted(version.removeprefix("==") for version in versions)), 80)
