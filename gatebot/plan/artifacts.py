"""Checks the candidate's artifacts against the exam's schemas, before anything runs."""

from datetime import datetime
from functools import partial
from typing import Any

from gatebot.errors import GateError
from gatebot.git import ABSENT, LINK, SUBMODULE, Repository, TreeEntry
from gatebot.json_schema.checker import ArtifactChecker
from gatebot.json_schema.document import (
    MAX_JSON_BYTES,
    TOO_LARGE,
    JsonProblem,
    UnreadableJsonError,
    find_value,
    parse_strict_json,
)
from gatebot.json_schema.rules import check_rules, parse_deadline
from gatebot.model.artifacts import ArtifactReport, ArtifactRule
from gatebot.model.base import Reason
from gatebot.plan.inspection import Inspection
from gatebot.protect.patterns import glob_matches
from gatebot.protect.policy import Policy
from gatebot.text import printable

NOT_A_FILE = {LINK: "is a link, not a file", SUBMODULE: "is a submodule, not a file"}


def check_artifacts(
    repository: Repository, base: str, inspection: Inspection, now: datetime
) -> tuple[ArtifactReport | None, list[Reason]]:
    """Check the artifacts of a merge whose inspection has passed, and return the report and any reasons to block.

    Only an artifact that differs from `base` can be expired.
    """
    policy = inspection.approved or inspection.policy
    if not (policy and policy.config.artifacts and inspection.tree):
        return None, []
    schemas = policy.compile_schemas()
    checker = ArtifactChecker()
    rules_by_entry = _find_artifacts(repository, inspection.tree, policy)
    for rule in policy.config.artifacts:
        if not any(_matches_exactly(rule.files, entry.path) for entry in rules_by_entry):
            checker.record_unmatched(rule.files, rule.required)

    unreadable = _find_unreadable(repository, list(rules_by_entry))
    readable = []
    for entry in rules_by_entry:
        if entry in unreadable:
            checker.record_file(entry.path, [JsonProblem("", unreadable[entry])])
        else:
            readable.append(entry)

    changed_paths = {change.path for change in repository.list_changes(base, inspection.tree)}
    blobs = repository.read_blobs([entry.oid for entry in readable])
    for entry, data in zip(readable, blobs, strict=True):
        if not checker.timed_out:
            valid_at = now if entry.path in changed_paths else None
            checker.check(entry.path, data, partial(check_rules, rules_by_entry[entry], schemas, valid_at))
    return checker.report(), checker.reasons()


def _find_artifacts(repository: Repository, tree: str, policy: Policy) -> dict[TreeEntry, list[ArtifactRule]]:
    """Return each artifact in a tree, with the rules that apply to it."""
    artifacts = {}
    for entry in repository.list_entries(tree):
        rules = policy.find_artifact_rules(entry.path, entry.mode)
        if rules:
            artifacts[entry] = rules
    return artifacts


def _matches_exactly(pattern: str, path: str) -> bool:
    """Return whether the pattern as written names the path.

    Patterns are widened to check more files, but a file in another letter case is not the one asked for.
    """
    return path == pattern or glob_matches(pattern, path) or glob_matches(f"{pattern}/**", path)


def _find_unreadable(repository: Repository, entries: list[TreeEntry]) -> dict[TreeEntry, str]:
    """Return the entries that are not files or are too large to read, each with its problem."""
    problems = {entry: NOT_A_FILE[entry.mode] for entry in entries if entry.mode in NOT_A_FILE}
    files = [entry for entry in entries if entry not in problems]
    sizes = repository.measure_blobs([entry.oid for entry in files])
    for entry, size in zip(files, sizes, strict=True):
        if size > MAX_JSON_BYTES:
            problems[entry] = TOO_LARGE
    return problems


def find_earliest_deadline(
    repository: Repository, base: str, tree: str, policy: Policy | None
) -> datetime | None:
    """Return when the first new or changed artifact expires, in a tree that has passed `check_artifacts`."""
    if not (policy and any(rule.valid_until for rule in policy.config.artifacts)):
        return None
    deadlines = []
    for change in repository.list_changes(base, tree):
        if change.new_mode == ABSENT:
            continue
        rules = policy.find_artifact_rules(change.path, change.new_mode)
        pointers = [rule.valid_until for rule in rules if rule.valid_until]
        if pointers:
            document = _read_artifact(repository, tree, change.path)
            deadlines += [parse_deadline(find_value(document, pointer)) for pointer in pointers]
    return min((deadline for deadline in deadlines if deadline), default=None)


def _read_artifact(repository: Repository, tree: str, path: str) -> Any:
    try:
        return parse_strict_json(repository.read(tree, path, MAX_JSON_BYTES) or b"")
    except UnreadableJsonError as error:
        message = f"The artifact {printable(path, 200)} {error.problem.message}."
        raise GateError("invalid-artifact", message) from error
