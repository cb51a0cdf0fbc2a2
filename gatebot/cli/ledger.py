"""`gatebot ledger`."""

from pathlib import Path

import click

from gatebot.cli.output import Command, finish
from gatebot.text import counted


@click.command(cls=Command)
@click.option(
    "--ref", default="HEAD", show_default=True, metavar="REF", help="The commit whose exam is meant."
)
def ledger(ref: str) -> None:
    """Show the attempts at confirmation, and how many are left.

    \b
    Example:
      gatebot ledger --ref origin/main
    """
    from gatebot.confirmation.ledger_summary import summarise
    from gatebot.git import Repository

    summary = summarise(Repository.open(Path.cwd()), ref)
    lines = [
        f"{each.number:>6}  {each.at:%Y-%m-%d %H:%M} UTC  head {each.head[:12]}  {each.outcome or 'no outcome'}"
        for each in summary.attempts
    ]
    lines.append(
        f"{counted(summary.screened, 'tree')} screened, {counted(len(summary.attempts), 'attempt')} to confirm."
    )
    lines.append(f"{summary.left} of {counted(summary.budget, 'confirmation')} left for these cases.")
    if not summary.authenticated:
        lines.append("GATEBOT_LEDGER_KEY is not set, so the entries were not authenticated.")
    attempts = [each._asdict() | {"at": each.at.isoformat()} for each in summary.attempts]
    finish("\n".join(lines), summary._asdict() | {"attempts": attempts})
