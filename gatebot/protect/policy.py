"""What one tree says is protected."""

import math
from collections.abc import Iterator, Mapping, Sequence
from functools import cached_property
from typing import TYPE_CHECKING

from gatebot.errors import GateError
from gatebot.files import MIB, check_size, decode
from gatebot.git import LINK, Repository
from gatebot.model.artifacts import ArtifactRule
from gatebot.model.config import CONFIG_FILE, Config, Protect
from gatebot.model.parse import MAX_CONFIG_BYTES, parse_config
from gatebot.protect.links import follow_links
from gatebot.protect.matcher import Matcher
from gatebot.protect.patterns import Pattern, literal, parse, parse_list
from gatebot.text import printable

if TYPE_CHECKING:
    from gatebot.json_schema.references import Bundle
    from gatebot.json_schema.schema import Schema

LEGACY_LIST = "benchmarks/EVAL_IMMUTABLE.txt"
ALWAYS = (CONFIG_FILE, ".github/**", "CODEOWNERS", "docs/CODEOWNERS", ".gitmodules", "**/.gitattributes")
MAX_PATTERN_TEXT = MIB // 4
MAX_LISTS = 100


class Policy:
    def __init__(
        self,
        config: Config,
        listed: Sequence[Pattern],
        links: Mapping[str, str],
        bundles: Mapping[str, "Bundle"],
        budget: float = math.inf,
    ) -> None:
        self.config = config
        self._links = links
        self._bundles = bundles
        self._schemas: dict[str, Schema] = {}
        self._artifacts = [
            (rule, Matcher([parse(rule.files, f"{CONFIG_FILE}, artifacts.files")], budget))
            for rule in config.artifacts
        ]
        self._hidden_patterns = [*_from_key("hidden", config.protect.hidden)]
        self._protected = Matcher(
            [
                *_from_key("paths", config.protect.paths),
                *listed,
                *self._hidden_patterns,
                *(parse(rule, "gatebot") for rule in ALWAYS),
                *map(literal, config.exam_files()),
                *(literal(file) for bundle in bundles.values() for file in bundle.files),
            ],
            budget,
        )
        follow_links(self._protected, links)

    def rule(self, path: str, *modes: str) -> str | None:
        """The pattern that protects `path`, which has or had these modes."""
        return self._protected.rule(path, *modes)

    def hides(self, path: str, *modes: str) -> bool:
        """Whether `path` is left out of the arms' trees."""
        # A link that only leads towards something hidden stays: what is hidden is gone from its target.
        return self._hidden.rule(path, *(mode for mode in modes if mode != LINK)) is not None

    def artifact_rules(self, path: str, *modes: str) -> list[ArtifactRule]:
        return [rule for rule, matcher in self._artifacts if matcher.rule(path, *modes)]

    def schemas(self) -> dict[str, "Schema"]:
        """The artifacts' schemas, by path. A broken one is an error only here, so that it can be repaired."""
        if self._bundles and not self._schemas:
            from gatebot.json_schema.schema import Schema

            self._schemas = {path: Schema(bundle) for path, bundle in self._bundles.items()}
        return self._schemas

    @cached_property
    def _hidden(self) -> Matcher:
        matcher = Matcher([*self._hidden_patterns, *map(literal, self.config.case_files())])
        follow_links(matcher, self._links)
        return matcher


def load_policy(repository: Repository, tree: str, budget: float = math.inf) -> Policy | None:
    """The policy of a tree or commit, if it has one. `budget` caps the work of matching."""
    if (text := _read(repository, tree, CONFIG_FILE)) is not None:
        config = parse_config(text)
    elif _read(repository, tree, LEGACY_LIST) is not None:
        config = Config(protect=Protect(lists=[LEGACY_LIST], approvals=["trailer"]))
    else:
        return None
    listed = _listed(repository, tree, config.protect)
    return Policy(config, listed, repository.links(tree), _bundles(repository, tree, config), budget)


def _bundles(repository: Repository, tree: str, config: Config) -> dict[str, "Bundle"]:
    if not config.artifacts:
        return {}
    from gatebot.json_schema.sources import in_tree

    return in_tree(repository, tree, config.artifacts)


def _from_key(key: str, texts: Sequence[str]) -> Iterator[Pattern]:
    return (parse(text, f"{CONFIG_FILE}, protect.{key}") for text in texts)


def _listed(repository: Repository, tree: str, protect: Protect) -> list[Pattern]:
    if len(protect.lists) > MAX_LISTS:
        raise GateError("too-large", f"{CONFIG_FILE}: protect.lists names more than {MAX_LISTS} files.")
    texts = {}
    for file in protect.lists:
        if (text := _read(repository, tree, file)) is None:
            raise GateError(
                "invalid-config",
                f"{CONFIG_FILE}: protect.lists names {printable(file)}, which is not committed.",
                "Commit the file, or take it off the list.",
            )
        texts[file] = text
    size = sum(map(len, [*protect.paths, *protect.hidden, *texts.values()]))
    check_size("The text of the policy's patterns", size, MAX_PATTERN_TEXT)
    return [pattern for file, text in texts.items() for pattern in parse_list(text, file)]


def _read(repository: Repository, tree: str, path: str) -> str | None:
    data = repository.read(tree, path, MAX_CONFIG_BYTES)
    if data is not None:
        return decode(data, printable(path))
    if repository.entries(tree, path):  # a policy that cannot be read must not count as none
        raise GateError(
            "invalid-config",
            f"{printable(path)} is neither a file nor a link to a file in the repository.",
            "Commit it as a plain file.",
        )
    return None
