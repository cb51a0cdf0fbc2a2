"""`gatebot protect`."""

from pathlib import Path

import click

from gatebot.cli.output import CliCommand, finish_verdict
from gatebot.git import Repository
from gatebot.judge.protection_verdict import judge_protection
from gatebot.plan.inspection import inspect_merge


@click.command(cls=CliCommand)
@click.argument("base")
@click.argument("head")
def protect(base: str, head: str) -> None:
    """Check that merging HEAD into BASE leaves the exam alone.

    \b
    Example:
      gatebot protect origin/main evolve/faster-index
    """
    repository = Repository.open(Path.cwd())
    found = inspect_merge(repository, repository.resolve(base), repository.resolve(head))
    finish_verdict(judge_protection(found.base, found.head, found.tree, found.protection, found.reasons))
