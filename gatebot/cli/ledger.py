"""`gatebot ledger`: show the attempts at confirmation."""

from pathlib import Path
from typing import TYPE_CHECKING

import click

from gatebot.cli.output import CliCommand, finish
from gatebot.text import counted

if TYPE_CHECKING:
    from gatebot.confirmation.ledger_summary import AttemptSummary, LedgerSummary


@click.command(cls=CliCommand)
@click.option(
    "--ref", default="HEAD", show_default=True, metavar="REF", help="The commit whose exam is meant."
)
def ledger(ref: str) -> None:
    """Show the attempts at confirmation, and how many are left.

    \b
    Example:
      gatebot ledger --ref origin/main
    """
    from gatebot.confirmation.ledger_summary import summarise_ledger
    from gatebot.git import Repository

    summary = summarise_ledger(Repository.open(Path.cwd()), ref)
    fields = summary._asdict()
    fields["attempts"] = [attempt._asdict() | {"at": attempt.at.isoformat()} for attempt in summary.attempts]
    finish(_format_summary(summary), fields)


def _format_summary(summary: "LedgerSummary") -> str:
    from gatebot.report.tables import format_table

    lines = []
    if summary.attempts:
        rows = [_format_attempt(attempt) for attempt in summary.attempts]
        lines.append(format_table(rows, indent=2))
    screened = counted(summary.screened, "tree")
    attempts = counted(len(summary.attempts), "attempt")
    lines.append(f"{screened} screened, {attempts} to confirm.")
    lines.append(f"{summary.left} of {counted(summary.budget, 'confirmation')} left for these cases.")
    if not summary.authenticated:
        lines.append("GATEBOT_LEDGER_KEY is not set, so the entries were not authenticated.")
    return "\n".join(lines)


def _format_attempt(attempt: "AttemptSummary") -> list[str]:
    return [
        str(attempt.number),
        f"{attempt.at:%Y-%m-%d %H:%M} UTC",
        f"head {attempt.head[:12]}",
        attempt.outcome or "no outcome",
        "spent" if attempt.spent else "not spent",
    ]
