"""Write measured tables into the page that publishes them."""

import re
from collections.abc import Iterable, Sequence
from pathlib import Path

PAGE = Path(__file__).parents[1] / "docs/measurements.md"


def format_markdown_table(header: list[str], rows: Iterable[Sequence[str]]) -> str:
    """Return a Markdown table."""
    separator = ["---"] * len(header)
    return "".join(f"| {' | '.join(row)} |\n" for row in (header, separator, *rows))


def read_rows(page: Path, name: str) -> list[list[str]]:
    """Return the cells of the page's table of that name, without its header."""
    text = page.read_text("utf-8")
    start, end = _find_block(text, name)
    lines = [line for line in text[start:end].splitlines() if line.startswith("|")]
    return [line.removeprefix("| ").removesuffix(" |").split(" | ") for line in lines[2:]]


def write_tables(page: Path, **tables: str) -> None:
    """Replace the page's `<!-- measured: NAME -->` block with the table of that name, for each table."""
    text = page.read_text("utf-8")
    for name, table in tables.items():
        start, end = _find_block(text, name)
        text = text[:start] + table + text[end:]
    page.write_text(text, "utf-8")


def _find_block(text: str, name: str) -> tuple[int, int]:
    block = re.search(rf"<!-- measured: {name} -->\n(.*?)<!-- end -->", text, re.DOTALL)
    if not block:
        raise ValueError(f"The page has no block for the table {name}.")
    return block.span(1)
