"""Checks that the exam's cases load, and that each of its patterns matches a file."""

from collections.abc import Iterator

from gatebot.doctor.observations import Observation, Remark
from gatebot.doctor.pytest_files import PYTEST_FILES, SHARED_SETTINGS_FILES
from gatebot.doctor.scoring_checks import find_scoring_pytest_runs
from gatebot.errors import GateError
from gatebot.exam.loader import check_committed_exam
from gatebot.init.tree import FileTree
from gatebot.model.base import Reason
from gatebot.model.config import CONFIG_FILE, Config
from gatebot.protect.links import follow_links
from gatebot.protect.matcher import PathMatcher
from gatebot.protect.patterns import PathPattern, parse_pattern, parse_pattern_list
from gatebot.protect.policy import Policy
from gatebot.text import printable

ADD_ONLY = "protect.add_only"


def check_cases(tree: FileTree, policy: Policy) -> Iterator[Observation]:
    """Yield a reason for each suite whose cases do not load."""
    if not policy.config.suites:
        yield Remark(
            "There is no suite, so pull requests are checked for protected changes and not measured."
        )
    for name, suite in policy.config.suites.items():
        try:
            check_committed_exam(tree.repository, tree.commit, policy.config.replace(suites={name: suite}))
        except GateError as error:
            yield Reason.of(error).replace(status="blocked")


def check_patterns(tree: FileTree, policy: Policy) -> Iterator[Observation]:
    """Yield a reason for each pattern that matches no file, which is usually a typing mistake."""
    patterns_by_place = _collect_patterns(tree, policy.config)
    # A pattern may be there to keep a file from being added, so such files count as present.
    modes = dict.fromkeys(_list_files_worth_forbidding(tree, policy.config), "") | tree.modes
    links = tree.repository.list_links(tree.commit)
    for place, patterns in patterns_by_place.items():
        for pattern in _find_unmatched(patterns, modes, links):
            unmatched = f'"{printable(pattern.rule, 120)}" in {printable(place)} matches no file'
            if place == ADD_ONLY:  # its files may be yet to come
                yield Remark(f"{unmatched} yet. If it is meant for files that you have, correct it.")
                continue
            yield Reason(
                code="unmatched-pattern",
                message=f"{unmatched}.",
                advice="Correct it or remove it. Patterns start at the root, and `*` stops at `/`.",
            )


def _collect_patterns(tree: FileTree, config: Config) -> dict[str, list[PathPattern]]:
    """Return the patterns, by the key or the file that they are written in."""
    texts_by_key = {
        "protect.paths": config.protect.paths,
        "protect.hidden": config.protect.hidden,
        "protect.editable": config.protect.editable or [],
        ADD_ONLY: config.protect.add_only,
        "freshness.watch": config.freshness.watch,
        "artifacts.files": [rule.files for rule in config.artifacts if rule.required],
    }
    patterns = {}
    for key, texts in texts_by_key.items():
        patterns[key] = [parse_pattern(text, f"{CONFIG_FILE}, {key}") for text in texts]
    for file in config.protect.lists:
        patterns[file] = list(parse_pattern_list(tree.read_text(file), file))
    return patterns


def _list_files_worth_forbidding(tree: FileTree, config: Config) -> list[str]:
    """Return the files that pytest would obey if a pull request added them."""
    paths = [*PYTEST_FILES, *SHARED_SETTINGS_FILES]
    for suite in config.suites.values():
        for files in find_scoring_pytest_runs(tree, suite):
            paths += files.possible
    return paths


def _find_unmatched(
    patterns: list[PathPattern], modes: dict[str, str], links: dict[str, str]
) -> list[PathPattern]:
    """Return the patterns that match no path.

    A matcher names only one pattern for each path, so the patterns that it left out are tried again alone.
    """
    while patterns:
        matcher = PathMatcher(patterns)
        follow_links(matcher, links)
        matched = {matcher.find_rule(path, mode) for path, mode in modes.items()}
        remaining = [pattern for pattern in patterns if pattern.rule not in matched]
        if len(remaining) == len(patterns):
            break
        patterns = remaining
    return patterns
