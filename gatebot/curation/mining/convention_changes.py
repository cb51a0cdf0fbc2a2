"""Finds the commits that changed a convention or fixed a bug, and a test with it."""

import itertools
import re
from collections.abc import Iterator
from dataclasses import dataclass, field

from gatebot.curation.mining.file_kinds import is_code, is_test
from gatebot.curation.tokens import ASSERTION, find_tokens, is_distinctive, mentions
from gatebot.git import LINK, SUBMODULE, Repository
from gatebot.git.log import stream_patches, walk_message_lines

CONVENTION = re.compile(r"(?<![a-z])(convention|renam|default|contract|format)", re.IGNORECASE)
FIX = re.compile(r"\b(bug|(bug)?fix(e[sd])?)\b", re.IGNORECASE)
TEST_TABLE = re.compile(r"\.(parametrize|each)\(")  # its rows hold what the test asserts
COMMENT = re.compile(r'\s*(#\s|//|/?\*\s|""")')
LAYOUT = re.compile(r"""[\s"',()]""")
MAX_CHANGED_LINES = 2000  # a larger change is no single convention
CONTEXT_LINES = 10  # above a change, in which the assertion that it belongs to may start
BATCH_SIZE = 500  # commits for one git process, whose caches would otherwise grow with the history


@dataclass
class DiffSide:
    """What is in the lines that a commit added, or in those that it removed."""

    code_tokens: set[str] = field(default_factory=set)
    assertions: list[str] = field(default_factory=list)
    open_brackets: int = 0  # an assertion goes on until its brackets close

    def add_changed_line(self, path: str, line: str) -> None:
        """Note the tokens of a line of code, or a line of an assertion."""
        if is_code(path):
            self.code_tokens.update(find_tokens(line))
        elif is_test(path) and self._follow_assertion(line):
            self.assertions.append(line)

    def add_context_line(self, path: str, line: str) -> None:
        """Note an unchanged line, which may start or end an assertion."""
        if is_test(path):
            self._follow_assertion(line)

    def find_asserted(self, tokens: set[str]) -> set[str]:
        """Return those of `tokens` that the assertions use."""
        whole: set[str] = set()
        for line in self.assertions:
            whole.update(find_tokens(line))
        # A prefix or a port is asserted as a part of a longer text.
        text = "\n".join(self.assertions)
        partial = {token for token in tokens - whole if is_distinctive(token) and mentions(text, token)}
        return (tokens & whole) | partial

    def _follow_assertion(self, line: str) -> bool:
        """Return whether a test's next line belongs to an assertion, and count its brackets if it does."""
        if not (self.open_brackets or ASSERTION.search(line) or TEST_TABLE.search(line)):
            return False
        opened = sum(line.count(bracket) for bracket in "([{")
        closed = sum(line.count(bracket) for bracket in ")]}")
        self.open_brackets = max(0, self.open_brackets + opened - closed)
        return True


@dataclass
class CommitDiff:
    """The tokens and assertions that a commit changed."""

    commit: str
    changed_lines: int = 0
    new: DiffSide = field(default_factory=DiffSide)
    old: DiffSide = field(default_factory=DiffSide)

    def start_hunk(self) -> None:
        """Forget any open assertion, since lines were skipped."""
        self.new.open_brackets = 0
        self.old.open_brackets = 0

    def add_line(self, path: str, line: str) -> None:
        """Note a line of a hunk, which starts with "+", "-" or a space."""
        mark = line[:1]
        text = line[1:]
        if mark in ("+", "-"):
            self.changed_lines += 1
        if self.changed_lines > MAX_CHANGED_LINES or COMMENT.match(text):
            return
        if mark == "+":
            self.new.add_changed_line(path, text)
        elif mark == "-":
            self.old.add_changed_line(path, text)
        elif mark == " ":
            self.new.add_context_line(path, text)
            self.old.add_context_line(path, text)

    def asserts_something_new(self) -> bool:
        """Return whether the tests gained an assertion that was not merely moved, wrapped or quoted otherwise."""
        old = LAYOUT.sub("", "".join(self.old.assertions))
        return any(LAYOUT.sub("", line) not in old for line in self.new.assertions)

    def find_evidence(self) -> tuple[list[str], list[str]]:
        """Return the tokens that the code gained and those that it lost, of those that changed in a test too."""
        changed_in_code = self.new.code_tokens ^ self.old.code_tokens
        changed_in_both = self.new.find_asserted(changed_in_code) ^ self.old.find_asserted(changed_in_code)
        added = sorted(changed_in_both & self.new.code_tokens)
        removed = sorted(changed_in_both & self.old.code_tokens)
        # A 0 or a true counts only where one value took the place of another.
        if (added and removed) or any(is_distinctive(token) for token in changed_in_both):
            return added, removed
        return [], []


def read_diffs_on_topic(repository: Repository, head: str) -> Iterator[CommitDiff]:
    """Yield the diff of each commit with one parent whose message is on topic, newest first."""
    commits = _find_commits_on_topic(repository, head)
    while batch := list(itertools.islice(commits, BATCH_SIZE)):
        yield from _parse_patches(stream_patches(repository, batch, CONTEXT_LINES), set(batch))


def _find_commits_on_topic(repository: Repository, head: str) -> Iterator[str]:
    last_found = None
    for commit, line in walk_message_lines(repository, head):
        if commit != last_found and (CONVENTION.search(line) or FIX.search(line)):
            yield commit
            last_found = commit


def _parse_patches(lines: Iterator[str], commits: set[str]) -> Iterator[CommitDiff]:
    diff = None
    path = ""
    in_hunk = False
    is_link_or_submodule = False
    for line in lines:
        if line in commits:
            if diff:
                yield diff
            diff = CommitDiff(line)
        elif line.startswith("diff --git "):
            in_hunk = False
            is_link_or_submodule = False
        elif diff and line.startswith("@@"):
            in_hunk = True
            diff.start_hunk()
        elif not in_hunk:
            path = _parse_header_path(line) or path
            if line.endswith((f" {LINK}", f" {SUBMODULE}")):
                is_link_or_submodule = True
        elif diff and not is_link_or_submodule:
            diff.add_line(path, line)
    if diff:
        yield diff


def _parse_header_path(line: str) -> str | None:
    """Return the path in a line such as `--- a/client.py` or `+++ "b/odd name"`."""
    if not line.startswith(("--- ", "+++ ")):
        return None
    name = line[len("--- ") :].rstrip("\t").strip('"')
    return None if name == "/dev/null" else name[len("a/") :]
