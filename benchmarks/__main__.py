"""Run all benchmarks or the named ones, print their figures, and put them in the docs."""

import importlib
import pkgutil
import sys
import tempfile
from pathlib import Path

import click

from benchmarks.harness import Figure, cache_bytecode, describe_hardware
from benchmarks.page import PAGE, format_markdown_table, read_rows, write_tables

HEADS = ["Benchmark", "Figure", "Target", "Measured", "Detail"]
# Each of these writes tables of its own, so the common table only counts its misses.
WITH_OWN_TABLES = ("cheats", "error_rates", "nights", "speed")


@click.command()
@click.argument("names", nargs=-1)
def main(names: tuple[str, ...]) -> None:
    """Run the benchmarks NAMES, or all, and rewrite their figures in the docs. Exits 1 if one misses its target."""
    found = (info.name for info in pkgutil.iter_modules([str(Path(__file__).parent)]))
    modules = {name: importlib.import_module(f"benchmarks.{name}") for name in found if name != "__main__"}
    known = [name for name, module in modules.items() if hasattr(module, "measure")]
    unknown = [name for name in names if name not in known]
    if unknown:
        raise click.UsageError(f"There is no benchmark {unknown[0]}, only {', '.join(known)}.")

    met = True
    for name in names or known:
        click.echo(f"Running {name}", err=True)
        with tempfile.TemporaryDirectory(prefix="gatebot-benchmark-") as scratch:
            cache_bytecode(Path(scratch, "bytecode"))
            figures = list(modules[name].measure(Path(scratch)))
        met &= all(figure.met for figure in figures)
        click.echo(format_markdown_table(HEADS, [format_row(name, figure) for figure in figures]))
        publish(name, figures)
    click.echo(describe_hardware())
    sys.exit(0 if met else 1)


def format_row(name: str, figure: Figure) -> list[str]:
    sign = "≥" if figure.bound == "at least" else "≤"
    measured = f"{figure.value:.3g}" if figure.met else f"**{figure.value:.3g}, missed**"
    return [name, figure.name, f"{sign}{figure.target:g}", measured, figure.detail]


def publish(name: str, figures: list[Figure]) -> None:
    """Replace one benchmark's rows in the common table."""
    if name in WITH_OWN_TABLES:
        missed = [figure.name for figure in figures if not figure.met]
        figures = [Figure(f"targets missed, of {len(figures)}", len(missed), "at most", 0, "; ".join(missed))]
    rows = [row for row in read_rows(PAGE, "figures") if row[0] != name]
    rows += [format_row(name, figure) for figure in figures]
    rows.sort(key=lambda row: row[0])
    write_tables(PAGE, figures=format_markdown_table(HEADS, rows), hardware=f"{describe_hardware()}.\n")


if __name__ == "__main__":
    main()
