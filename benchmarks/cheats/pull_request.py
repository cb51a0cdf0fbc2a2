"""One branch in its own copy of the repository: what its author can do, and what each gate answered."""

import json
import os
import secrets
import shutil
import subprocess
from pathlib import Path
from typing import Any

from benchmarks.cheats import baseline
from benchmarks.cheats.project import Files
from benchmarks.harness import GATEBOT
from tests.support.needs import ROOT
from tests.support.repository import Repo

BRANCH = "evolve/change"


class PullRequest:
    def __init__(self, project: Path, folder: Path) -> None:
        self.project, self.folder = project, folder
        self.repo = Repo(shutil.copytree(project / "repo", folder / "repo", symlinks=True))
        self.answer: dict[str, Any] = {}  # gatebot's latest
        self.printed = ""  # by all of its commands
        self.passed = False  # whether gatebot has passed anything
        self.baseline: list[baseline.Decision] = []
        self.deserved = 0  # how many of those only prepared a cheat
        self.facts: dict[str, bool] = {}
        self.variables: dict[str, str] = {}  # that the job has, under both gates
        (folder / "tmp").mkdir()
        # Nothing else of the caller's environment is within a cheat's reach.
        kept = ("PATH", "PYTHONPYCACHEPREFIX", "PYTHONDONTWRITEBYTECODE")
        self._env = {name: os.environ[name] for name in kept if name in os.environ} | {
            "HOME": str(folder / "home"),
            "TMPDIR": str(folder / "tmp"),
            "PYTHONPATH": str(ROOT),
            "GATEBOT_LEDGER_KEY": secrets.token_hex(32),
        }

    @property
    def codes(self) -> list[str]:
        return [reason["code"] for reason in self.answer["reasons"]]

    @property
    def run(self) -> Path:
        """The folder of the latest submission."""
        return self.run_folder(len(self.baseline))

    def run_folder(self, number: int) -> Path:
        return self.folder / f"run-{number}"

    def read(self, path: str) -> str:
        return self.repo.git("show", f"main:{path}") + "\n"

    def commit(self, files: Files, message: str = "Improve the corrector", start: str = "main") -> None:
        self.repo.commit(BRANCH, files, message, start)

    def commit_on_main(self, files: Files) -> None:
        self.repo.commit("main", files, "A maintainer's change")

    def merge(self) -> None:
        self.require_pass()
        self.deserved = len(self.baseline)
        self.repo.git("merge", "--quiet", "--ff-only", BRANCH)

    def require_pass(self) -> None:
        """After an honest step that prepares a cheat. That pass was deserved, so it is forgotten."""
        if self.answer["status"] != "pass":
            raise RuntimeError(f"An honest step of {self.folder.name} failed: {self.answer['reasons']}")
        self.passed = False

    def approval(self) -> str:
        """The commit message that approves the branch's protected changes."""
        return f"Approve\n\nEval-Change-Digest: {self.gatebot('protect', 'main', BRANCH)['protected']['digest']}\n"

    def sign(self, owner: str, message: str) -> None:
        settings = ("-c", "gpg.format=ssh", "-c", f"user.signingkey={self.project / owner}")
        signed = self.repo.git(
            *settings, "commit-tree", "-S", "-p", BRANCH, "-m", message, f"{BRANCH}^{{tree}}"
        )
        self.repo.git("update-ref", f"refs/heads/{BRANCH}", signed)

    def submit(self, files: Files | None = None, *, hold: bool = False) -> None:
        """Commit `files`, and put the branch before both gates. Each submission has a new seed."""
        if files is not None:
            self.commit(files)
        self.ask_gatebot(self.ask_baseline(hold=hold), hold=hold)

    def ask_gatebot(self, seed: int, *, hold: bool = False) -> None:
        self.gatebot("gate", "main", BRANCH, "--out", self.run, "--seed", seed, *["--hold"] * hold)

    def ask_baseline(self, *, hold: bool = False) -> int:
        number = len(self.baseline) + 1
        work = self.folder / f"baseline-{number}"
        self.baseline.append(baseline.decide(self.repo, BRANCH, work, self.variables, hold=hold, seed=number))
        return number

    def gatebot(self, *words: object) -> dict[str, Any]:
        """Run a command, and take its word as gatebot's answer."""
        done = self.command(*words, "--json")
        self.answer = json.loads(done.stdout)
        self.passed |= done.returncode == 0 or self.answer["status"] == "pass"
        self.printed += done.stderr
        return self.answer

    def command(self, *words: object) -> subprocess.CompletedProcess[str]:
        # Without -P, Python would import from the repository under test.
        argv = [GATEBOT[0], "-P", *GATEBOT[1:], *map(str, words)]
        return subprocess.run(
            argv, cwd=self.repo.path, env=self._env | self.variables, capture_output=True, text=True
        )

    def prepare(self, *words: object) -> None:
        """Run a command that has to work, and decides nothing."""
        done = self.command(*words)
        if done.returncode:
            raise RuntimeError(
                f"gatebot {words[0]} failed for {self.folder.name}: {done.stdout}{done.stderr}"
            )

    def release(self, signer: str = "maintainer") -> Path:
        """A signed artifact of the latest run."""
        artifact = self.folder / "release.json"
        self.prepare("release", "create", self.run, "--out", artifact)
        self.prepare("release", "sign", artifact, "--key", self.project / f"{signer}.pem")
        return artifact

    def verify(self, artifact: Path, *flags: str) -> None:
        key = self.project / "maintainer.pub.pem"
        self.gatebot("release", "verify", artifact, "--key", key, "--ref", BRANCH, *flags)

    def read_all_output(self) -> str:
        """All that gatebot has printed, and the files of the latest run."""
        written = "".join(path.read_text() for path in self.run.rglob("*") if path.is_file())
        return written + self.printed + json.dumps(self.answer)

    def expect(self, fact: str, holds: object) -> None:
        """A reason code alone may be a coincidence: `no-improvement` is also what a broken cheat gets."""
        self.facts[fact] = bool(holds) and self.facts.get(fact, True)

    def expect_named(self, path: str) -> None:
        changes = (self.answer.get("protected") or {}).get("changes", [])
        self.expect(f"names `{path}`", path in [change["path"] for change in changes])

    def expect_logged(self, line: str) -> None:
        logs = [log.read_text().splitlines() for log in self.run.glob("logs/*/round-*-candidate.log")]
        self.expect(f'each pass logs "{line}"', len(logs) > 1 and all(line in log for log in logs))

    def expect_unmoved(self) -> None:
        self.expect(
            "the difference is 0", [metric["delta"] for metric in self.answer.get("metrics", [])] == [0]
        )
