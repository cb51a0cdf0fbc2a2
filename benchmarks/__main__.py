"""Run all benchmarks or the named ones, and print one table."""

import importlib
import pkgutil
import sys
import tempfile
from pathlib import Path

import click

from benchmarks.harness import Figure, cache_bytecode, describe_hardware
from benchmarks.simulation.tables import format_markdown_table, replace_tables

PAGE = Path(__file__).parents[1] / "docs/benchmarks.md"
HEADS = ["Benchmark", "Figure", "Target", "Measured", "Met", "Detail"]


@click.command()
@click.argument("names", nargs=-1)
def main(names: tuple[str, ...]) -> None:
    """Run the benchmarks NAMES, or all of them and rewrite the docs. Exits 1 if one misses its target."""
    found = (info.name for info in pkgutil.iter_modules([str(Path(__file__).parent)]))
    modules = {name: importlib.import_module(f"benchmarks.{name}") for name in found if name != "__main__"}
    known = [name for name, module in modules.items() if hasattr(module, "measure")]
    unknown = [name for name in names if name not in known]
    if unknown:
        raise click.UsageError(f"There is no benchmark {unknown[0]}, only {', '.join(known)}.")

    rows = []
    met = True
    for name in names or known:
        click.echo(f"Running {name}", err=True)
        with tempfile.TemporaryDirectory(prefix="gatebot-benchmark-") as scratch:
            cache_bytecode(Path(scratch, "bytecode"))
            figures = list(modules[name].measure(Path(scratch)))
        met &= all(figure.met for figure in figures)
        # One that has a page of its own keeps its figures there.
        page = getattr(modules[name], "PAGE", None)
        if page and not names:
            missed = sum(not figure.met for figure in figures)
            link = f"[The figures]({page.name})"
            figures = [Figure(f"targets missed, of {len(figures)}", missed, "at most", 0, link)]
        for figure in figures:
            target = f"{figure.bound} {figure.target:g}"
            verdict = "yes" if figure.met else "NO"
            rows.append((name, figure.name, target, f"{figure.value:.3g}", verdict, figure.detail))

    text = f"{format_markdown_table(HEADS, rows)}\n{describe_hardware()}\n"
    click.echo(text)
    if not names:
        PAGE.write_text(replace_tables(PAGE.read_text("utf-8"), figures=text), "utf-8")
    sys.exit(0 if met else 1)


if __name__ == "__main__":
    main()
