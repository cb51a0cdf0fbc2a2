"""Writes a task for each commit or episode that makes one, and counts those that do not."""

import contextlib
import os
import posixpath
import shlex
from collections import Counter
from collections.abc import Iterator
from datetime import UTC, datetime, timedelta
from pathlib import Path

from gatebot.curation.mining.convention_changes import (
    CONVENTION,
    FIX,
    MAX_CHANGED_LINES,
    CommitDiff,
    read_diffs_on_topic,
)
from gatebot.curation.mining.episodes import Episode
from gatebot.curation.mining.file_kinds import guess_check
from gatebot.curation.mining.task_draft import NoTask, TaskDraft, redact_secrets
from gatebot.curation.records import compute_opaque_id
from gatebot.errors import GateError
from gatebot.git import Repository
from gatebot.git.log import LoggedCommit, read_commit, read_timestamp, walk_commits_since
from gatebot.model.curation import MAX_EPOCH_SECONDS
from gatebot.text import printable

TIME_TO_COMMIT = timedelta(hours=1)  # a fix is often committed only once it has passed
OLDEST_FIX = timedelta(days=5 * 365)  # older code seldom runs with the tools that HEAD runs with
LONGEST_SUBJECT = 300


class TaskMiner:
    """Drafts tasks from the repository at `source` into the folder `out`, which must lie outside it."""

    def __init__(self, source: Path, out: Path) -> None:
        self._repository = Repository.open(source)
        _require_outside(self._repository, out)
        self._out = out.resolve()
        self._head = self._repository.resolve("HEAD")
        self._head_time = _convert_timestamp(read_timestamp(self._repository, self._head))
        self.shallow = self._repository.shallow
        self.written = 0
        self.skipped = Counter[str]()  # by cause

    def mine_history(self) -> int:
        """Draft a task from each commit that changed a convention or fixed a bug. Return how many were on topic."""
        on_topic = 0
        for diff in read_diffs_on_topic(self._repository, self._head):
            on_topic += 1
            with self._count_outcome():
                self._write_commit_task(diff)
        return on_topic

    def mine_episodes(self, episodes: list[Episode]) -> None:
        """Draft a task from each episode whose fix was committed."""
        for episode in episodes:
            with self._count_outcome():
                self._write_episode_task(episode)

    def _write_commit_task(self, diff: CommitDiff) -> None:
        if diff.changed_lines > MAX_CHANGED_LINES:
            raise NoTask("too_large")
        if not diff.asserts_something_new():  # the old code would pass
            raise NoTask("no_evidence")
        added, removed = diff.find_evidence()
        message = self._repository.read_message(diff.commit)
        changed_a_value = bool(added or removed)
        if not (changed_a_value or FIX.search(message)):
            raise NoTask("no_evidence")
        folder = self._choose_folder(diff.commit)
        commit = read_commit(self._repository, diff.commit)
        is_convention = changed_a_value and CONVENTION.search(message)
        if not is_convention and self._head_time - _convert_timestamp(commit.timestamp) > OLDEST_FIX:
            raise NoTask("too_old")
        draft = TaskDraft(self._repository, commit.parent, commit.oid)
        if not draft.tests:
            raise NoTask("no_evidence")

        first_line = message.strip().partition("\n")[0]
        subject = first_line.strip()[:LONGEST_SUBJECT]
        answers = draft.select_answers(added)
        prompt = f"Make this change: {redact_secrets(subject, added)}"
        if draft.edited_paths:
            prompt += f"\nStart in {', '.join(draft.edited_paths)}."
        # The fixture shows these paths anyway, so only an answer is blanked out of them.
        prompt = redact_secrets(prompt, answers)
        check = guess_check(draft.tests, list(draft.fixture))
        evidence = {"subject": subject, "added": added, "removed": removed, "answers": answers}
        draft.write(folder, prompt, check, evidence, "history", _convert_timestamp(commit.timestamp))

    def _write_episode_task(self, episode: Episode) -> None:
        cwd = self._make_relative(episode.success.cwd)
        fix = self._find_fix(episode)
        command = episode.success.command.strip()
        check = command if cwd == "." else f"cd {shlex.quote(cwd)} && {command}"
        folder = self._choose_folder([fix[-1].oid, check])
        draft = TaskDraft(self._repository, fix[0].parent, fix[-1].oid, _guess_named_paths(command, cwd), cwd)
        # Whoever met the failure could read the test, so nothing in it is a secret.
        evidence = {"failures": episode.failures, "succeeded_at": episode.success.time, "answers": []}
        prompt = f"This command fails. Find the cause and fix it: {check}"
        draft.write(folder, prompt, check, evidence, "log", episode.start)

    def _make_relative(self, logged_cwd: str) -> str:
        """Return a logged folder as a path from the repository's root."""
        root = self._repository.root.resolve()
        cwd = Path(os.path.realpath(logged_cwd.replace("\0", "")))
        if not (logged_cwd.startswith("/") and cwd.is_relative_to(root)):
            raise NoTask("outside_repository")
        return str(cwd.relative_to(root))

    def _find_fix(self, episode: Episode) -> list[LoggedCommit]:
        """Return the commits that were made during the episode or, failing that, the first one soon after it."""
        during = []
        soon_after = []
        for commit in walk_commits_since(self._repository, self._head, episode.start):
            time = _convert_timestamp(commit.timestamp)
            if time < episode.start:
                continue
            if time <= episode.success.time:
                during.append(commit)
            elif time - episode.success.time <= TIME_TO_COMMIT:
                soon_after.append(commit)
        if not (during or soon_after):
            raise NoTask("no_commit")
        return during or soon_after[:1]

    def _choose_folder(self, identity: object) -> Path:
        """Return the folder for a new task. An arm sees its name, so that is not the commit's id."""
        folder = self._out / compute_opaque_id(identity)
        if folder.exists():  # it may have been reviewed since
            raise NoTask("already_mined")
        return folder

    @contextlib.contextmanager
    def _count_outcome(self) -> Iterator[None]:
        """Count the block as a task that was written, or as one that was skipped."""
        try:
            yield
        except NoTask as error:
            self.skipped[error.cause] += 1
        except GateError as error:
            if error.code not in ("invalid-tree", "missing-lfs-object"):
                raise
            self.skipped["unreadable"] += 1
        else:
            self.written += 1


def _require_outside(repository: Repository, out: Path) -> None:
    folders = [repository.root, repository.common_dir, *repository.list_checkouts()]
    if any(out.resolve().is_relative_to(folder.resolve()) for folder in folders):
        raise GateError(
            "usage",
            f"{printable(str(out))} is inside the repository, where an agent could read the answers.",
            "Give --out a folder outside it, and move a task in once it is reviewed.",
        )


def _convert_timestamp(timestamp: int) -> datetime:
    return datetime.fromtimestamp(min(timestamp, MAX_EPOCH_SECONDS), UTC)


def _guess_named_paths(command: str, cwd: str) -> list[str]:
    """Return each word of a command as a path from the root, and the Makefile that `make` would read."""
    paths = []
    for word in (*command.split(), "Makefile"):
        name = word.strip("'\"").partition("::")[0]  # pytest names a test as FILE::NAME
        paths.append(posixpath.normpath(posixpath.join(cwd, name)))
    return paths
