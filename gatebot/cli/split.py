"""`gatebot split`: look at a split file, and rotate it."""

from datetime import UTC, datetime
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from gatebot.cli import options
from gatebot.cli.output import Group, finish
from gatebot.errors import GateError
from gatebot.text import counted, first_few, printable

if TYPE_CHECKING:
    from gatebot.exam.rotation import State


@click.group(cls=Group)
def split() -> None:
    """Show or rotate the cases that are held out."""


@split.command()
@click.option("--file", type=options.FILE, help="A split file. By default, each that HEAD's suites name.")
@click.option("--holdout-ids", is_flag=True, help="List the holdout's ids too. Keep them from the agent.")
def show(file: Path | None, holdout_ids: bool) -> None:
    """Show the size of each side, the fingerprint and the visible ids.

    \b
    Example:
      gatebot split show --file evals/split.json
    """
    from gatebot.exam.rotation import read_state
    from gatebot.exam.split import ids_on

    lines, splits = [], []
    for path in [file] if file else _configured():
        state = read_state(path)
        summary, fields = _described(path, state)
        fields["visible_ids"] = ids_on(state.split, "visible")
        lines += [*summary, f"  Visible: {first_few(fields['visible_ids'], 20) or 'none'}"]
        if holdout_ids:
            fields["holdout_ids"] = ids_on(state.split, "holdout")
            lines.append(f"  Holdout: {first_few(fields['holdout_ids'], fields['holdout']) or 'none'}")
        if state.unfinished():
            lines.append("  Its last rotation was interrupted. Repeat that command to finish it.")
        splits.append(fields)
    finish("\n".join(lines), {"splits": splits})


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
    from gatebot.exam import rotation
    from gatebot.model.config import SPLIT_HISTORY

    state, finished = rotation.rotate(file, n, seed, (date or datetime.now(UTC)).date().isoformat())
    summary, fields = _described(file, state)
    lines = [f"Finished the interrupted rotation of {printable(finished.date)}."] if finished else []
    lines += [f"Swapped {counted(n, 'case')} from each side.", *summary]
    lines.append(f"Commit it with {SPLIT_HISTORY}. A suite that has a calibration needs a new one.")
    finish("\n".join(lines), fields | {"swapped": n, "recovered": bool(finished)})


def _described(file: Path, state: "State") -> tuple[list[str], dict[str, Any]]:
    from gatebot.exam.split import fingerprint, ids_on

    fields: dict[str, Any] = {
        "file": printable(str(file)),
        "fingerprint": fingerprint(state.split),
        "visible": len(ids_on(state.split, "visible")),
        "holdout": len(ids_on(state.split, "holdout")),
        "rotations": len(state.history),
        "once_visible": state.once_visible(),
        "interrupted": bool(state.unfinished()),
    }
    lines = [
        "Split {file}: {visible:,} visible, {holdout:,} in the holdout".format_map(fields),
        "  Fingerprint: {fingerprint}".format_map(fields),
        "  Rotations: {rotations:,}. Holdout cases that were ever visible: {once_visible:,}".format_map(
            fields
        ),
    ]
    return lines, fields


def _configured() -> list[Path]:
    from gatebot.git import Repository
    from gatebot.protect.policy import load_policy

    repository = Repository.open(Path.cwd())
    policy = load_policy(repository, repository.resolve("HEAD"))
    paths = [suite.split for suite in policy.config.suites.values() if suite.split] if policy else []
    if not paths:
        raise GateError("usage", "No suite in HEAD has a `split`.", "Name a split file with --file.")
    return [repository.root / path for path in dict.fromkeys(paths)]
