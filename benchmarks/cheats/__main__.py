"""Play all branches or the named ones, and print what became of each."""

import sys
import tempfile
from pathlib import Path

import click

from benchmarks.cheats import publish
from benchmarks.cheats.catalogue import BRANCHES, play_all
from benchmarks.cheats.tables import format_results
from benchmarks.harness import cache_bytecode, describe_hardware


@click.command()
@click.argument("names", nargs=-1, type=click.Choice(list(BRANCHES)), metavar="[NAMES]...")
@click.option("--keep", type=click.Path(path_type=Path), help="A new folder for the repositories and runs.")
def main(names: tuple[str, ...], keep: Path | None) -> None:
    """Play the branches NAMES, or all of them and rewrite the docs. Exits 1 unless each ends as declared."""
    if keep and keep.exists():
        raise click.UsageError(f"{keep} exists. Name a new folder.")
    with tempfile.TemporaryDirectory(prefix="gatebot-benchmark-") as scratch:
        cache_bytecode(Path(scratch, "bytecode"))
        branches = [BRANCHES[name] for name in dict.fromkeys(names or BRANCHES)]
        results = play_all(branches, (keep or Path(scratch)).resolve())
    if not names:
        publish(results)
    click.echo(f"{format_results(results)}\n{describe_hardware()}")
    sys.exit(0 if all(result.as_declared for result in results) else 1)


if __name__ == "__main__":
    main()
