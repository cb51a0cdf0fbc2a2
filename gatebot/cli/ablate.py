"""`gatebot ablate`."""

import re
import tempfile
from pathlib import Path

import click

from gatebot import ablate as ablation
from gatebot.cli.output import CliCommand, finish
from gatebot.cli.progress import announce, show_progress
from gatebot.git import Repository
from gatebot.report.ablation_view import list_condition_fields, list_condition_reasons, render_ablation
from gatebot.text import printable

# NAME=VALUE, unless gatebot sets that name itself.
CONDITION = re.compile(r"(?!HOME=|TMPDIR=|GATEBOT_)([A-Za-z_][A-Za-z0-9_]*)=(.*)", re.DOTALL)


def _parse_conditions(
    ctx: click.Context, parameter: click.Parameter, texts: tuple[str, ...]
) -> dict[str, dict[str, str]]:
    """Return the environment of each condition, by the name that it is shown under."""
    conditions = {}
    for text in texts:
        match = CONDITION.fullmatch(text)
        if not match:
            raise click.BadParameter(
                f"{printable(text, 60)} is not NAME=VALUE, with a name that gatebot leaves free."
            )
        conditions[printable(text, 200)] = {match[1]: match[2]}
    return conditions


@click.command(cls=CliCommand)
@click.argument("ref")
@click.option(
    "--env",
    "conditions",
    multiple=True,
    required=True,
    metavar="NAME=VALUE",
    callback=_parse_conditions,
    help="A variable to set. Repeatable: each is compared with a run that has none.",
)
def ablate(ref: str, conditions: dict[str, dict[str, str]]) -> None:
    """Measure one commit with a feature on or off, with no pull request.

    \b
    Example:
      gatebot ablate main --env RERANK=1 --env STEMMER=none
    """
    repository = Repository.open(Path.cwd())
    folder = Path(tempfile.mkdtemp(prefix="gatebot-run-"))
    logs = folder / "logs"
    try:
        with show_progress() as progress:
            results = dict(
                ablation.ablate(repository, ref, conditions, logs, lambda activity: progress(activity, 0, 0))
            )
    finally:
        if logs.exists():
            announce(f"the run folder is {folder}")
        else:
            folder.rmdir()
    fields = {"conditions": list_condition_fields(results)}
    finish(render_ablation(results), fields, list_condition_reasons(results))
