"""`gatebot try`."""

import tempfile
from pathlib import Path

import click

from gatebot import pipeline
from gatebot.cli import options
from gatebot.cli.output import CliCommand, announce_page, finish_verdict
from gatebot.cli.progress import announce, show_progress
from gatebot.files import remove_tree
from gatebot.git import Repository
from gatebot.loop import try_step as loop
from gatebot.run_folder import RunFolder


@click.command("try", cls=CliCommand)
@click.argument("base")
@click.argument("head")
@click.option("--out", type=options.FOLDER, metavar="RUN", help="Keep the run folder here, with its page.")
@options.no_cache
def try_step(base: str, head: str, out: Path | None, no_cache: bool) -> None:
    """Keep or discard one step of a loop: HEAD against its parent, under BASE's exam.

    Exit code 0 keeps it, and 1 discards it. It spends no holdout and claims nothing: gate the branch for that.

    \b
    Example:
      gatebot try main HEAD || git reset --hard HEAD~1
    """
    repository = Repository.open(Path.cwd())
    folder = RunFolder(out or Path(tempfile.mkdtemp(prefix="gatebot-run-")))
    has_failed = True
    try:
        with show_progress() as progress:
            verdict = loop.try_step(repository, base, head, folder, progress, use_cache=not no_cache)
        has_failed = any(suite.failed for suite in verdict.suites)
    finally:
        # A night has hundreds of tries, so a temporary folder stays only if its logs explain a failure.
        if not out and has_failed and folder.logs_path.exists():
            announce(f"the run folder is {folder.path}")
        elif not out:
            remove_tree(folder.path)
    if out:
        pipeline.report(folder)
        announce_page(folder)
    finish_verdict(verdict)
