"""`gatebot calibrate`."""

import tempfile
from pathlib import Path

import click

from gatebot.calibration.advice_view import render_calibrations
from gatebot.calibration.calibrate import calibrate_suites
from gatebot.cli.output import CliCommand, finish
from gatebot.cli.progress import announce
from gatebot.files import remove_tree
from gatebot.git import Repository


@click.command(cls=CliCommand)
@click.option("--ref", default="HEAD", show_default=True, metavar="REF", help="The commit to run.")
@click.option("--suite", "suites", multiple=True, metavar="NAME", help="Only this suite. Repeatable.")
@click.option(
    "--passes",
    type=click.IntRange(2, 1000),
    default=10,
    show_default=True,
    metavar="N",
    help="How often to run each suite.",
)
@click.option(
    "--against",
    metavar="REF",
    help="A commit that differs by a real change. By default, one is found in the history.",
)
def calibrate(ref: str, suites: tuple[str, ...], passes: int, against: str | None) -> None:
    """Measure each suite's noise, write its calibration, and advise on its settings.

    It runs the commit, not uncommitted changes, and only the visible cases.

    \b
    Example:
      gatebot calibrate --suite search --passes 20
    """
    repository = Repository.open(Path.cwd())
    folder = Path(tempfile.mkdtemp(prefix="gatebot-run-"))
    reasons = []
    try:
        config, results = calibrate_suites(repository, ref, list(suites), passes, folder, announce, against)
        reasons = [result.failure for result in results if result.failure]
    finally:
        if reasons and any(folder.iterdir()):
            announce(f"the run folder is {folder}")
        else:
            remove_tree(folder)
    fields = {"suites": [result.to_fields() for result in results]}
    finish(render_calibrations(config, results), fields, reasons)
