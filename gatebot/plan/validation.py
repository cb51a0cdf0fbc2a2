"""Checks files as they are on disk, in the way that the plan checks a pull request's artifacts."""

from datetime import UTC, datetime
from functools import cache, partial
from pathlib import Path
from typing import Any

from gatebot.errors import ContentError, FileError, GateError
from gatebot.files import decode, read_bytes
from gatebot.git import LINK, Repository
from gatebot.json_schema.bundle import load_bundle_from_disk
from gatebot.json_schema.checker import ArtifactChecker, ContentCheck
from gatebot.json_schema.document import MAX_JSON_BYTES, TOO_LARGE, JsonProblem
from gatebot.json_schema.gatebot_documents import check_gatebot_document, is_envelope, is_gatebot_document
from gatebot.json_schema.rules import check_rules
from gatebot.json_schema.schema import Schema
from gatebot.model.config import CONFIG_FILE
from gatebot.model.parse import parse_config
from gatebot.plan.artifacts import NOT_A_FILE
from gatebot.protect.patterns import PatternError
from gatebot.protect.policy import Policy, load_policy
from gatebot.text import printable


class FileValidator:
    """Checks files against `schema`, or without one against whatever applies to each."""

    def __init__(self, schema: Path | None) -> None:
        self.checker = ArtifactChecker()
        self.saw_envelope = False  # a signed file, whose signature is not verified here
        self._schema = Schema(load_bundle_from_disk(schema)) if schema else None
        self._load_head_policy = cache(_load_head_policy)

    def check(self, file: Path) -> None:
        """Check one file, and record the result in `checker`."""
        name = str(file)
        try:
            data = read_bytes(file, MAX_JSON_BYTES)
        except GateError as error:
            if error.code != "too-large":
                raise
            self.checker.record_file(name, [JsonProblem("", TOO_LARGE)])
            return
        if self._schema:
            self.checker.check(name, data, self._schema.find_problems)
        elif file.name == CONFIG_FILE:
            self.checker.record_file(name, _check_config(data))
        else:
            self._check_without_schema(file, data)

    def _check_without_schema(self, file: Path, data: bytes) -> None:
        """Apply the [[artifacts]] rules of HEAD. As in the gate, they come before what a file says of itself."""
        name = str(file)
        check: ContentCheck = partial(self._check_own_document, name)
        head = self._load_head_policy(file.parent.resolve())
        if head:
            policy, folder = head
            rules = policy.find_artifact_rules((folder / file.name).as_posix())
            if rules and file.is_symlink():
                self.checker.record_file(name, [JsonProblem("", NOT_A_FILE[LINK])])
                return
            if rules:
                check = partial(check_rules, rules, policy.compile_schemas(), datetime.now(UTC))
        self.checker.check(name, data, check)

    def _check_own_document(self, name: str, document: Any) -> list[JsonProblem]:
        if not is_gatebot_document(document):
            raise GateError(
                "no-schema",
                f"{printable(name)} is no document of gatebot's, and no [[artifacts]] rule in HEAD matches it.",
                "Name its schema with --schema.",
            )
        if is_envelope(document):
            self.saw_envelope = True
        return check_gatebot_document(document)


def _load_head_policy(folder: Path) -> tuple[Policy, Path] | None:
    """Return the policy in HEAD of the repository that contains `folder`, and the folder's path in it."""
    try:
        repository = Repository.open(folder)
        head = repository.resolve("HEAD")
    except GateError as error:
        if error.code in ("not-a-repository", "unknown-ref"):
            return None
        raise
    policy = load_policy(repository, head)
    if not policy:
        return None
    return policy, folder.relative_to(repository.root.resolve())


def _check_config(data: bytes) -> list[JsonProblem]:
    """Return what keeps a gatebot.toml from loading, worded to follow the file's name."""
    try:
        config = parse_config(decode(data, CONFIG_FILE))
        Policy(config, listed=[], links={}, bundles={})  # this parses the patterns
    except PatternError as error:
        return [JsonProblem.from_sentence(f"does not load: {error.place}", error.detail)]
    except ContentError as error:
        return [JsonProblem.from_sentence("does not load", error.detail)]
    except FileError as error:
        if error.line:
            return [JsonProblem("", f"does not load: line {error.line}, {error.problem}")]
        return [JsonProblem("", error.problem)]
    return []
