"""The ledger: a git branch with one file for each entry, and one commit for each file.

The agent can push branches too, so nothing on it is believed until the whole chain has been checked.
"""

import hmac
import json
import os
import random
from collections.abc import Callable, Mapping
from datetime import UTC, datetime
from pathlib import PurePosixPath

from gatebot.errors import ContentError, FileError, GateError
from gatebot.git import GitError, Repository
from gatebot.git.log import list_history_changes
from gatebot.git.objects import write_blob, write_commit, write_tree
from gatebot.git.refs import try_update_ref
from gatebot.git.remote import ORIGIN, THIS_REPOSITORY, fetch_objects, has_origin, list_remote_refs, try_push
from gatebot.model.base import digest_bytes, digest_json
from gatebot.model.ledger import Entry, Event
from gatebot.model.parse import parse_document
from gatebot.retry import repeat_pause, retry
from gatebot.text import printable

LEDGER_KEY_VARIABLE = "GATEBOT_LEDGER_KEY"
WRITE_TIMEOUT_SECONDS = 120
PAUSE_SECONDS = 0.2
MAX_REFUSED_WRITES = 5  # in a row, while nobody else is writing: then it is not a race
RESET_ADVICE = (
    "Check the key. Otherwise find out who pushed, and have an administrator reset the branch to the last "
    "good entry."
)
COMMIT_IDENTITY = dict.fromkeys(
    ("GIT_AUTHOR_NAME", "GIT_AUTHOR_EMAIL", "GIT_COMMITTER_NAME", "GIT_COMMITTER_EMAIL"), "gatebot"
)


class _WriteError(Exception):
    """An entry did not reach the branch."""

    def __init__(self, stderr: str, *, lost_race: bool) -> None:
        super().__init__(stderr)
        self.stderr = stderr
        self.lost_race = lost_race  # another writer moved the branch meanwhile


class Ledger:
    """The checked entries of a ledger's branch, which is on `origin` or, without that remote, in the repository."""

    def __init__(
        self, repository: Repository, branch: str, key: bytes | None, env: Mapping[str, str]
    ) -> None:
        self.branch = branch
        self.key = key
        self.entries: list[Entry] = []
        self._repository = repository
        self._ref = f"refs/heads/{branch}"
        self._env = {"GIT_TERMINAL_PROMPT": "0", **env}
        self._on_origin = has_origin(repository)
        self._remote = ORIGIN if self._on_origin else THIS_REPOSITORY
        self._tip: str | None = None
        self._blobs: list[str] = []  # the id of each entry's file
        self._last_digest: str | None = None  # of the last entry's file
        self.refresh()

    def describe_place(self) -> str:
        """Return the branch and the clone that it is read through. A remote's URL may hold a token."""
        clone = f"the clone at {printable(str(self._repository.root))}"
        if self._on_origin:
            return f"the branch {self.branch} on the {ORIGIN} of {clone}"
        return f"the branch {self.branch} of {clone}, which has no {ORIGIN}"

    def refresh(self) -> None:
        """Read and check whatever has been added to the branch."""
        try:
            tip = self._fetch_tip()
        except GitError as error:
            raise self._unreachable_error("read", error.stderr) from error
        if tip != self._tip:
            self._load_entries(tip)

    def append(self, subject: str, head: str, tree: str, decide: Callable[[], Event | None]) -> Entry | None:
        """Add the event that `decide` returns, if it returns one, and return the new entry.

        `decide` may read `entries`. If another writer gets there first, it is called again on the longer ledger.
        """
        refused_writes = 0

        def attempt() -> Entry | None:
            event = decide()
            if event is None:
                return None
            entry = self._build_entry(subject, head, tree, event)
            self._write_entry(entry)
            return entry

        def choose_pause(error: _WriteError, planned: float) -> float | None:
            nonlocal refused_writes
            refused_writes = 0 if error.lost_race else refused_writes + 1
            if refused_writes == MAX_REFUSED_WRITES:
                return None
            return random.uniform(0, planned * (1 + refused_writes))  # so that racing writers spread out

        pauses = repeat_pause(PAUSE_SECONDS, for_seconds=WRITE_TIMEOUT_SECONDS)
        try:
            return retry(attempt, pauses, on=_WriteError, choose_pause=choose_pause)
        except _WriteError as error:
            self._require_free_name()
            raise self._unreachable_error("write", error.stderr) from error

    def _require_free_name(self) -> None:
        """Raise if another branch keeps this one from being made: git cannot have both `a` and `a/b`."""
        parents = [f"refs/heads/{parent}" for parent in PurePosixPath(self.branch).parents if parent.name]
        found = list_remote_refs(self._repository, self._remote, *parents, f"{self._ref}/*", env=self._env)
        for ref in found:
            if ref in parents or ref.startswith(f"{self._ref}/"):
                other = printable(ref.removeprefix("refs/heads/"))
                place = f"on {ORIGIN}" if self._on_origin else "in this repository"
                raise GateError(
                    "ledger-unreachable",
                    f"The ledger's branch {self.branch} cannot be made while there is a branch named {other} "
                    f"{place}: git cannot have both.",
                    f"Rename or delete {other}, or set another `branch` under [confirm]. Nothing was spent.",
                )

    def _fetch_tip(self) -> str | None:
        """Return the branch's last commit, or None if there is no branch. Fetch its history if this clone lacks it."""
        tip = list_remote_refs(self._repository, self._remote, self._ref, env=self._env).get(self._ref)
        if tip is None or tip == self._tip:
            return tip
        # A shallow clone can have the tip without the commits before it.
        may_lack_history = self._on_origin and self._tip is None and self._repository.shallow
        if may_lack_history or not self._repository.has_commit(tip):
            fetch_objects(self._repository, self._ref, whole_history=may_lack_history, env=self._env)
        return tip

    def _load_entries(self, tip: str | None) -> None:
        """Check the entries up to `tip` that have not been read yet, and add them to `entries`."""
        blobs = self._list_entry_blobs(tip) if tip else []
        already_read = len(self._blobs)
        if blobs[:already_read] != self._blobs:
            raise self._broken_error("its history was rewritten.")
        for data in self._repository.read_blobs(blobs[already_read:]):
            self.entries.append(self._parse_next_entry(data))
            self._last_digest = digest_bytes(data)
        self._tip = tip
        self._blobs = blobs

    def _list_entry_blobs(self, tip: str) -> list[str]:
        """Return the id of each entry's file. Raise unless each commit only adds the next file.

        The chain of digests alone could not show that its end was cut off.
        """
        commit_count, changes = list_history_changes(self._repository, tip)
        expected = [("A", _entry_file_name(number)) for number in range(1, commit_count + 1)]
        if [(change.status, change.path) for change in changes] != expected:
            raise self._broken_error("a commit does something other than add the next entry.")
        return [change.new_oid for change in changes]

    def _parse_next_entry(self, data: bytes) -> Entry:
        """Return the entry in `data`. Raise unless it follows the last one and, with a key, is authentic."""
        number = len(self.entries) + 1
        try:
            entry = parse_document(Entry, data, f"entry {number}")
        except ContentError as error:
            raise self._broken_error(f"entry {number}: {error.detail}") from error
        except FileError as error:
            raise self._broken_error(f"entry {number} {error.problem}.") from error
        if entry.number != number or entry.previous != self._last_digest:
            raise self._broken_error(f"entry {number} does not follow the one before it.")
        if not self.key:
            return entry
        if number == 1 and not entry.mac:
            raise self._broken_error(
                f"it was started without {LEDGER_KEY_VARIABLE}.",
                "Point `branch` under [confirm] at a new name, or have an administrator delete this one.",
            )
        stated_mac = entry.mac or ""
        if not hmac.compare_digest(stated_mac.encode(), _compute_mac(self.key, data).encode()):
            raise self._broken_error(f"entry {number} was not written with this {LEDGER_KEY_VARIABLE}.")
        return entry

    def _build_entry(self, subject: str, head: str, tree: str, event: Event) -> Entry:
        """Return the entry that would come next, authenticated if there is a key."""
        if not self.key and any(entry.mac for entry in self.entries):
            raise GateError(
                "no-ledger-key",
                f"The ledger is authenticated, and {LEDGER_KEY_VARIABLE} is not set.",
                "Set it. On GitHub it is a secret, and Dependabot's runs get only Dependabot's own secrets.",
            )
        entry = Entry(
            number=len(self.entries) + 1,
            previous=self._last_digest,
            at=datetime.now(UTC),
            subject=subject,
            head=head,
            tree=tree,
            event=event,
        )
        if not self.key:
            return entry
        return entry.replace(mac=_compute_mac(self.key, entry.model_dump_json().encode()))

    def _write_entry(self, entry: Entry) -> None:
        """Put `entry` on the branch, or raise _WriteError. Either way, `entries` is up to date afterwards."""
        old_tip = self._tip
        stderr = self._move_branch(self._commit_entry(entry))
        # Only reading the branch again tells: a push can land although its reply is lost.
        self.refresh()
        landed = len(self.entries) >= entry.number and self.entries[entry.number - 1] == entry
        if not landed:
            raise _WriteError(stderr, lost_race=self._tip != old_tip)

    def _commit_entry(self, entry: Entry) -> str:
        """Return a new commit that adds `entry` to the tip."""
        blobs = [*self._blobs, write_blob(self._repository, entry.to_json().encode())]
        files = {_entry_file_name(number): blob for number, blob in enumerate(blobs, 1)}
        tree = write_tree(self._repository, files)
        message = f"Record {entry.event.kind} {entry.number}\n"
        return write_commit(self._repository, tree, message, parent=self._tip, env=COMMIT_IDENTITY)

    def _move_branch(self, commit: str) -> str:
        """Move the branch to `commit` unless it has moved since it was read, and return what git said."""
        if self._on_origin:
            return try_push(self._repository, commit, self._ref, env=self._env)
        return try_update_ref(self._repository, self._ref, commit, expected=self._tip, env=COMMIT_IDENTITY)

    def _broken_error(self, detail: str, advice: str = RESET_ADVICE) -> GateError:
        return GateError("broken-ledger", f"The ledger on {self.branch} cannot be trusted: {detail}", advice)

    def _unreachable_error(self, verb: str, stderr: str) -> GateError:
        one_line = " ".join(stderr.split())
        return GateError(
            "ledger-unreachable",
            f"Cannot {verb} the ledger on {self.branch}: {printable(one_line, 300)}",
            f"Check that {ORIGIN} can be reached, and that this identity may push to that branch.",
        )


def open_ledger(repository: Repository, branch: str, env: Mapping[str, str] | None = None) -> Ledger:
    """Read the ledger, with the key in GATEBOT_LEDGER_KEY if that is set. `env` lets git reach the remote."""
    key = os.fsencode(os.environ.get(LEDGER_KEY_VARIABLE, "").strip())
    return Ledger(repository, branch, key or None, env or {})


def _compute_mac(key: bytes, data: bytes) -> str:
    """Return the HMAC of an entry's JSON, less its `mac` field."""
    fields = json.loads(data, parse_int=float)
    fields.pop("mac", None)
    return hmac.new(key, digest_json(fields).encode(), "sha256").hexdigest()


def _entry_file_name(number: int) -> str:
    return f"{number:06}.json"
