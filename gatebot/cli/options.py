"""Arguments and options that several commands take."""

from datetime import UTC, datetime
from pathlib import Path
from typing import Literal

import click

from gatebot.text import printable

FOLDER = click.Path(file_okay=False, path_type=Path)
FILE = click.Path(dir_okay=False, path_type=Path)

run_folder = click.argument("folder", metavar="RUN", type=FOLDER)
hold = click.option("--hold", is_flag=True, help="Ask only for no harm: every `improve` goal becomes `hold`.")
release = click.option(
    "--release",
    is_flag=True,
    help="Like --hold, with the exam taken from HEAD: a trusted tag against the last.",
)
jobs = click.option(
    "--jobs", type=click.IntRange(1), default=1, metavar="N", help="Run this many shards side by side."
)
no_cache = click.option("--no-cache", is_flag=True, help="Use nothing that an earlier run built or measured.")
seed = click.option(
    "--seed",
    type=click.IntRange(0, 2**31 - 1),
    metavar="N",
    help="Fix the order of the arms and GATEBOT_SEED. Random by default.",
)


def choose_demand(hold: bool, release: bool) -> Literal["improve", "hold", "release"]:
    """Return what the flags --hold and --release ask of the candidate."""
    if release:
        return "release"
    if hold:
        return "hold"
    return "improve"


def parse_time_option(ctx: click.Context, parameter: click.Parameter, text: str | None) -> datetime:
    """Parse an option's ISO 8601 time, as a click callback. The default is now, and the default zone UTC."""
    if text is None:
        return datetime.now(UTC)
    try:
        time = datetime.fromisoformat(text)
        return time.replace(tzinfo=time.tzinfo or UTC).astimezone(UTC)
    except (ValueError, OverflowError):
        raise click.BadParameter(
            f"{printable(text, 60)} is not a time such as 2030-01-31T12:00:00Z."
        ) from None


def parse_ref_name(text: str) -> str:
    """Return the name of a ref. Refuse a blank one, which is what an unset shell variable gives."""
    if not text.strip():
        raise click.BadParameter("it is empty. Name a branch, tag or commit.")
    return text


at = click.option(
    "--at",
    metavar="TIME",
    callback=parse_time_option,
    help="An ISO 8601 time in place of now. UTC unless it says otherwise.",
)
