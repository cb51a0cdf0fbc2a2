"""`gatebot history`."""

import tempfile
from pathlib import Path

import click

from gatebot.cli import options
from gatebot.cli.output import CliCommand, finish
from gatebot.cli.progress import announce, show_progress
from gatebot.git import Repository
from gatebot.loop.history import build_history
from gatebot.loop.history_page import PAGE_NAME, write_history_page
from gatebot.loop.history_view import render_history
from gatebot.text import printable


@click.command(cls=CliCommand)
@click.argument("base")
@click.argument("head")
@click.option(
    "--out",
    type=options.FOLDER,
    metavar="DIR",
    help="Where history.html goes. A temporary folder by default.",
)
@options.no_cache
def history(base: str, head: str, out: Path | None, no_cache: bool) -> None:
    """Measure each commit of a branch under BASE's exam, and show what made the gain.

    What `gatebot try` has measured is not run again.

    \b
    Example:
      gatebot history main evolve/tonight --out /tmp/night
    """
    repository = Repository.open(Path.cwd())
    folder = out or Path(tempfile.mkdtemp(prefix="gatebot-run-"))
    folder.mkdir(parents=True, exist_ok=True)
    try:
        with show_progress() as progress:
            found = build_history(
                repository,
                base,
                head,
                folder,
                lambda activity: progress(activity, 0, 0),
                use_cache=not no_cache,
            )
        if write_history_page(folder, found, announce):
            announce(f"the page is {printable(str(folder / PAGE_NAME))}")
    finally:
        if not out and not any(folder.iterdir()):
            folder.rmdir()
    finish(render_history(found), found.model_dump(mode="json"))
