"""The ledger: a git branch with one file for each entry, and one commit for each file.

The agent can push branches too, so nothing on it is believed until the whole chain has been checked.
"""

import hmac
import json
import os
import random
import time
from collections.abc import Callable, Mapping
from datetime import UTC, datetime

from gatebot.errors import GateError
from gatebot.git import Repository
from gatebot.model.base import digest_bytes, digest_json
from gatebot.model.ledger import Entry, Event
from gatebot.model.parse import parse_document
from gatebot.text import printable

KEY_VARIABLE = "GATEBOT_LEDGER_KEY"
REMOTE = "origin"
PATIENCE_SECONDS = 120
IDLE_FAILURES = 5  # failed pushes while nobody else is writing: then it is not a race
RESET = (
    "Check the key. Otherwise find out who pushed, and have an administrator reset the branch to the last "
    "good entry."
)
WHOLE_HISTORY = f"--depth={2**31 - 1}"  # git's own infinity
IDENTITY = {f"GIT_{role}_{part}": "gatebot" for role in ("AUTHOR", "COMMITTER") for part in ("NAME", "EMAIL")}


class Ledger:
    """It lives on `origin`, or in the repository itself if that has no such remote."""

    def __init__(
        self, repository: Repository, branch: str, key: bytes | None, env: Mapping[str, str]
    ) -> None:
        self.branch, self.key = branch, key
        self.entries: list[Entry] = []
        self._repository, self._ref = repository, f"refs/heads/{branch}"
        self._env = {"GIT_TERMINAL_PROMPT": "0", **env}
        self._remote = REMOTE in repository.git("remote").stdout.decode().split()
        self._tip: str | None = None
        self._blobs: list[str] = []
        self._last: str | None = None  # the digest of the last entry's file
        self.refresh()

    def refresh(self) -> None:
        tip = self._fetch()
        if tip != self._tip:
            self._load(tip)

    def append(self, subject: str, head: str, tree: str, decide: Callable[[], Event | None]) -> Entry | None:
        """Add the event that `decide` draws from `entries`. If another writer gets there first, it decides again."""
        deadline, idle = time.monotonic() + PATIENCE_SECONDS, 0
        while event := decide():
            if not self.key and any(entry.mac for entry in self.entries):
                raise GateError(
                    "no-ledger-key",
                    f"The ledger is authenticated, and {KEY_VARIABLE} is not set.",
                    "Set it. A fork's workflow has no secrets, so push that branch to the repository itself.",
                )
            number, now, before = len(self.entries) + 1, datetime.now(UTC), self._tip
            entry = Entry(
                number=number, previous=self._last, at=now, subject=subject, head=head, tree=tree, event=event
            )
            entry = entry.replace(mac=self._mac(entry.model_dump_json().encode()))
            complaint = self._publish(self._commit(entry))
            self.refresh()
            if entry in self.entries[number - 1 : number]:  # also if the push landed and its reply was lost
                return entry
            idle = idle + 1 if self._tip == before else 0
            if idle == IDLE_FAILURES or time.monotonic() > deadline:
                raise self._unreachable("write", complaint)
            time.sleep(random.uniform(0, 0.2 * (1 + idle)))
        return None

    def _fetch(self) -> str | None:
        where = REMOTE if self._remote else "."
        listed = self._repository.git("ls-remote", where, self._ref, env=self._env, check=False)
        if listed.status:
            raise self._unreachable("read", listed.stderr)
        tips = {ref: oid for oid, ref in map(str.split, listed.stdout.decode().splitlines())}
        tip = tips.get(self._ref)
        maybe_cut = self._remote and not self._tip and self._repository.shallow
        if tip and tip != self._tip and (maybe_cut or not self._repository.has_commit(tip)):
            flags = ["--no-tags", "--no-write-fetch-head", "--no-auto-gc", "--no-recurse-submodules"]
            flags += ["--refmap=", WHOLE_HISTORY] if maybe_cut else ["--refmap="]
            fetched = self._repository.git("fetch", *flags, REMOTE, self._ref, env=self._env, check=False)
            if fetched.status:
                raise self._unreachable("read", fetched.stderr)
        return tip

    def _load(self, tip: str | None) -> None:
        blobs = self._appended_blobs(tip) if tip else []
        if blobs[: len(self._blobs)] != self._blobs:
            raise self._broken("its history was rewritten")
        for data in self._repository.blobs(blobs[len(self._blobs) :]):
            number = len(self.entries) + 1
            try:
                entry = parse_document(Entry, data, f"entry {number}")
            except GateError as error:
                raise self._broken(error.message.rstrip(".")) from error
            if (entry.number, entry.previous) != (number, self._last):
                raise self._broken(f"entry {number} does not follow the one before it")
            if self.key and number == 1 and not entry.mac:
                raise self._broken(
                    f"it was started without {KEY_VARIABLE}",
                    "Point `branch` under [confirm] at a new name, or have an administrator delete this one.",
                )
            if self.key and not hmac.compare_digest(
                (entry.mac or "").encode(), (self._mac(data) or "").encode()
            ):
                raise self._broken(f"entry {number} was not written with this {KEY_VARIABLE}")
            self.entries.append(entry)
            self._last = digest_bytes(data)
        self._tip, self._blobs = tip, blobs

    def _appended_blobs(self, tip: str) -> list[str]:
        """A chain cannot show that its end was cut off. That each commit only adds the next file can."""
        commits = self._repository.git("rev-list", "--reverse", "--parents", tip).stdout
        flags = ("--stdin", "-r", "--root", "--raw", "--no-abbrev", "--no-renames", "--no-commit-id")
        changes = [
            line.split()
            for line in self._repository.git("diff-tree", *flags, stdin=commits).stdout.splitlines()
        ]
        expected = [[b"A", _file(number).encode()] for number in range(1, commits.count(b"\n") + 1)]
        if [change[4:] for change in changes] != expected:
            raise self._broken("a commit does something other than add the next entry")
        return [change[3].decode() for change in changes]

    def _mac(self, data: bytes) -> str | None:
        fields = json.loads(data, parse_int=float)
        fields.pop("mac", None)
        return hmac.new(self.key, digest_json(fields).encode(), "sha256").hexdigest() if self.key else None

    def _commit(self, entry: Entry) -> str:
        def written(*arguments: str, stdin: str) -> str:
            return (
                self._repository.git(*arguments, stdin=stdin.encode(), env=IDENTITY).stdout.decode().strip()
            )

        blobs = [*self._blobs, written("hash-object", "-w", "--stdin", stdin=entry.to_json())]
        tree = written(
            "mktree", stdin="".join(f"100644 blob {b}\t{_file(n)}\n" for n, b in enumerate(blobs, 1))
        )
        parent = ["-p", self._tip] if self._tip else []
        return written(
            "commit-tree", "--no-gpg-sign", *parent, tree, stdin=f"Record {entry.event.kind} {entry.number}\n"
        )

    def _publish(self, commit: str) -> str:
        """Compare and swap: neither way moves a branch that has moved since it was read."""
        if self._remote:
            flags = ("--no-verify", "--no-signed", "--no-follow-tags", "--recurse-submodules=no")
            return self._repository.git(
                "push", *flags, REMOTE, f"{commit}:{self._ref}", env=self._env, check=False
            ).stderr
        return self._repository.git(
            "update-ref", self._ref, commit, self._tip or "", env=IDENTITY, check=False
        ).stderr

    def _broken(self, cause: str, advice: str = RESET) -> GateError:
        return GateError("broken-ledger", f"The ledger on {self.branch} cannot be trusted: {cause}.", advice)

    def _unreachable(self, verb: str, complaint: str) -> GateError:
        return GateError(
            "ledger-unreachable",
            f"Cannot {verb} the ledger on {self.branch}: {printable(' '.join(complaint.split()), 300)}",
            f"Check that {REMOTE} can be reached, and that this identity may push to that branch.",
        )


def open_ledger(repository: Repository, branch: str, env: Mapping[str, str] | None = None) -> Ledger:
    """`env` holds what git needs to reach the remote."""
    return Ledger(
        repository, branch, os.fsencode(os.environ.get(KEY_VARIABLE, "").strip()) or None, env or {}
    )


def _file(number: int) -> str:
    return f"{number:06}.json"
