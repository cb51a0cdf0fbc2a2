"""`gatebot staged`."""

from pathlib import Path

import click

from gatebot.cli.output import CliCommand, finish
from gatebot.git import Repository
from gatebot.protect.staged import find_staged_changes
from gatebot.report.staged_warning import render_staged_warning
from gatebot.text import storable


@click.command(cls=CliCommand)
def staged() -> None:
    """Warn if the next commit changes a protected path.

    It is meant as a pre-commit hook, so a warning exits 0.

    \b
    Example:
      git add evals && gatebot staged
    """
    rules = find_staged_changes(Repository.open(Path.cwd()))
    changes = [{"path": storable(path), "rule": storable(rule)} for path, rule in rules.items()]
    finish(render_staged_warning(rules), {"changes": changes})
