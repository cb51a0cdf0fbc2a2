"""The job's checkout, which starts with one commit and no credentials, and what gatebot fetches into it."""

import base64
import re
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Self

from gatebot.confirmation.ledger_branch import Ledger, open_ledger
from gatebot.errors import GateError
from gatebot.git import Repository, run_git
from gatebot.github.actions.job import Job
from gatebot.github.api.retries import PAUSES
from gatebot.text import printable

USUAL_DEPTH = 200  # reaches the merge base of most pull requests, at a fraction of a long history's cost
FETCHED = "refs/gatebot/fetched"
OUTAGE = re.compile(r"(returned error:|HTTP) (5\d\d|429)")  # in git's words


class Checkout:
    def __init__(self, job: Job, empty: Path | None = None) -> None:
        self._job = job
        self._empty = bool(empty)
        self.repository = Repository.open(empty or Path(job.variable("GITHUB_WORKSPACE")))

    @classmethod
    @contextmanager
    def temporary(cls, job: Job) -> Iterator[Self]:
        """For a job whose token can write, and which therefore checks nothing out."""
        with tempfile.TemporaryDirectory(prefix="gatebot-") as name:
            origin = f"{job.variable('GITHUB_SERVER_URL')}/{job.variable('GITHUB_REPOSITORY')}"
            run_git(Path(name), "init", "--quiet")
            run_git(Path(name), "remote", "add", "origin", origin)
            yield cls(job, Path(name))

    def tips(self, *branches: str) -> dict[str, str]:
        """The commits of HEAD and of these branches on GitHub now, by full name. Fetches nothing."""
        refs = [f"refs/heads/{branch}" for branch in branches]
        lines = self._remote("ls-remote", "origin", "HEAD", *refs).splitlines()
        return {ref: commit for commit, _, ref in (line.partition("\t") for line in lines)}

    def fetch_tip(self, source: str) -> str:
        """The commit that a full ref name or a commit id has on GitHub now."""
        self._fetch("--depth=1", f"+{source}:{FETCHED}")
        return self.repository.resolve(FETCHED)

    def fetch_history(self, *pairs: tuple[str, str]) -> None:
        """Each base and head, and enough of their history to merge them."""
        commits = sorted({commit for pair in pairs for commit in pair})
        self._fetch(f"--depth={USUAL_DEPTH}", *commits)
        if self.repository.shallow and any(self._too_shallow(*pair) for pair in pairs):
            self._fetch("--unshallow", *commits)

    def _too_shallow(self, base: str, head: str) -> bool:
        try:
            self.repository.merge(base, head)
        except GateError as error:  # the caller meets any other again, and explains it
            return error.code == "shallow-clone"
        return False

    def descends(self, tip: str, ancestor: str) -> bool:
        """It fetches more history only while the answer is no."""
        for depth in (f"--depth={USUAL_DEPTH}", "--unshallow", None):
            if not self.repository.git("merge-base", "--is-ancestor", ancestor, tip, check=False).status:
                return True
            if depth and self.repository.shallow:
                self._fetch(depth, tip)
        return False

    def fetch_tags(self, pattern: str, commit: str) -> None:
        """The tags that match, and the whole history of a commit."""
        self._fetch("--unshallow", commit, f"+refs/tags/{pattern}:refs/tags/{pattern}")

    def ledger(self, branch: str) -> Ledger:
        return open_ledger(self.repository, branch, self.credentials())

    def _fetch(self, depth: str, *refspecs: str) -> None:
        flags = ["--quiet", "--no-tags", "--no-recurse-submodules", "--no-auto-gc"]
        flags += [depth] if self.repository.shallow or self._empty else []  # it would cut a full clone short
        self._remote("fetch", *flags, "--end-of-options", "origin", *refspecs)
        self._empty = False
        # In place, because others hold this object.
        self.repository.shallow = (self.repository.common_dir / "shallow").exists()

    def _remote(self, *arguments: str) -> str:
        for pause in (*PAUSES, None):
            done = self.repository.git(*arguments, env=self.credentials(), check=False)
            if not done.status:
                return done.stdout.decode(errors="replace")
            if not (pause and OUTAGE.search(done.stderr)):
                break
            time.sleep(pause)
        raise GateError(
            "fetch-failed",
            f"Cannot fetch from origin: {printable(done.stderr.strip())}",
            "Re-run the job when GitHub has recovered."
            if OUTAGE.search(done.stderr)
            else "The job needs `contents: read`, and the base branch must still exist.",
        )

    def credentials(self) -> dict[str, str]:
        """Settings for one process: the token is on no command line and in no file."""
        key = f"http.{self._job.variable('GITHUB_SERVER_URL')}/.extraheader"
        secret = base64.b64encode(f"x-access-token:{self._job.token}".encode()).decode()
        # The empty value drops a header that the checkout step stored: GitHub refuses two.
        values = ("", f"Authorization: Basic {secret}")
        taken = int(self._job.variables.get("GIT_CONFIG_COUNT") or 0)
        settings = {"GIT_TERMINAL_PROMPT": "0", "GIT_CONFIG_COUNT": str(taken + len(values))}
        for index, value in enumerate(values, taken):
            settings |= {f"GIT_CONFIG_KEY_{index}": key, f"GIT_CONFIG_VALUE_{index}": value}
        return settings
