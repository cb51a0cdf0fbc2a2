"""`gatebot doctor`."""

import os
from pathlib import Path

import click

from gatebot.cli.output import CliCommand, finish
from gatebot.doctor.checkup import collect_reasons, run_checks
from gatebot.doctor.checkup_view import render_checks, summarise_checks
from gatebot.git import Repository
from gatebot.init.tree import open_tree


@click.command(cls=CliCommand)
@click.option("--ref", metavar="REF", help="Check this commit. By default, the files as they are now.")
def doctor(ref: str | None) -> None:
    """Check the set-up, and with GITHUB_TOKEN or GH_TOKEN the repository's settings too.

    \b
    Example:
      gatebot doctor --ref origin/main
    """
    tree = open_tree(Repository.open(Path.cwd()), ref)
    checkup = run_checks(tree, os.environ)
    checks = summarise_checks(checkup)
    fields = {"commit": tree.commit or None, "checks": [check._asdict() for check in checks]}
    finish(render_checks(checks, tree.commit), fields, collect_reasons(checkup))
