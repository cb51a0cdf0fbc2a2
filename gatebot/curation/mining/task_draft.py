"""Makes a task of the change between two commits."""

from collections.abc import Iterable, Sequence
from datetime import datetime
from pathlib import Path
from typing import Any, Literal

from gatebot.curation.leaks import SHORTEST_ANSWER
from gatebot.curation.mining.dependencies import MAX_FILES, list_files, read_texts, read_with_dependencies
from gatebot.curation.mining.file_kinds import is_code, is_test, list_tests_beside_helpers
from gatebot.curation.mining.installation import make_installed_files
from gatebot.curation.tokens import compile_word_pattern, is_distinctive, mentions
from gatebot.git import ABSENT, LINK, SUBMODULE, Change, Repository, TreeEntry
from gatebot.git.export import expand_submodules, write_files
from gatebot.model.case import FIXTURES, HIDDEN, SOLUTION, TASK_FILE
from gatebot.model.curation import Task
from gatebot.snapshot.atomic_folder import create_folder_atomically
from gatebot.text import storable

MAX_CHANGED_FILES = 40
NOT_FILES = {LINK, SUBMODULE}

SkipCause = Literal[
    "already_mined",
    "no_commit",
    "no_evidence",
    "no_solution",
    "outside_repository",
    "too_large",
    "too_old",
    "unreadable",
]


class NoTask(Exception):
    """A change makes no task. `cause` is the key under which `cases mine` counts it."""

    def __init__(self, cause: SkipCause) -> None:
        super().__init__(cause)
        self.cause = cause


class TaskDraft:
    """The files of a task. The fixture is from before the change, and the solution and tests from after it."""

    def __init__(
        self, repository: Repository, before: str, after: str, named: Sequence[str] = (), cwd: str = ""
    ) -> None:
        """Choose the files, or raise NoTask.

        For a logged command, `named` has each of its words as a path, and `cwd` is where it ran.
        """
        self._repository = repository
        self._commits = {"before": before, "after": after}

        changes = [change for change in repository.list_changes(before, after) if _is_code_or_test(change)]
        if len(changes) > MAX_CHANGED_FILES:
            raise NoTask("too_large")
        new_entries = [
            TreeEntry(change.path, change.new_mode, change.new_oid)
            for change in changes
            if change.new_mode != ABSENT
        ]
        solution = [entry for entry in new_entries if is_code(entry.path)]
        new_tests = [entry for entry in new_entries if is_test(entry.path)]
        if not solution:
            raise NoTask("no_solution")

        tree = list_files(repository, before)
        changed = [change.path for change in changes]
        if cwd:
            tests_run = _list_tests_at(tree, named) or _list_tests_at(tree, [cwd])
        else:
            tests_run = list_tests_beside_helpers([entry.path for entry in new_tests], tree)
        # Every test that is run is hidden too, or editing it would pass the check.
        unchanged_tests = [path for path in tests_run if path not in changed]
        if len(unchanged_tests) > MAX_FILES:
            raise NoTask("too_large")

        new_texts = read_texts(repository, new_entries)
        wanted = [*changed, *unchanged_tests, *named]
        self.fixture = read_with_dependencies(repository, tree, wanted, new_texts)
        self.tests = {entry.path: new_texts[entry.path] for entry in new_tests}
        self.tests |= {path: self.fixture[path] for path in unchanged_tests}
        self._installed = make_installed_files(self.fixture | new_texts, {*tree, *changed})
        self.edited_paths = [entry.path for entry in solution if entry.path in tree]
        self._folders = {
            FIXTURES[0]: [tree[path] for path in self.fixture],
            HIDDEN: new_tests + [tree[path] for path in unchanged_tests],
            SOLUTION: solution,
        }

    def select_answers(self, added: Iterable[str]) -> list[str]:
        """Return those of the `added` tokens that the task must keep secret."""
        return [token for token in added if self._is_answer(token)]

    def _is_answer(self, token: str) -> bool:
        """Return whether `token` is new to the edited files. A short or common one must be new to all files."""
        may_occur_by_chance = len(token) < SHORTEST_ANSWER or not is_distinctive(token)
        paths = self.fixture if may_occur_by_chance else self.edited_paths
        return not any(mentions(f"{path}\n{self.fixture[path]}", token) for path in paths)

    def write(
        self, folder: Path, prompt: str, check: str, evidence: dict[str, Any], source: str, time: datetime
    ) -> None:
        """Write the task to the new `folder`, marked as needing review."""
        if storable(check) != check or "\0" in check:  # JSON or a shell cannot carry it
            raise NoTask("unreadable")
        task = {
            "prompt": storable(prompt),
            "check_cmd": check,
            "needs_review": True,
            "commits": self._commits,
            "evidence": evidence,
            "provenance": {"source": source, "created_at": time},
        }
        with create_folder_atomically(folder) as draft:
            for name, entries in self._folders.items():
                if entries:
                    (draft / name).mkdir()
                    write_files(list(expand_submodules(self._repository, entries)), draft / name)
            for path, text in self._installed.items():
                target = draft / FIXTURES[0] / path
                target.parent.mkdir(parents=True, exist_ok=True)
                target.write_bytes(storable(text).encode())
            (draft / TASK_FILE).write_bytes(Task.model_validate(task).to_json().encode())


def redact_secrets(text: str, secrets: Iterable[str]) -> str:
    """Replace each secret in `text` with an ellipsis. A flag is replaced without its dashes too."""
    spellings = set()
    for secret in secrets:
        spellings |= {secret, secret.removeprefix("--")}
    for spelling in sorted(spellings, key=lambda spelling: (-len(spelling), spelling)):
        if spelling.strip():
            text = compile_word_pattern(spelling, prose=True).sub("…", text)
    return text


def _is_code_or_test(change: Change) -> bool:
    if change.old_mode in NOT_FILES or change.new_mode in NOT_FILES:
        return False
    return is_code(change.path) or is_test(change.path)


def _list_tests_at(paths: Iterable[str], places: Sequence[str]) -> list[str]:
    """Return the tests among `paths` that are at or beneath any of `places`."""
    prefixes = tuple("" if place == "." else f"{place}/" for place in places)
    return [path for path in paths if f"{path}/".startswith(prefixes) and is_test(path)]
