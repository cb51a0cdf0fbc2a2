"""The candidate's artifacts, held to the exam's schemas before anything runs."""

from datetime import datetime
from functools import partial

from gatebot.errors import GateError
from gatebot.git import ABSENT, LINK, SUBMODULE, Entry, Repository
from gatebot.json_schema.deadline import as_deadline
from gatebot.json_schema.document import MAX_BYTES, TOO_LARGE, Flaw, Unreadable, parse, value_at
from gatebot.model.artifacts import ArtifactReport
from gatebot.model.base import Reason
from gatebot.plan.inspection import Inspection
from gatebot.protect.patterns import glob_matches
from gatebot.protect.policy import Policy
from gatebot.text import printable

NOT_FILES = {LINK: "is a link, not a file", SUBMODULE: "is a submodule, not a file"}


def check_artifacts(
    repository: Repository, base: str, found: Inspection, now: datetime
) -> tuple[ArtifactReport | None, list[Reason]]:
    """`found` has passed. What is new or changed is so against `base`."""
    policy = found.approved or found.policy
    if not (policy and policy.config.artifacts and found.tree):
        return None, []
    from gatebot.json_schema.rules import flaws_under
    from gatebot.json_schema.tally import Tally

    schemas, tally = policy.schemas(), Tally()
    artifacts = {
        entry: rules
        for entry in repository.entries(found.tree)
        if (rules := policy.artifact_rules(entry.path, entry.mode))
    }
    for rule in policy.config.artifacts:
        if not any(_is_named(rule.files, entry.path) for entry in artifacts):
            tally.miss(rule.files, rule.required)

    sizes = _sizes(repository, [entry for entry in artifacts if entry.mode not in NOT_FILES])
    readable = []
    for entry in artifacts:
        if entry.mode in NOT_FILES or sizes[entry] > MAX_BYTES:
            tally.add(entry.path, [Flaw("", NOT_FILES.get(entry.mode, TOO_LARGE))])
        else:
            readable.append(entry)
    changed = {change.path for change in repository.changes(base, found.tree)}
    for entry, data in zip(readable, repository.blobs([entry.oid for entry in readable]), strict=True):
        if not tally.overdue:
            moment = now if entry.path in changed else None
            tally.check(entry.path, data, partial(flaws_under, artifacts[entry], schemas, moment))
    return tally.report(), tally.reasons()


def earliest_deadline(repository: Repository, base: str, tree: str, policy: Policy | None) -> datetime | None:
    """Of the new and changed artifacts in a tree that has passed `check_artifacts`."""
    if not (policy and any(rule.valid_until for rule in policy.config.artifacts)):
        return None
    deadlines = []
    for change in repository.changes(base, tree):
        rules = [] if change.new_mode == ABSENT else policy.artifact_rules(change.path, change.new_mode)
        if pointers := [rule.valid_until for rule in rules if rule.valid_until]:
            try:
                value = parse(repository.read(tree, change.path, MAX_BYTES) or b"")
            except Unreadable as error:
                message = f"The artifact {printable(change.path, 200)} {error.flaw.message}."
                raise GateError("invalid-artifact", message) from error
            deadlines += [as_deadline(value_at(value, pointer)) for pointer in pointers]
    return min(filter(None, deadlines), default=None)


def _is_named(pattern: str, path: str) -> bool:
    """Patterns are widened to check more files. A file in another letter case is still not the one asked for."""
    return path == pattern or glob_matches(pattern, path) or glob_matches(f"{pattern}/**", path)


def _sizes(repository: Repository, entries: list[Entry]) -> dict[Entry, int]:
    oids = "".join(f"{entry.oid}\n" for entry in entries).encode()
    lines = repository.git("cat-file", "--batch-check=%(objectsize)", stdin=oids).stdout.splitlines()
    # Reading an object that is missing says so.
    return {entry: int(line) if line.isdigit() else 0 for entry, line in zip(entries, lines, strict=True)}
