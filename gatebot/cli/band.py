"""`gatebot band`."""

from pathlib import Path

import click

from gatebot.calibration.band import read_accept_delta
from gatebot.cli import options
from gatebot.cli.output import CliCommand, finish


@click.command(cls=CliCommand)
@click.argument("metric")
@click.option("--file", type=options.FILE, required=True, help="A calibration.")
def band(metric: str, file: Path) -> None:
    """Print the gain that a metric must exceed under the band rule: twice its SD.

    \b
    Example:
      gatebot band ndcg@10 --file evals/search.calibration.json
    """
    delta = read_accept_delta(file, metric)
    finish(repr(delta), {"metric": metric, "accept_delta": delta})
