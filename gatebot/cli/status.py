"""`gatebot status`."""

from pathlib import Path

import click

from gatebot.cli import options
from gatebot.cli.output import CliCommand, finish
from gatebot.report.stage_views import render_statuses
from gatebot.run.status import read_confirmation_status, read_shard_statuses, summarise_states
from gatebot.run_folder import RunFolder


@click.command(cls=CliCommand)
@options.run_folder
def status(folder: Path) -> None:
    """Show how far each shard and the confirmation have come.

    \b
    Example:
      gatebot status /tmp/run
    """
    run = RunFolder(folder)
    shards = read_shard_statuses(run)
    confirmation = read_confirmation_status(run)
    fields = {
        "state": summarise_states([*shards, confirmation]),
        "shards": [shard._asdict() for shard in shards],
        "confirmation": confirmation._asdict() if confirmation else None,
    }
    finish(render_statuses(shards, confirmation), fields)
