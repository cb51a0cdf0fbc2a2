"""A task made of the change between two commits."""

from collections.abc import Iterable, Sequence
from datetime import datetime
from pathlib import Path
from typing import Any

from gatebot.curation.leaks import SHORTEST_ANSWER
from gatebot.curation.mining.paths import is_code, is_test
from gatebot.curation.mining.sparse import MAX_FILES, needed, texts_of
from gatebot.curation.tokens import as_word, is_telling, mentions
from gatebot.exam.tasks import FIXTURES, HIDDEN, SOLUTION, TASK_FILE
from gatebot.git import ABSENT, LINK, SUBMODULE, Entry, Repository
from gatebot.git.export import expanded, write_files
from gatebot.model.curation import Task
from gatebot.snapshot.atomic_folder import create_folder_atomically
from gatebot.text import storable

MAX_CHANGED_FILES = 40


class Unfit(Exception):
    """Why a change makes no task. The message is a key of the report."""


class Draft:
    def __init__(
        self, repository: Repository, before: str, after: str, named: Sequence[str] = (), cwd: str = ""
    ) -> None:
        """For a logged command, `named` holds each of its words as a path, and `cwd` is where it ran."""
        self._repository, self._commits = repository, {"before": before, "after": after}
        changes = [
            change
            for change in repository.changes(before, after)
            if {change.old_mode, change.new_mode}.isdisjoint({LINK, SUBMODULE})
            and (is_code(change.path) or is_test(change.path))
        ]
        if len(changes) > MAX_CHANGED_FILES:
            raise Unfit("too_large")
        new = [Entry(c.path, c.new_mode, c.new_oid) for c in changes if c.new_mode != ABSENT]
        solution, hidden = ([entry for entry in new if kind(entry.path)] for kind in (is_code, is_test))
        if not solution:
            raise Unfit("no_solution")
        tree = {e.path: e for e in repository.entries(before) if e.mode not in (LINK, SUBMODULE)}
        changed = [change.path for change in changes]
        tests = (_tests_at(tree, named) or _tests_at(tree, [cwd])) if cwd else []
        # Hidden too, or editing the test would pass the check.
        unchanged = [path for path in tests if path not in changed]
        if len(unchanged) > MAX_FILES:
            raise Unfit("too_large")
        later = texts_of(repository, new)
        self.fixture = needed(repository, tree, [*changed, *unchanged, *named], later)
        self.tests = {entry.path: later[entry.path] for entry in hidden}
        self.edited = [entry.path for entry in solution if entry.path in tree]
        self._parts = {
            FIXTURES[0]: [tree[path] for path in self.fixture],
            HIDDEN: [*hidden, *(tree[path] for path in unchanged)],
            SOLUTION: solution,
        }

    def answers(self, added: Iterable[str]) -> list[str]:
        """Those that were news to the edited files. A short one that another file holds is there by chance."""
        return [
            token
            for token in added
            if not any(
                mentions(f"{path}\n{text}", token)
                for path, text in self.fixture.items()
                if path in self.edited or len(token) < SHORTEST_ANSWER or not is_telling(token)
            )
        ]

    def write(
        self, folder: Path, prompt: str, check: str, evidence: dict[str, Any], source: str, time: datetime
    ) -> None:
        task = {
            "prompt": storable(prompt),
            "check_cmd": check,
            "needs_review": True,
            "commits": self._commits,
            "evidence": evidence,
            "provenance": {"source": source, "created_at": time},
        }
        if storable(check) != check or "\0" in check:  # JSON or a shell cannot carry it
            raise Unfit("unreadable")
        with create_folder_atomically(folder) as draft:
            for name, entries in self._parts.items():
                if entries:
                    (draft / name).mkdir()
                    write_files(list(expanded(self._repository, entries)), draft / name)
            (draft / TASK_FILE).write_bytes(Task.model_validate(task).to_json().encode())


def _tests_at(paths: Iterable[str], places: Sequence[str]) -> list[str]:
    folders = tuple("" if place == "." else f"{place}/" for place in places)
    return [path for path in paths if f"{path}/".startswith(folders) and is_test(path)]


def redacted(text: str, secrets: Iterable[str]) -> str:
    """A flag without its dashes too."""
    spellings = {spelling for secret in secrets for spelling in (secret, secret.removeprefix("--"))}
    for secret in sorted(filter(str.strip, spellings), key=lambda secret: (-len(secret), secret)):
        text = as_word(secret, prose=True).sub("…", text)
    return text
