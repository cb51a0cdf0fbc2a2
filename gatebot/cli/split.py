"""`gatebot split`: seal a holdout, look at a split file, and rotate it."""

from datetime import UTC, datetime
from pathlib import Path

import click

from gatebot.cli import options
from gatebot.cli.output import CliGroup, finish
from gatebot.errors import GateError


@click.group(cls=CliGroup)
def split() -> None:
    """Seal, show or rotate the cases that are held out."""


@split.command()
@click.option("--cases", type=options.FILE, required=True, help="The JSON Lines file to take them from.")
@click.option("--out", type=options.FILE, required=True, help="The sealed file. One that exists is added to.")
@click.option(
    "--share",
    type=float,
    default=0.4,
    show_default=True,
    help="Of the cases that no earlier run left visible.",
)
def seal(cases: Path, out: Path, share: float) -> None:
    """Move a share of the cases into a holdout that is encrypted under GATEBOT_HOLDOUT_KEY.

    \b
    Example:
      gatebot split seal --cases evals/cases.jsonl --out evals/holdout.sealed
    """
    from gatebot.curation.seal_view import describe_sealing
    from gatebot.curation.sealing import seal_cases
    from gatebot.sandbox.holdout_keys import HOLDOUT_KEY_VARIABLE, read_holdout_key

    if not 0 < share <= 1:
        raise GateError(
            "usage", f"--share is {share:g}.", "Give a fraction above 0 and up to 1, such as 0.4."
        )
    key = read_holdout_key(HOLDOUT_KEY_VARIABLE)
    if not key:
        advice = f"Make one, and keep a copy: export {HOLDOUT_KEY_VARIABLE}=$(openssl rand -hex 32)"
        if out.exists():
            advice = "Set it to the key that the file was sealed with."
        raise GateError("unset-variable", f"{HOLDOUT_KEY_VARIABLE} is not set.", advice)
    finish(*describe_sealing(cases, seal_cases(cases, out, share, key), len(key)))


@split.command()
@click.option("--file", type=options.FILE, help="A split file. By default, each that HEAD's suites name.")
@click.option("--holdout-ids", is_flag=True, help="List the holdout's ids too. Keep them from the agent.")
def show(file: Path | None, holdout_ids: bool) -> None:
    """Show the size of each side, the fingerprint and the visible ids.

    \b
    Example:
      gatebot split show --file evals/split.json
    """
    from gatebot.exam.configured_splits import find_configured_splits
    from gatebot.exam.rotation import read_split_state
    from gatebot.exam.split_view import describe_split

    paths = [file] if file else find_configured_splits(Path.cwd())
    texts = []
    splits = []
    for path in paths:
        text, fields = describe_split(path, read_split_state(path), holdout_ids=holdout_ids)
        texts.append(text)
        splits.append(fields)
    finish("\n".join(texts), {"splits": splits})


@split.command()
@click.option("--file", type=options.FILE, required=True, help="The split file.")
@click.option(
    "--count", "n", type=click.IntRange(1), required=True, metavar="N", help="Cases from each side."
)
@click.option("--seed", required=True, help="Any text. With the date, it chooses the cases.")
@click.option(
    "--date", type=click.DateTime(["%Y-%m-%d"]), metavar="YYYY-MM-DD", help="Today in UTC by default."
)
def rotate(file: Path, n: int, seed: str, date: datetime | None) -> None:
    """Swap cases between the sides, and record that in split-history.jsonl.

    \b
    Example:
      gatebot split rotate --file evals/split.json --count 10 --seed monthly
    """
    from gatebot.exam.configured_splits import find_split_clusters
    from gatebot.exam.rotation import rotate_split
    from gatebot.exam.split_view import describe_rotation

    day = (date or datetime.now(UTC)).date()
    state, recovered = rotate_split(file, n, seed, day.isoformat(), find_split_clusters(file))
    text, fields = describe_rotation(file, state, n, recovered)
    finish(text, fields)
