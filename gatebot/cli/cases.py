"""`gatebot cases`: grow the exam."""

import contextlib
import shlex
from collections.abc import Mapping
from datetime import datetime
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal

import click

from gatebot.cli import options
from gatebot.cli.options import read_time
from gatebot.cli.output import Group, finish
from gatebot.errors import GateError
from gatebot.text import counted, first_few, printable

if TYPE_CHECKING:
    from gatebot.model.curation import Panel

EXISTING_FOLDER = click.Path(exists=True, file_okay=False, path_type=Path)
suite_name = click.option("--suite", metavar="NAME", help="Needed if several suites have cases.")


@click.group(cls=Group)
def cases() -> None:
    """Add, validate, freeze, count and mine cases. These work on the checkout's files."""


@cases.command()
@click.argument("files", metavar="FILE...", nargs=-1, required=True, type=options.FILE)
@click.option("--judge", "judges", multiple=True, metavar="NAME", help="By default, `protect.approvers`.")
@click.option(
    "--alias", "aliases", multiple=True, metavar="OLD=NEW", help="Replace an id. Or a file of such lines."
)
@click.option(
    "--side", type=click.Choice(["visible", "holdout"]), default="visible", help="Where new cases go."
)
@suite_name
def add(
    files: tuple[Path, ...],
    judges: tuple[str, ...],
    aliases: tuple[str, ...],
    side: Literal["visible", "holdout"],
    suite: str | None,
) -> None:
    """Turn reviewed records into cases. --judge and --alias can be repeated.

    \b
    Example:
      gatebot cases add reviewed.jsonl --judge search-team --alias doc_8841=dates.parse
    """
    from gatebot.curation.aliases import Aliases
    from gatebot.curation.checkout import Checkout
    from gatebot.curation.intake import add_records, cases_file
    from gatebot.curation.records import read_records

    checkout, local = Checkout(Path.cwd(), suite), Aliases(aliases)
    cases_file(checkout)
    if not (listed := {judge.casefold() for judge in judges or checkout.config.protect.approvers}):
        raise GateError("usage", "No judge is listed.", "Name each with --judge, or in `protect.approvers`.")
    records = [record for file in files for record in read_records(file, checkout.suite, local)]
    judged_records = [record for record in records if record.provenance.judge.casefold() in listed]
    done = add_records(checkout, judged_records, side)
    lines = [
        f"Read {counted(len(records), 'record')}: {done.new_records:,} new.",
        f"Cases: {done.added:,} added, {done.updated:,} updated, {done.withdrawn:,} withdrawn.",
        f"Commit {', '.join(done.written)}." if done.written else "No file changed.",
    ]
    if done.unmatched:
        lines.insert(
            2,
            f"No case matches {counted(done.unmatched, 'rejection')}. To withdraw one, give the same --alias.",
        )
    if ignored := len(records) - len(judged_records):
        others = sorted({r.provenance.judge for r in records} - {r.provenance.judge for r in judged_records})
        lines.insert(
            1, f"Ignored {counted(ignored, 'record')} from judges who are not listed: {first_few(others)}."
        )
    finish("\n".join(lines), {"records": len(records), "ignored": ignored, **done._asdict()})


@cases.command()
@click.argument("folder", required=False, type=EXISTING_FOLDER)
@click.option("--holdout-ids", is_flag=True, help="Name invalid holdout cases too. Keep them from the agent.")
@suite_name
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
    from gatebot.curation.checkout import Checkout, on_its_own

    if folder and suite:
        raise GateError("usage", "A folder is checked on its own.", "Give FOLDER or --suite, not both.")
    with on_its_own(folder) if folder else contextlib.nullcontext(Checkout(Path.cwd(), suite)) as checkout:
        total, invalid, unread, reasons = validation.validate(checkout, _announce, holdout_ids=holdout_ids)
    text = f"{total - invalid:,} of {counted(total, 'case')} valid."
    if checkout.suite.holdout:
        text += " The sealed holdout was not read."
    if unread:
        text += f' The gate refuses the {counted(unread, "task")} still marked "needs_review".'
    finish(text, {"cases": total, "invalid": invalid, "needs_review": unread}, reasons)


@cases.command()
@click.option("--size", type=click.IntRange(1), metavar="N", help="The number of cases to wait for.")
@click.option(
    "--at",
    metavar="TIME",
    callback=lambda context, option, text: None if text is None else read_time(context, option, text),
    help="The cut, in ISO 8601. Now by default.",
)
@suite_name
def freeze(size: int | None, at: datetime | None, suite: str | None) -> None:
    """Record a panel's cut, and freeze the panel once it is full. Exits 1 until then.

    \b
    Example:
      gatebot cases freeze --size 30
    """
    from gatebot.curation.checkout import Checkout
    from gatebot.curation.panel import advance, members_path
    from gatebot.model.base import Reason

    checkout = Checkout(Path.cwd(), suite)
    panel, admitted, left_out = advance(checkout, size, at, _announce)
    members, reasons = members_path(checkout), []
    lines = [_described(panel), *([f"Left out: {_tally(left_out)}."] if left_out else [])]
    commit = f"Commit {checkout.shown(members.parent)}"
    if panel.population:
        lines.append(f'{commit}. To run it, give a suite `cases = "{checkout.shown(members)}"`.')
    else:
        message = f"The panel has {admitted:,} of its {counted(panel.size, 'case')}."
        advice = f"{commit}, and run this again when more have arrived."
        reasons = [Reason(code="panel-incomplete", message=message, advice=advice)]
    fields = {"panel": panel.model_dump(mode="json"), "admitted": admitted, "left_out": left_out}
    finish("\n".join(lines), fields, reasons)


@cases.command()
@suite_name
def show(suite: str | None) -> None:
    """Count the cases by split and by source. It names none.

    \b
    Example:
      gatebot cases show --suite search
    """
    from gatebot.curation.checkout import Checkout
    from gatebot.curation.panel import read_panel
    from gatebot.curation.provenance import origins_of, source_counts

    checkout = Checkout(Path.cwd(), suite)
    visible, holdout = checkout.sides()
    origins, total = origins_of(checkout, [*visible, *holdout]), len(visible) + len(holdout)
    sources, known, panel = source_counts(origins.values()), len(origins), read_panel(checkout)
    sealed = bool(checkout.suite.holdout)
    held = "and a sealed holdout that is not judged_records" if sealed else f"{len(holdout):,} in the holdout"
    lines = [
        f"Suite {checkout.name}: {counted(total, 'case')}, {len(visible):,} visible, {held}",
        *(f"  From {printable(source, 80)}: {number:,}" for source, number in sources.items()),
        f"  Of unknown provenance: {total - known:,}",
        f"Provenance coverage: at least {100 * known // total}%",
        *([_described(panel)] if panel else []),
    ]
    fields = {
        "suite": checkout.name,
        "cases": total,
        "split": {"visible": len(visible), "holdout": None if sealed else len(holdout)},
        "sources": sources,
        "provenance": {"known": known, "unknown": total - known, "coverage_at_least": known / total},
        "panel": panel.model_dump(mode="json") if panel else None,
    }
    finish("\n".join(lines), fields)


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
    from gatebot.curation.mining.miner import Miner
    from gatebot.model.base import Reason

    miner = Miner(repo, out)
    fields: dict[str, Any]
    if log:
        try:
            episodes = read_episodes(log)
        except GateError as error:
            finish("Episodes: unavailable.", {"episodes": None, "tasks": None}, [Reason.of(error)])
        miner.from_episodes(episodes)
        found, fields = counted(len(episodes), "episode"), {"episodes": len(episodes)}
    else:
        commits = miner.from_history()
        found, fields = f"{counted(commits, 'commit')} on topic", {"commits": commits}
    lines = [f"Found {found}. Wrote {counted(miner.written, 'task')}."]
    lines += [f"Skipped: {_tally(miner.skipped)}."] if miner.skipped else []
    lines += ["This clone is shallow, so older history was not read."] if miner.shallow else []
    if miner.written:
        lines.append(
            f"Review each, and try them with `gatebot cases validate {printable(shlex.quote(str(out)))}`."
        )
    finish(
        "\n".join(lines),
        fields | {"tasks": miner.written, "skipped": miner.skipped, "shallow": miner.shallow},
    )


def _announce(activity: str) -> None:
    click.echo(f"gatebot: {activity}", err=True)


def _tally(counts: Mapping[str, int]) -> str:
    return ", ".join(f"{number:,} {cause.replace('_', ' ')}" for cause, number in sorted(counts.items()))


def _described(panel: "Panel") -> str:
    state = f"frozen as {panel.population}" if panel.population else "not frozen yet"
    late = f" (declared later, at {panel.declared_at:%FT%TZ})" if panel.declared_at > panel.cut else ""
    return f"Panel: {counted(panel.size, 'case')} after {panel.cut:%FT%TZ}{late}, {state}."
