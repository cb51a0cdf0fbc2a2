"""Matches a path against many patterns at once.

The patterns' segments form a tree. A path is walked one name at a time, and after each name a list of nodes
says how far every pattern that still fits has come.
"""

import math
from collections.abc import Iterable, Iterator, Sequence

from gatebot.errors import GateError
from gatebot.git import LINK, SUBMODULE
from gatebot.protect.globs import Glob, Segment, encode_path
from gatebot.protect.patterns import PathPattern

NODE_COST = 500  # the work of visiting a node, where comparing two bytes is 1


class _Node:
    """The place that patterns reach after the same first segments."""

    __slots__ = ("double_star", "ending_rule", "globs", "is_double_star", "linked", "names", "passing_rule")

    def __init__(self, is_double_star: bool = False) -> None:
        self.is_double_star = is_double_star
        self.ending_rule: str | None = None  # the pattern that ends here, and covers all beneath
        self.passing_rule: str | None = None  # a pattern that passes here before its first `**`
        self.linked: list[_Node] = []  # the nodes whose patterns a link brings here
        # The children, by the kind of their segment.
        self.double_star: _Node | None = None
        self.names: dict[str, _Node] = {}
        # By the lengths of their plain ends, then by those ends.
        self.globs: dict[tuple[int, int], dict[tuple[bytes, bytes], dict[Glob, _Node]]] = {}

    def add_child(self, segment: Segment) -> "_Node":
        """Return the child for a segment, which is made if there is none yet."""
        if segment is None:
            self.double_star = self.double_star or _Node(is_double_star=True)
            return self.double_star
        if isinstance(segment, str):
            return self.names.setdefault(segment, _Node())
        same_lengths = self.globs.setdefault((len(segment.prefix), len(segment.suffix)), {})
        same_ends = same_lengths.setdefault((segment.prefix, segment.suffix), {})
        return same_ends.setdefault(segment, _Node())


class PathMatcher:
    """Finds the pattern that covers a path, in time that grows in step with the path's length.

    `budget` caps the work, for patterns that nobody has reviewed. Letter case counts only with `exact_case`.
    """

    def __init__(
        self, patterns: Iterable[PathPattern], budget: float = math.inf, *, exact_case: bool = False
    ) -> None:
        self._exact_case = exact_case
        self._root = _Node()
        self._budget = budget
        self._nodes_by_folder: dict[str, list[_Node]] = {}
        for pattern in patterns:
            for segments in pattern.readings:
                self._add_reading(segments, pattern.rule)

    def find_rule(self, path: str, *modes: str) -> str | None:
        """Return the pattern that covers `path`. A link or submodule is covered at a pattern's folders too."""
        nodes = self._walk(path)
        if nodes and nodes[0].ending_rule:
            return nodes[0].ending_rule
        if LINK in modes or SUBMODULE in modes:
            for node in nodes:
                if node.passing_rule:
                    return node.passing_rule
        return None

    def reaches(self, path: str) -> bool:
        """Return whether any pattern means more at or beneath `path` than it does everywhere."""
        return any(node is not self._root.double_star for node in self._walk(path))

    def cover_target(self, link: str, target: str) -> bool:
        """Cover at `target` whatever is covered at `link`. Return whether that covers more than before."""
        at_target = self._walk(target)
        if at_target and at_target[0].ending_rule:
            return False
        self._spend(NODE_COST * len(at_target))
        known = set(at_target)
        new = [node for node in self._walk(link) if node not in known]
        if new:
            self._add_path(target).linked += new
        return bool(new)

    def cover_link_at(self, path: str, rule: str) -> bool:
        """Cover a link or submodule at `path`. Return whether that covers more than before."""
        if self.find_rule(path, LINK):
            return False
        self._add_path(path).passing_rule = rule
        return True

    def _add_reading(self, segments: Sequence[Segment], rule: str) -> None:
        node = self._root
        before_double_star = True
        for segment in segments:
            node = node.add_child(self._fold(segment) if isinstance(segment, str) else segment)
            if segment is None:
                before_double_star = False
            if before_double_star:
                node.passing_rule = node.passing_rule or rule
        node.ending_rule = node.ending_rule or rule

    def _add_path(self, path: str) -> _Node:
        """Return the node for a plain path, for the caller to change."""
        self._nodes_by_folder.clear()
        node = self._root
        for name in _split_path(path):
            node = node.add_child(self._fold(name))
        return node

    def _fold(self, name: str) -> str:
        return name if self._exact_case else name.casefold()

    def _walk(self, path: str) -> list[_Node]:
        """Return the nodes that `path` reaches. If a pattern has ended, that is its node alone."""
        folder, _, last_name = path.rpartition("/")
        nodes = self._nodes_by_folder.get(folder)
        if nodes is None:
            nodes = self._expand([self._root])
            for name in _split_path(folder):
                nodes = self._advance(nodes, name)
            self._nodes_by_folder[folder] = nodes
        return self._advance(nodes, last_name) if last_name else nodes

    def _advance(self, nodes: list[_Node], name: str) -> list[_Node]:
        """Return the nodes that one more name leads to."""
        self._spend(NODE_COST * len(nodes))
        if not nodes or nodes[0].ending_rule:
            return nodes
        folded = self._fold(name)
        reached = []
        for node in nodes:
            if folded in node.names:
                reached.append(node.names[folded])
            if node.globs:
                reached += self._match_globs(node, encode_path(folded))
                # Folding can change the bytes that `?` and classes see.
                if not (name.isascii() or self._exact_case):
                    reached += self._match_globs(node, encode_path(name).lower())
            if node.is_double_star:
                reached.append(node)
        return self._expand(reached)

    def _match_globs(self, node: _Node, name: bytes) -> Iterator[_Node]:
        """Yield each child of `node` whose glob matches `name`."""
        self._spend(NODE_COST * len(node.globs))
        for (prefix_length, suffix_length), by_ends in node.globs.items():
            ends = (name[:prefix_length], name[len(name) - suffix_length :])
            for glob, child in by_ends.get(ends, {}).items():
                self._spend(NODE_COST + len(name) * len(glob.source))
                if glob.expression.fullmatch(name):
                    yield child

    def _expand(self, nodes: list[_Node]) -> list[_Node]:
        """Return `nodes` and all that they lead to without taking a name, or the first node that ends a pattern."""
        unique: dict[_Node, None] = {}
        for node in nodes:  # the list grows meanwhile
            if node.ending_rule:
                self._spend(NODE_COST * len(nodes))
                return [node]
            if node in unique:
                continue
            unique[node] = None
            if node.double_star:
                nodes.append(node.double_star)
            nodes += node.linked
        self._spend(NODE_COST * len(nodes))
        return list(unique)

    def _spend(self, work: int) -> None:
        self._budget -= work
        if self._budget < 0:
            raise GateError(
                "too-large",
                "Matching these patterns and links takes more work than the limit allows.",
                "Use fewer wildcards, or change the policy in a pull request of its own.",
            )


def _split_path(path: str) -> list[str]:
    return path.split("/") if path else []
