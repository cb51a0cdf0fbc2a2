"""`gatebot canary`."""

from pathlib import Path

import click

from gatebot.canary.measure import run_canary
from gatebot.canary.views import render_canary_text
from gatebot.cli import options
from gatebot.cli.output import CliCommand, finish
from gatebot.cli.progress import announce
from gatebot.git import Repository


@click.command(cls=CliCommand)
@click.option("--ref", metavar="REF", help="The commit to run. By default origin/HEAD, main, master or HEAD.")
@click.option(
    "--out",
    type=options.FOLDER,
    default="gatebot-canary",
    show_default=True,
    metavar="DIR",
    help="The folder that gets the dated report.",
)
def canary(ref: str | None, out: Path) -> None:
    """Check three passes of the default branch against its calibrations.

    \b
    Example:
      gatebot canary --ref origin/main --out reports
    """
    report = run_canary(Repository.open(Path.cwd()), ref, out, announce)
    finish(render_canary_text(report), report.model_dump(mode="json"), report.reasons)
