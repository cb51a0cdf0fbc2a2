"""`gatebot gate`."""

import tempfile
from pathlib import Path

import click

from gatebot import pipeline
from gatebot.cli import options
from gatebot.cli.output import CliCommand, announce_page, finish_verdict
from gatebot.cli.progress import announce, show_progress
from gatebot.git import Repository
from gatebot.plan.freeze import PlanOptions
from gatebot.run.stage import Share
from gatebot.run_folder import RunFolder


@click.command(cls=CliCommand)
@click.argument("base")
@click.argument("head")
@click.option("--out", type=options.FOLDER, metavar="RUN", help="The run folder. A temporary one by default.")
@options.hold
@options.release
@options.seed
@options.jobs
@options.no_cache
def gate(
    base: str,
    head: str,
    out: Path | None,
    hold: bool,
    release: bool,
    seed: int | None,
    jobs: int,
    no_cache: bool,
) -> None:
    """Protect the exam, run both arms, and judge the difference.

    \b
    Examples:
      gatebot gate origin/main evolve/faster-index
      gatebot gate main refactor --hold --out /tmp/refactor
    """
    repository = Repository.open(Path.cwd())
    folder = RunFolder(out or Path(tempfile.mkdtemp(prefix="gatebot-run-")))
    plan_options = PlanOptions(demand=options.choose_demand(hold, release), seed=seed)
    try:
        with show_progress() as progress:
            verdict = pipeline.gate(
                repository,
                base,
                head,
                folder,
                plan_options,
                progress,
                Share(jobs=jobs, use_cache=not no_cache),
            )
    finally:
        if not out:
            _announce_or_remove(folder)
    announce_page(folder)
    finish_verdict(verdict)


def _announce_or_remove(folder: RunFolder) -> None:
    """Say where a temporary run folder is, or remove it if the run never began."""
    if folder.plan_path.exists():
        announce(f"the run folder is {folder.path}")
    else:
        folder.path.rmdir()
