"""Run the speed benchmark in a folder of your choice, so that it can be resumed or given more rounds."""

import sys
from pathlib import Path

import click

from benchmarks.speed import (
    COUNTED_ROUNDS,
    TIMED_ROUNDS,
    format_rates,
    list_good_clocks,
    measure_clocks,
    publish,
)


@click.command()
@click.argument("folder", type=click.Path(file_okay=False, resolve_path=True, path_type=Path))
@click.option("--timed", type=click.IntRange(3), default=TIMED_ROUNDS, help="Rounds of the two clocks.")
@click.option("--counted", type=click.IntRange(1), default=COUNTED_ROUNDS, help="Rounds of `instructions`.")
def main(folder: Path, timed: int, counted: int) -> None:
    """Record the rounds that FOLDER lacks, and rewrite the docs. Exits 1 unless a clock reaches every target."""
    folder.mkdir(parents=True, exist_ok=True)
    rates = measure_clocks(folder, timed, counted)
    publish(rates)
    click.echo(format_rates(rates))
    sys.exit(0 if list_good_clocks(rates) else 1)


if __name__ == "__main__":
    main()
