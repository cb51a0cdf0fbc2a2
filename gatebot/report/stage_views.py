"""What `gatebot plan` and `gatebot status` print about a run that has no verdict yet."""

from pathlib import Path

from gatebot.model.plan import Plan
from gatebot.report.tables import format_table
from gatebot.run.status import ConfirmationStatus, ShardStatus, summarise_states
from gatebot.text import counted, printable


def describe_plan(plan: Plan, folder: Path) -> str:
    """Return what will run, and the command to give next."""
    if plan.recalled:
        return f"The ledger has this tree's measurements. Next: gatebot run {folder}"
    if not plan.suites():
        return f"Nothing will run. For the verdict: gatebot judge {folder}"
    return f"Planned {counted(len(plan.suites()), 'suite')}. Next: gatebot run {folder}"


def render_statuses(shards: list[ShardStatus], confirmation: ConfirmationStatus | None) -> str:
    """Return the run's state, a row for each shard, and one for any confirmation."""
    headline = f"The run is {summarise_states([*shards, confirmation])}."
    rows = [
        (f"shard {each.shard}", each.state, counted(each.rounds, "round"), printable(each.cause or ""))
        for each in shards
    ]
    if confirmation:
        rows.append(("confirmation", confirmation.state, "", printable(confirmation.cause or "")))
    return f"{headline}\n{format_table(rows, indent=2)}" if rows else headline
