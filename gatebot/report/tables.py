"""Lay out rows of text in columns, for the terminal."""

import io
import sys
import textwrap
from collections.abc import Iterable, Sequence

COLUMN_GAP = 2


def format_table(rows: Iterable[Sequence[str]], header: Sequence[str] | None = None, indent: int = 0) -> str:
    """Return the rows in left-aligned columns, with no newline at the end.

    No cell is wrapped, cut or read as markup. A cell keeps the style that `click.style` gave it, so text from a
    user or a candidate must go through `printable` first.
    """
    # rich is slow to import, and most commands print no table.
    from rich.console import Console
    from rich.table import Table
    from rich.text import Text

    table = Table.grid(padding=(0, COLUMN_GAP))
    if header:
        rows = [header, *rows]
    for row in rows:
        table.add_row(*(Text.from_ansi(cell) for cell in row))

    output = io.StringIO()
    # The size and the colours are given, so that nothing depends on the terminal or the environment.
    console = Console(file=output, width=sys.maxsize, height=1, color_system="standard", no_color=False)
    console.print(table)
    lines = [line.rstrip(" ") for line in output.getvalue().splitlines()]
    return textwrap.indent("\n".join(lines), " " * indent)
