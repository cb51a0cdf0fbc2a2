"""`gatebot report`."""

from pathlib import Path

import click

from gatebot import pipeline
from gatebot.cli import options
from gatebot.cli.output import CliCommand, announce_page, finish_verdict
from gatebot.run_folder import RunFolder


@click.command(cls=CliCommand)
@options.run_folder
def report(folder: Path) -> None:
    """Stage 4: show the verdict, and write RUN/comment.md and RUN/report.html.

    \b
    Example:
      gatebot report /tmp/run
    """
    run_folder = RunFolder(folder)
    verdict = pipeline.report(run_folder)
    announce_page(run_folder)
    finish_verdict(verdict)
