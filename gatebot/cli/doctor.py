"""`gatebot doctor`."""

import os
from pathlib import Path

import click

from gatebot.cli.output import CliCommand, finish
from gatebot.doctor.checkup import collect_reasons, require_policy, run_checks
from gatebot.doctor.checkup_view import render_checks, render_conclusion, summarise_checks
from gatebot.doctor.conclusion import draw_conclusion
from gatebot.git import Repository
from gatebot.init.tree import open_tree


@click.command(cls=CliCommand)
@click.option("--ref", metavar="REF", help="Check this commit. By default, the files as they are now.")
def doctor(ref: str | None) -> None:
    """Check the set-up, and with GITHUB_TOKEN or GH_TOKEN the repository's settings too.

    It ends with what a pass would prove today, and the one next step.

    \b
    Example:
      gatebot doctor --ref origin/main
    """
    repository = Repository.open(Path.cwd())
    tree = open_tree(repository, ref)
    policy = require_policy(tree)
    checkup = run_checks(tree, policy, os.environ)
    conclusion = draw_conclusion(repository, tree, policy.config, checkup)
    checks = summarise_checks(checkup)
    fields = {"commit": tree.commit or None, "checks": [check._asdict() for check in checks]}
    text = render_checks(checks, tree.commit)
    finish(text, fields | conclusion._asdict(), collect_reasons(checkup), render_conclusion(conclusion))
