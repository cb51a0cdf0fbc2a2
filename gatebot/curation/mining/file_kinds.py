"""Tells tests from code by their paths, and guesses the command that runs the tests."""

import posixpath
import re
import shlex
from collections.abc import Iterable, Mapping, Sequence

TEST = re.compile(
    r"(^|/)(tests?|specs?|__tests__|testdata)/|(^|/)(test_[^/]*|tests?\.\w+|conftest\.py)$"
    r"|[._](test|spec)\.\w+$|[a-z]Tests?\.\w+$|\.bats$"
)
PROSE = re.compile(r"\.(md|rst|adoc)$|(^|/)(docs?/|(README|CHANGES|CHANGELOG|NEWS|HISTORY)(\.txt)?$)")

PYTEST = "python3 -m pytest -q"
PYTHON_TEST = r"(^|/)(test_[^/]*|[^/]*_test|tests?)\.py$"
# The command that takes test files as arguments, by a pattern for their paths. The first that matches is used.
FILE_RUNNERS = {
    PYTHON_TEST: PYTEST,
    r"\.bats$": "bats",
    r"_spec\.rb$": "rspec",
    r"_test\.rb$": "ruby -Ilib -Itest",
    r"\.[cm]?[jt]sx?$": "npm test --",
    r"\.sh$": "sh",
}
PROJECT_RUNNERS = {".go": "go test ./...", ".rs": "cargo test", ".java": "mvn -q test"}
UNKNOWN_CHECK = "echo 'Write this check_cmd by hand.'; exit 1"


def is_test(path: str) -> bool:
    return bool(TEST.search(path))


def is_code(path: str) -> bool:
    """Return whether `path` is neither a test nor prose."""
    return not is_test(path) and not PROSE.search(path)


def list_tests_beside_helpers(changed: Sequence[str], paths: Iterable[str]) -> list[str]:
    """If no changed file is a test that can be run, return the Python tests in their folders, which may use them."""
    if any(re.search(pattern, path) for pattern in FILE_RUNNERS for path in changed):
        return []
    folders = {posixpath.dirname(path) for path in changed}
    return [path for path in paths if posixpath.dirname(path) in folders and re.search(PYTHON_TEST, path)]


def guess_check(tests: Mapping[str, str], files: Sequence[str]) -> str:
    """Return a command that runs `tests`, which maps their paths to their text. `files` is the whole fixture."""
    for pattern, runner in FILE_RUNNERS.items():
        matching = {path: tests[path] for path in sorted(tests) if re.search(pattern, path)}
        if matching:
            return _build_command(runner, matching, files)
    for path in tests:
        extension = posixpath.splitext(path)[1]
        if extension in PROJECT_RUNNERS:
            return PROJECT_RUNNERS[extension]
    return UNKNOWN_CHECK


def _build_command(runner: str, tests: Mapping[str, str], files: Sequence[str]) -> str:
    arguments = [shlex.quote(f"./{path}" if path.startswith("-") else path) for path in tests]
    texts = tests.values()
    if runner == "sh":
        return " && ".join(f"sh {argument}" for argument in arguments)
    are_plain_scripts = not any("def test" in text or "TestCase" in text for text in texts)
    if runner == PYTEST and are_plain_scripts:
        return " && ".join(f'PYTHONPATH="$PWD:$PWD/src" python3 {argument}' for argument in arguments)

    if all("node:test" in text for text in texts):
        runner = "node --test"
    elif runner == PYTEST:
        if all("TestCase" in text and "pytest" not in text for text in texts):
            runner = "python3 -m unittest"
        if any(path.startswith("src/") for path in files):
            runner = f'PYTHONPATH="$PWD/src" {runner}'  # a test may start Python in another folder
    return " ".join([runner, *arguments])
