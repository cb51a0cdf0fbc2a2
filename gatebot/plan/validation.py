"""The plan's check of artifacts by hand, on files as they are on disk."""

from datetime import UTC, datetime
from functools import cache, partial
from pathlib import Path
from typing import Any

from gatebot.errors import GateError
from gatebot.files import decode, read_bytes
from gatebot.git import LINK, Repository
from gatebot.json_schema.document import MAX_BYTES, TOO_LARGE, Flaw
from gatebot.json_schema.own import is_envelope, is_own, own_flaws
from gatebot.json_schema.rules import flaws_under
from gatebot.json_schema.schema import Schema
from gatebot.json_schema.sources import on_disk
from gatebot.json_schema.tally import Tally
from gatebot.model.config import CONFIG_FILE
from gatebot.model.parse import parse_config
from gatebot.plan.artifacts import NOT_FILES
from gatebot.protect.policy import Policy, load_policy
from gatebot.text import printable


class Validation:
    def __init__(self, schema: Path | None) -> None:
        self.tally = Tally()
        self.envelopes = False  # whether any file was signed, which proves nothing here
        self._schema = Schema(on_disk(schema)) if schema else None
        self._head_policy = cache(_head_policy)

    def check(self, file: Path) -> None:
        name = str(file)
        try:
            data = read_bytes(file, MAX_BYTES)
        except GateError as error:
            if error.code != "too-large":
                raise
            return self.tally.add(name, [Flaw("", TOO_LARGE)])
        if self._schema:
            return self.tally.check(name, data, self._schema.flaws)
        if file.name == CONFIG_FILE:
            return self.tally.add(name, _config_flaws(data))
        # A rule comes before what a file says of itself, as in the gate.
        folder = file.parent.resolve()
        if found := self._head_policy(folder):
            policy, prefix = found
            if rules := policy.artifact_rules((prefix / file.name).as_posix()):
                if file.is_symlink():
                    return self.tally.add(name, [Flaw("", NOT_FILES[LINK])])
                check = partial(flaws_under, rules, policy.schemas(), datetime.now(UTC))
                return self.tally.check(name, data, check)
        return self.tally.check(name, data, partial(self._own_flaws, name))

    def _own_flaws(self, name: str, value: Any) -> list[Flaw]:
        if not is_own(value):
            raise GateError(
                "no-schema",
                f"{printable(name)} is no document of gatebot's, and no [[artifacts]] rule in HEAD matches it.",
                "Name its schema with --schema.",
            )
        self.envelopes |= is_envelope(value)
        return own_flaws(value)


def _head_policy(folder: Path) -> tuple[Policy, Path] | None:
    """The policy of the repository that holds `folder`, and the folder's path in it."""
    try:
        repository = Repository.open(folder)
        head = repository.resolve("HEAD")
    except GateError as error:
        if error.code in ("not-a-repository", "unknown-ref"):
            return None
        raise
    policy = load_policy(repository, head)
    return (policy, folder.relative_to(repository.root.resolve())) if policy else None


def _config_flaws(data: bytes) -> list[Flaw]:
    try:
        Policy(parse_config(decode(data, CONFIG_FILE)), [], {}, {})  # which reads the patterns
    except GateError as error:
        cause = error.message.removeprefix(CONFIG_FILE).lstrip(":, ").rstrip(".")
        return [Flaw("", cause if cause.startswith("is ") else f"does not load: {cause}")]
    return []
