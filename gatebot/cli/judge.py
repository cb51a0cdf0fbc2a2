"""`gatebot judge`."""

from pathlib import Path

import click

from gatebot import pipeline
from gatebot.cli import options
from gatebot.cli.output import CliCommand, finish_verdict
from gatebot.run_folder import RunFolder


@click.command(cls=CliCommand)
@options.run_folder
def judge(folder: Path) -> None:
    """Stage 3: decide, and write RUN/verdict.json.

    \b
    Example:
      gatebot judge /tmp/run
    """
    finish_verdict(pipeline.judge(RunFolder(folder)))
