"""`gatebot status`."""

from pathlib import Path

import click

from gatebot.cli import options
from gatebot.cli.output import CliCommand, finish
from gatebot.report.stage_views import render_shard_statuses
from gatebot.run.status import read_shard_statuses, summarise_states
from gatebot.run_folder import RunFolder


@click.command(cls=CliCommand)
@options.run_folder
def status(folder: Path) -> None:
    """Show how far each shard has come.

    \b
    Example:
      gatebot status /tmp/run
    """
    shards = read_shard_statuses(RunFolder(folder))
    fields = {"state": summarise_states(shards), "shards": [shard._asdict() for shard in shards]}
    finish(render_shard_statuses(shards), fields)
