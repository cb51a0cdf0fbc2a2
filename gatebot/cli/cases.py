"""`gatebot cases`: grow the exam."""

import contextlib
from datetime import datetime
from pathlib import Path
from typing import Literal

import click

from gatebot.cli import options
from gatebot.cli.output import CliGroup, finish
from gatebot.cli.progress import announce
from gatebot.errors import GateError
from gatebot.text import counted

EXISTING_FOLDER = click.Path(exists=True, file_okay=False, path_type=Path)
suite_option = click.option("--suite", metavar="NAME", help="Needed if several suites have cases.")
judge_option = click.option(
    "--judge", "judges", multiple=True, metavar="NAME", help="By default, `protect.approvers`."
)
consensus_option = click.option(
    "--consensus",
    "quorum",
    type=click.IntRange(1),
    metavar="N",
    help="Keep a case only while N listed judges agree on it.",
)


def _read_optional_time(context: click.Context, option: click.Parameter, text: str | None) -> datetime | None:
    return None if text is None else options.parse_time_option(context, option, text)


@click.group(cls=CliGroup)
def cases() -> None:
    """Add, validate, freeze, count and mine cases. These work on the checkout's files."""


@cases.command()
@click.argument("files", metavar="FILE...", nargs=-1, type=options.FILE)
@judge_option
@consensus_option
@click.option(
    "--alias", "aliases", multiple=True, metavar="OLD=NEW", help="Replace an id. Or a file of such lines."
)
@click.option(
    "--side", type=click.Choice(["visible", "holdout"]), default="visible", help="Where new cases go."
)
@suite_option
def add(
    files: tuple[Path, ...],
    judges: tuple[str, ...],
    quorum: int | None,
    aliases: tuple[str, ...],
    side: Literal["visible", "holdout"],
    suite: str | None,
) -> None:
    """Turn reviewed records into cases. --judge and --alias can be repeated.

    With --consensus, FILE is optional, and every case that was added earlier is decided again.

    \b
    Example:
      gatebot cases add reviewed.jsonl --judge search-team --alias doc_8841=dates.parse
    """
    from gatebot.curation.aliases import Aliases
    from gatebot.curation.checkout import Checkout
    from gatebot.curation.consensus import Consensus
    from gatebot.curation.intake import add_records, collect_records, list_judges
    from gatebot.curation.views import describe_intake

    if not (files or quorum):
        raise click.MissingParameter(param_hint="'FILE...'", param_type="argument")
    checkout = Checkout(Path.cwd(), suite)
    listed = list_judges(checkout, judges)
    records = collect_records(checkout, files, listed, Aliases(aliases))
    result = add_records(checkout, records.listed, side, Consensus(quorum, listed) if quorum else None)
    ignored = len(records.ignored)
    fields = {"records": len(records.listed) + ignored, "ignored": ignored, **result._asdict()}
    fields["disagreements"] = [disagreement._asdict() for disagreement in result.disagreements]
    finish(describe_intake(records, result), fields)


@cases.command()
@click.option("--source", required=True, metavar="NAME", help="The `source` of the records.")
@judge_option
@consensus_option
@suite_option
def remove(source: str, judges: tuple[str, ...], quorum: int | None, suite: str | None) -> None:
    """Remove the records and cases that came from one source, and say what still holds them.

    \b
    Example:
      gatebot cases remove --source chat
    """
    from gatebot.curation.checkout import Checkout
    from gatebot.curation.consensus import Consensus
    from gatebot.curation.intake import list_judges
    from gatebot.curation.removal import remove_source
    from gatebot.curation.views import describe_removal

    if judges and not quorum:
        raise GateError("usage", "--judge says whom --consensus counts.", "Give both, or neither.")
    checkout = Checkout(Path.cwd(), suite)
    consensus = Consensus(quorum, list_judges(checkout, judges)) if quorum else None
    removal = remove_source(checkout, source, consensus)
    finish(describe_removal(source, removal, sealed=bool(checkout.suite.holdout)), removal._asdict())


@cases.command()
@click.argument("folder", required=False, type=EXISTING_FOLDER)
@click.option("--holdout-ids", is_flag=True, help="Name invalid holdout cases too. Keep them from the agent.")
@suite_option
def validate(folder: Path | None, holdout_ids: bool, suite: str | None) -> None:
    """Check a suite's cases, or the task or tasks in FOLDER on their own. Exits 1 if one is invalid.

    A task's fixture must fail its check, its solution must pass, and neither its prompt nor its fixture may
    give the answer away.

    \b
    Examples:
      gatebot cases validate
      gatebot cases validate ../mined
    """
    from gatebot.curation import validation
    from gatebot.curation.checkout import Checkout, open_tasks_alone
    from gatebot.curation.views import describe_validation

    if folder and suite:
        raise GateError("usage", "A folder is checked on its own.", "Give FOLDER or --suite, not both.")
    opened = open_tasks_alone(folder) if folder else contextlib.nullcontext(Checkout(Path.cwd(), suite))
    with opened as checkout:
        total, invalid, unreviewed, reasons, has_unread_holdout = validation.validate(
            checkout, announce, holdout_ids=holdout_ids
        )
    text = describe_validation(total, invalid, unreviewed, sealed=has_unread_holdout)
    finish(text, {"cases": total, "invalid": invalid, "needs_review": unreviewed}, reasons)


@cases.command()
@click.option("--size", type=click.IntRange(1), metavar="N", help="The number of cases to wait for.")
@click.option(
    "--at",
    metavar="TIME",
    callback=_read_optional_time,
    help="The cut, in ISO 8601. Now by default.",
)
@suite_option
def freeze(size: int | None, at: datetime | None, suite: str | None) -> None:
    """Record a panel's cut, and freeze the panel once it is full. Exits 1 until then.

    \b
    Example:
      gatebot cases freeze --size 30
    """
    from gatebot.curation.checkout import Checkout
    from gatebot.curation.panel import advance_panel, locate_members
    from gatebot.curation.views import describe_panel_progress

    checkout = Checkout(Path.cwd(), suite)
    progress = advance_panel(checkout, size, at, announce)
    members = locate_members(checkout)
    text, reasons = describe_panel_progress(
        progress, checkout.format_path(members.parent), checkout.format_path(members)
    )
    fields = {
        "panel": progress.panel.model_dump(mode="json"),
        "admitted": progress.admitted,
        "left_out": progress.left_out,
    }
    finish(text, fields, reasons)


@cases.command()
@suite_option
def show(suite: str | None) -> None:
    """Count the cases by split and by source, and those that are grounded. It names none.

    \b
    Example:
      gatebot cases show --suite search
    """
    from gatebot.curation.checkout import Checkout
    from gatebot.curation.counts import count_cases
    from gatebot.curation.panel import read_panel
    from gatebot.curation.views import build_counts_json, describe_counts

    checkout = Checkout(Path.cwd(), suite)
    counts = count_cases(checkout, announce)
    panel = read_panel(checkout)
    finish(describe_counts(checkout.name, counts, panel), build_counts_json(checkout.name, counts, panel))


@cases.command()
@click.argument("repo", type=EXISTING_FOLDER)
@click.option("--out", type=options.FOLDER, required=True, metavar="DIR", help="A folder outside REPO.")
@click.option("--from-log", "log", type=options.FILE, help="Mine a JSON Lines log of commands instead.")
def mine(repo: Path, out: Path, log: Path | None) -> None:
    """Draft tasks from the history of REPO's HEAD, which is never checked out or run.

    \b
    Example:
      gatebot cases mine . --out ../mined
    """
    from gatebot.curation.mining.episodes import read_episodes
    from gatebot.curation.mining.miner import TaskMiner
    from gatebot.curation.views import describe_mining
    from gatebot.model.base import Reason

    miner = TaskMiner(repo, out)
    if log:
        try:
            episodes = read_episodes(log)
        except GateError as error:
            finish("Episodes: unavailable.", {"episodes": None, "tasks": None}, [Reason.of(error)])
        miner.mine_episodes(episodes)
        found = counted(len(episodes), "episode")
        found_fields = {"episodes": len(episodes)}
    else:
        commits = miner.mine_history()
        found = f"{counted(commits, 'commit')} on topic"
        found_fields = {"commits": commits}
    fields = {**found_fields, "tasks": miner.written, "skipped": miner.skipped, "shallow": miner.shallow}
    finish(describe_mining(miner, found, out), fields)
