"""The demo's night: a loop tries a few ideas on one branch, and keeps those that help."""

from collections.abc import Iterator
from pathlib import Path

from gatebot.demo.branches import NIGHT, NIGHT_IDEAS, Idea
from gatebot.demo.repository import BASE, GIT_ENV, RUNS, commit_edits
from gatebot.git import Repository, scratch
from gatebot.loop.try_step import try_step
from gatebot.model.verdict import Verdict
from gatebot.run_folder import RunFolder

NIGHT_FOLDER = Path(RUNS, "night")


def run_night(repository: Repository) -> Iterator[tuple[Idea, Verdict]]:
    """Commit and try each idea, and drop it again unless it is kept. Leave main checked out."""
    root = repository.root
    scratch.create_branch(root, NIGHT, env=GIT_ENV)
    for number, idea in enumerate(NIGHT_IDEAS, 1):
        commit_edits(root, idea)
        run = RunFolder(root / NIGHT_FOLDER / f"try-{number}")
        verdict = try_step(repository, BASE, NIGHT, run, lambda *_: None, use_cache=True)
        if verdict.status != "pass":
            scratch.drop_last_commit(root, env=GIT_ENV)
        yield idea, verdict
    scratch.switch_branch(root, BASE, env=GIT_ENV)
