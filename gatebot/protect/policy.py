"""Loads what one tree says is protected, hidden or an artifact."""

import math
from collections.abc import Iterable, Mapping, Sequence
from functools import cached_property
from typing import TYPE_CHECKING

from gatebot.errors import GateError
from gatebot.files import MIB, check_size, decode
from gatebot.git import ABSENT, LINK, SUBMODULE, Change, Repository
from gatebot.model.artifacts import ArtifactRule
from gatebot.model.config import CONFIG_FILE, Config, Protect
from gatebot.model.parse import MAX_CONFIG_BYTES, parse_config
from gatebot.protect.links import follow_links
from gatebot.protect.matcher import PathMatcher
from gatebot.protect.patterns import (
    PathPattern,
    make_literal_pattern,
    narrow_pattern,
    parse_pattern,
    parse_pattern_list,
)
from gatebot.protect.runner_files import RunnerFiles
from gatebot.text import printable

# The schema libraries are slow to import, so only a policy that has artifacts loads them.
if TYPE_CHECKING:
    from gatebot.json_schema.bundle import SchemaBundle
    from gatebot.json_schema.schema import Schema

LEGACY_LIST = "benchmarks/EVAL_IMMUTABLE.txt"
ALWAYS_PROTECTED = (
    CONFIG_FILE,
    ".github/**",
    "CODEOWNERS",
    "docs/CODEOWNERS",
    ".gitmodules",
    "**/.gitattributes",
)
NOT_EDITABLE = "outside protect.editable"  # stands where a pattern would
MAX_PATTERN_TEXT = MIB // 4
MAX_LISTS = 100


class Policy:
    """A tree's configuration, and the paths that it protects, hides or checks as artifacts.

    `listed` are the patterns from the files of protect.lists, `links` the target of each link in the tree,
    and `bundles` the artifacts' schemas by path. `budget` caps the work of matching. Only `add_only` needs
    `paths`, which are those of the tree's files.
    """

    def __init__(
        self,
        config: Config,
        listed: Sequence[PathPattern],
        links: Mapping[str, str],
        bundles: Mapping[str, "SchemaBundle"],
        budget: float = math.inf,
        paths: Sequence[str] = (),
    ) -> None:
        self.config = config
        self._links = links
        self._bundles = bundles
        self._schemas: dict[str, Schema] = {}
        self._artifact_matchers = [
            (rule, PathMatcher(_parse_key("artifacts.files", [rule.files]), budget))
            for rule in config.artifacts
        ]
        self._hidden_patterns = _parse_key("protect.hidden", config.protect.hidden)

        patterns = [*_parse_key("protect.paths", config.protect.paths), *listed, *self._hidden_patterns]
        patterns += [parse_pattern(text, "gatebot") for text in ALWAYS_PROTECTED]
        patterns += map(make_literal_pattern, config.exam_files())
        for bundle in bundles.values():
            patterns += map(make_literal_pattern, bundle.files)
        self._editable = None
        if config.protect.editable is not None:
            self._editable = _build_exact_matcher(
                _parse_key("protect.editable", config.protect.editable), budget
            )
        add_only = _parse_key("protect.add_only", config.protect.add_only)
        self._addable = _build_exact_matcher(add_only, budget)
        self._add_only = PathMatcher(add_only, budget)
        follow_links(self._add_only, links)
        self._paths_by_folded = {path.casefold(): path for path in paths}
        self._runner_files = RunnerFiles(paths)

        # Such a link is protected, so what it leads to is too, even among the editable files.
        patterns += [
            make_literal_pattern(link)._replace(rule=f"the link {link}")
            for link in links
            if self._is_outside_editable(link) and not self._add_only.find_rule(link)
        ]
        self._protected = PathMatcher(patterns, budget)
        follow_links(self._protected, links)

    def find_rule(self, path: str, *modes: str) -> str | None:
        """Return the pattern that makes `path`, which has or had these modes, part of the exam."""
        rule = self._protected.find_rule(path, *modes) or self._add_only.find_rule(path, *modes)
        if not rule and self._is_outside_editable(path):
            return NOT_EDITABLE
        return rule

    def find_approval_rule(self, change: Change) -> str | None:
        """Return the pattern under which a change needs approval. A new file under `add_only` needs none."""
        is_new_file = change.old_mode == ABSENT and change.new_mode not in (LINK, SUBMODULE)
        rule = self.find_rule(change.path, change.old_mode, change.new_mode)
        if not (is_new_file and self._is_addable(change.path)):
            return rule
        effect = self._runner_files.describe_effect(change.path)
        return f"{rule} ({effect})" if effect else None

    def allows_adding(self, path: str) -> bool:
        """Return whether `add_only` lets a new plain file at `path` join the exam without approval."""
        return self._is_addable(path) and not self._runner_files.describe_effect(path)

    def _is_addable(self, path: str) -> bool:
        if not self._addable.find_rule(path) or self._protected.find_rule(path):
            return False
        # Where letter case does not count, a checkout would write it over its namesake.
        return self._paths_by_folded.get(path.casefold(), path) == path

    def _is_outside_editable(self, path: str) -> bool:
        return self._editable is not None and not self._editable.find_rule(path)

    def hides(self, path: str, *modes: str) -> bool:
        """Return whether `path` is left out of the arms' trees."""
        # A link that only leads towards something hidden stays: what is hidden is gone from its target.
        other_modes = [mode for mode in modes if mode != LINK]
        return self._hidden.find_rule(path, *other_modes) is not None

    def find_artifact_rules(self, path: str, *modes: str) -> list[ArtifactRule]:
        """Return the [[artifacts]] tables whose `files` cover `path`."""
        return [rule for rule, matcher in self._artifact_matchers if matcher.find_rule(path, *modes)]

    def compile_schemas(self) -> dict[str, "Schema"]:
        """Return the artifacts' schemas, by path. A broken one raises only here, so that it can be repaired."""
        if self._bundles and not self._schemas:
            from gatebot.json_schema.schema import Schema

            self._schemas = {path: Schema(bundle) for path, bundle in self._bundles.items()}
        return self._schemas

    @cached_property
    def _hidden(self) -> PathMatcher:
        matcher = PathMatcher([*self._hidden_patterns, *map(make_literal_pattern, self.config.case_files())])
        follow_links(matcher, self._links)
        return matcher


def load_policy(repository: Repository, tree: str, budget: float = math.inf) -> Policy | None:
    """Return the policy of a tree or commit, if it has one. `budget` caps the work of matching."""
    config = _load_config(repository, tree)
    if config is None:
        return None
    listed = _load_lists(repository, tree, config.protect)
    links = repository.list_links(tree)
    bundles: dict[str, SchemaBundle] = {}
    if config.artifacts:
        from gatebot.json_schema.bundle import load_bundles

        bundles = load_bundles(repository, tree, config.artifacts)
    entries = repository.list_entries(tree) if config.protect.add_only else []
    return Policy(config, listed, links, bundles, budget, [entry.path for entry in entries])


def _load_config(repository: Repository, tree: str) -> Config | None:
    """Return the tree's configuration, or the one that the legacy list alone stands for."""
    text = _read_policy_file(repository, tree, CONFIG_FILE)
    if text is not None:
        return parse_config(text)
    if _read_policy_file(repository, tree, LEGACY_LIST) is not None:
        return Config(protect=Protect(lists=[LEGACY_LIST], approvals=["trailer"]))
    return None


def _parse_key(key: str, texts: Sequence[str]) -> list[PathPattern]:
    return [parse_pattern(text, CONFIG_FILE, key) for text in texts]


def _build_exact_matcher(patterns: Iterable[PathPattern], budget: float) -> PathMatcher:
    return PathMatcher(map(narrow_pattern, patterns), budget, exact_case=True)


def _load_lists(repository: Repository, tree: str, protect: Protect) -> list[PathPattern]:
    """Return the patterns in the files of protect.lists."""
    if len(protect.lists) > MAX_LISTS:
        raise GateError("too-large", f"{CONFIG_FILE}: protect.lists names more than {MAX_LISTS} files.")
    texts = {}
    for file in protect.lists:
        text = _read_policy_file(repository, tree, file)
        if text is None:
            raise GateError(
                "invalid-config",
                f"{CONFIG_FILE}: protect.lists names {printable(file)}, which is not committed.",
                "Commit the file, or take it off the list.",
            )
        texts[file] = text
    written = [*protect.paths, *protect.hidden, *protect.add_only, *(protect.editable or [])]
    size = sum(map(len, [*written, *texts.values()]))
    check_size("The text of the policy's patterns", size, MAX_PATTERN_TEXT)
    return [pattern for file, text in texts.items() for pattern in parse_pattern_list(text, file)]


def _read_policy_file(repository: Repository, tree: str, path: str) -> str | None:
    """Return a file's text, or None if there is nothing at all at its path."""
    data = repository.read(tree, path, MAX_CONFIG_BYTES)
    if data is not None:
        return decode(data, printable(path))
    if repository.list_entries(tree, path):  # a policy that cannot be read must not count as none
        raise GateError(
            "invalid-config",
            f"{printable(path)} is neither a file nor a link to a file in the repository.",
            "Commit it as a plain file.",
        )
    return None
