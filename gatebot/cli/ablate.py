"""`gatebot ablate`."""

import re
import tempfile
from pathlib import Path
from typing import TYPE_CHECKING

import click

from gatebot.cli.output import Command, finish
from gatebot.cli.progress import progress_bar
from gatebot.text import counted, printable

if TYPE_CHECKING:
    from gatebot.judge.findings import Findings

SETTING = re.compile(r"(?!HOME=|TMPDIR=|GATEBOT_)([A-Za-z_][A-Za-z0-9_]*)=(.*)", re.DOTALL)


def _conditions(
    ctx: click.Context, parameter: click.Parameter, texts: tuple[str, ...]
) -> dict[str, dict[str, str]]:
    conditions = {}
    for text in texts:
        if not (found := SETTING.fullmatch(text)):
            raise click.BadParameter(
                f"{printable(text, 60)} is not NAME=VALUE, with a name that gatebot leaves free."
            )
        conditions[printable(text, 200)] = {found[1]: found[2]}
    return conditions


@click.command(cls=Command)
@click.argument("ref")
@click.option(
    "--env",
    "conditions",
    multiple=True,
    required=True,
    metavar="NAME=VALUE",
    callback=_conditions,
    help="A condition. Repeatable: each is held against none.",
)
def ablate(ref: str, conditions: dict[str, dict[str, str]]) -> None:
    """Measure one commit with a feature on or off, with no pull request.

    \b
    Example:
      gatebot ablate main --env RERANK=1 --env STEMMER=none
    """
    from gatebot import ablate as ablation
    from gatebot.git import Repository

    repository, logs = Repository.open(Path.cwd()), Path(tempfile.mkdtemp(prefix="gatebot-run-"), "logs")
    try:
        with progress_bar() as progress:
            found = dict(
                ablation.ablate(repository, ref, conditions, logs, lambda activity: progress(activity, 0, 0))
            )
    finally:
        if logs.exists():
            click.echo(f"gatebot: the run folder is {logs.parent}", err=True)
        else:
            logs.parent.rmdir()
    reasons = [
        r.replace(message=f"With {name}: {r.message}") for name, each in found.items() for r in each.reasons
    ]
    listed = [
        {
            "env": name,
            "metrics": [row.model_dump() for row in each.metrics],
            "suites": [s.model_dump() for s in each.suites],
        }
        for name, each in found.items()
    ]
    finish(_table(found), {"conditions": listed}, reasons)


def _table(found: "dict[str, Findings]") -> str:
    from gatebot.report import figures

    rows: list[tuple[str, ...]] = [
        (
            name,
            printable(f"{row.suite}/{row.metric}"),
            *figures.pair(row.base, row.candidate),
            f"{figures.difference(row)} ({figures.interval(row)})",
            figures.drawing(row),
            "unchanged" if row.low == row.high == 0 else row.outcome,
        )
        for name, each in found.items()
        for row in each.metrics
    ]
    if not rows:
        return ""
    rows.insert(0, ("Condition", "Metric", "Without", "With", "Difference", "worse ← → better", "Outcome"))
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    lines = ["  ".join(map(str.ljust, row, widths)).rstrip() for row in rows]
    errored = [
        f"{'Without' if arm == 'base' else 'With'} {name}, {printable(suite.suite)} "
        f"had {counted(number, 'errored or missing case')}."
        for name, each in found.items()
        for suite in each.suites
        for arm, number in suite.errored.items()
        if number
    ]
    return "\n".join([*lines, "", figures.LEGEND, *errored])
