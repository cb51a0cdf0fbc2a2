"""Fetches into the job's checkout, which starts with one commit and no credentials."""

import base64
import re
import tempfile
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TypeVar

from gatebot.confirmation.ledger_branch import Ledger, open_ledger
from gatebot.errors import GateError
from gatebot.git import GitError, Repository, remote, scratch
from gatebot.github.actions.job import Job
from gatebot.retry import retry
from gatebot.text import printable

T = TypeVar("T")

USUAL_DEPTH = 200  # reaches the merge base of most pull requests, at a fraction of a long history's cost
FETCHED_REF = "refs/gatebot/fetched"
PAUSES = (1, 3, 9)  # seconds before each further attempt
OUTAGE = re.compile(r"(returned error:|HTTP) (5\d\d|429)")  # in git's words


class JobCheckout:
    """A clone whose origin is the job's repository on GitHub."""

    def __init__(self, job: Job, path: Path, *, is_empty: bool = False) -> None:
        self._job = job
        self._is_empty = is_empty
        self.repository = Repository.open(path)

    def read_branch_tip(self, branch: str) -> str | None:
        """Return the commit that a branch has on GitHub now. Nothing is fetched."""
        return self._read_remote_ref(f"refs/heads/{branch}")

    def read_default_tip(self) -> str | None:
        """Return the commit that the default branch has on GitHub now. Nothing is fetched."""
        return self._read_remote_ref("HEAD")

    def fetch_commit(self, source: str) -> str:
        """Fetch the commit that a full ref name or a commit id has on GitHub now, and return its id."""
        self._fetch(f"+{source}:{FETCHED_REF}", depth=1)
        return self.repository.resolve(FETCHED_REF)

    def fetch_branch(self, branch: str) -> str:
        """Fetch the tip of a branch, and return its id."""
        return self.fetch_commit(f"refs/heads/{branch}")

    def fetch_history(self, *pairs: tuple[str, str]) -> None:
        """Fetch each base and head, and enough of their history to merge them."""
        commits = sorted({commit for pair in pairs for commit in pair})
        self._fetch(*commits, depth=USUAL_DEPTH)
        if self.repository.shallow and any(self._is_too_shallow(base, head) for base, head in pairs):
            self._fetch(*commits, depth=remote.INFINITE_DEPTH)

    def fetch_whole_history(self, commit: str) -> None:
        self._fetch(commit, depth=remote.INFINITE_DEPTH)

    def fetch_tags(self, pattern: str, commit: str) -> None:
        """Fetch the tags that match a pattern, and the whole history of a commit."""
        self._fetch(commit, f"+refs/tags/{pattern}:refs/tags/{pattern}", depth=remote.INFINITE_DEPTH)

    def is_ancestor(self, ancestor: str, tip: str) -> bool:
        """Return whether a commit is in the history of `tip`. More is fetched only while the answer is no."""
        for depth in (USUAL_DEPTH, remote.INFINITE_DEPTH):
            if self.repository.is_ancestor(ancestor, tip):
                return True
            if self.repository.shallow:
                self._fetch(tip, depth=depth)
        return self.repository.is_ancestor(ancestor, tip)

    def open_ledger(self, branch: str) -> Ledger:
        """Return the ledger on a branch of origin."""
        return open_ledger(self.repository, branch, self.build_git_env())

    def build_git_env(self) -> dict[str, str]:
        """Return the variables that give one git process the token, which is on no command line and in no file."""
        key = f"http.{self._job.require_variable('GITHUB_SERVER_URL')}/.extraheader"
        secret = base64.b64encode(f"x-access-token:{self._job.token}".encode()).decode()
        # The empty value drops a header that the checkout step stored: GitHub refuses two.
        values = ("", f"Authorization: Basic {secret}")
        first_index = int(self._job.variables.get("GIT_CONFIG_COUNT") or 0)
        env = {"GIT_TERMINAL_PROMPT": "0", "GIT_CONFIG_COUNT": str(first_index + len(values))}
        for index, value in enumerate(values, first_index):
            env[f"GIT_CONFIG_KEY_{index}"] = key
            env[f"GIT_CONFIG_VALUE_{index}"] = value
        return env

    def _is_too_shallow(self, base: str, head: str) -> bool:
        try:
            self.repository.merge(base, head)
        except GateError as error:  # the caller meets any other error again, and explains it
            return error.code == "shallow-clone"
        return False

    def _read_remote_ref(self, ref: str) -> str | None:
        env = self.build_git_env()
        commits = _call_origin(lambda: remote.list_remote_refs(self.repository, remote.ORIGIN, ref, env=env))
        return commits.get(ref)

    def _fetch(self, *refspecs: str, depth: int) -> None:
        # A depth would cut a full clone short.
        limit = depth if self.repository.shallow or self._is_empty else None
        env = self.build_git_env()
        _call_origin(lambda: remote.fetch(self.repository, *refspecs, depth=limit, env=env))
        self._is_empty = False


def open_workspace(job: Job) -> JobCheckout:
    """Return the clone that the workflow's checkout step made."""
    return JobCheckout(job, Path(job.require_variable("GITHUB_WORKSPACE")))


@contextmanager
def open_temporary_checkout(job: Job) -> Iterator[JobCheckout]:
    """Yield an empty clone, for a job whose token can write and which therefore checks nothing out."""
    with tempfile.TemporaryDirectory(prefix="gatebot-") as folder:
        scratch.create_empty_repository(Path(folder))
        checkout = JobCheckout(job, Path(folder), is_empty=True)
        remote.add_origin(checkout.repository, job.repository_url)
        yield checkout


def _call_origin(operation: Callable[[], T]) -> T:
    """Return the result of a git operation that reads from GitHub. It is tried again during an outage."""
    try:
        return retry(operation, PAUSES, on=GitError, choose_pause=_pause_during_outage)
    except GitError as error:
        if OUTAGE.search(error.stderr):
            advice = "Re-run the job when GitHub has recovered."
        else:
            advice = "The job needs `contents: read`, and the base branch must still exist."
        message = f"Cannot fetch from origin: {printable(error.stderr.strip())}"
        raise GateError("fetch-failed", message, advice) from error


def _pause_during_outage(error: GitError, planned: float) -> float | None:
    return planned if OUTAGE.search(error.stderr) else None
