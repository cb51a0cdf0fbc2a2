"""`gatebot cancel`."""

from pathlib import Path

import click

from gatebot.cli import options
from gatebot.cli.output import CliCommand, finish
from gatebot.run_folder import RunFolder


@click.command(cls=CliCommand)
@options.run_folder
def cancel(folder: Path) -> None:
    """Stop a run's workers, for good. A cancelled run never passes.

    \b
    Example:
      gatebot cancel /tmp/run
    """
    RunFolder(folder).cancel()
    finish("The run is cancelled.", {"state": "cancelled"})
