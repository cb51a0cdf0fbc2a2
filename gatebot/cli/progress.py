"""Shows progress on standard error: a bar in a terminal, and a line for each step in a log."""

import contextlib
import sys
import time
from collections.abc import Callable, Iterator

import click

from gatebot.text import format_duration


def announce(activity: str) -> None:
    """Print one line about what gatebot is doing."""
    click.echo(f"gatebot: {activity}", err=True)


@contextlib.contextmanager
def show_progress() -> Iterator[Callable[[str, int, int], None]]:
    """Yield a function to call with the activity, the steps done, and the most steps there can be (0 if unknown)."""
    if not sys.stderr.isatty():
        started = time.monotonic()
        yield lambda activity, done, most: announce(
            f"{activity} ({format_duration(time.monotonic() - started)})"
        )
        return

    # rich is slow to import, and only a terminal needs it.
    from rich.console import Console
    from rich.progress import BarColumn, Progress, SpinnerColumn, TextColumn, TimeElapsedColumn

    columns = (
        SpinnerColumn(),
        BarColumn(),
        TimeElapsedColumn(),
        TextColumn("{task.description}", markup=False),
    )
    with Progress(*columns, console=Console(stderr=True), transient=True) as bar:
        task = bar.add_task("planning", total=None)

        def update(activity: str, done: int, most: int) -> None:
            bar.update(task, description=activity, completed=done, total=most or None)

        yield update
