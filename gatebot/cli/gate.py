"""`gatebot protect`, `gatebot staged` and `gatebot gate`."""

import tempfile
from pathlib import Path

import click

from gatebot.cli import options
from gatebot.cli.output import Command, announce_page, finish, finish_verdict
from gatebot.cli.progress import progress_bar
from gatebot.text import counted, printable, storable


@click.command(cls=Command)
@click.argument("base")
@click.argument("head")
def protect(base: str, head: str) -> None:
    """Check that merging HEAD into BASE leaves the exam alone.

    \b
    Example:
      gatebot protect origin/main evolve/faster-index
    """
    from gatebot.git import Repository
    from gatebot.plan.inspection import inspect_merge

    repository = Repository.open(Path.cwd())
    finish_verdict(inspect_merge(repository, repository.resolve(base), repository.resolve(head)).verdict())


@click.command(cls=Command)
def staged() -> None:
    """Warn if the next commit changes a protected path.

    It is meant as a pre-commit hook, so a warning exits 0.

    \b
    Example:
      git add evals && gatebot staged
    """
    from gatebot.git import Repository
    from gatebot.protect.staged import staged_changes

    rules = staged_changes(Repository.open(Path.cwd()))
    warning = [
        f"{click.style('Warning:', fg='yellow', bold=True)} "
        f"This commit changes {counted(len(rules), 'protected file')}.",
        *(f"  {printable(path)}  ({printable(rule)})" for path, rule in rules.items()),
        "If its pull request is in gatebot's scope, it will need an approval.",
    ]
    changes = [{"path": storable(path), "rule": storable(rule)} for path, rule in rules.items()]
    finish("\n".join(warning) if rules else "", {"changes": changes})


@click.command(cls=Command)
@click.argument("base")
@click.argument("head")
@click.option("--out", type=options.FOLDER, metavar="RUN", help="The run folder. A temporary one by default.")
@options.hold
@options.release
@options.seed
@options.jobs
def gate(
    base: str, head: str, out: Path | None, hold: bool, release: bool, seed: int | None, jobs: int
) -> None:
    """Protect the exam, run both arms, and judge the difference.

    \b
    Examples:
      gatebot gate origin/main evolve/faster-index
      gatebot gate main refactor --hold --out /tmp/refactor
    """
    from gatebot import pipeline
    from gatebot.git import Repository
    from gatebot.plan.freeze import Options
    from gatebot.run_folder import RunFolder

    repository = Repository.open(Path.cwd())
    folder = RunFolder(out or Path(tempfile.mkdtemp(prefix="gatebot-run-")))
    try:
        with progress_bar() as progress:
            asked = Options(demand=options.demand(hold, release), seed=seed)
            verdict = pipeline.gate(repository, base, head, folder, asked, progress, jobs)
    finally:
        if not out and not folder.plan_path.exists():
            folder.path.rmdir()
        elif not out:
            click.echo(f"gatebot: the run folder is {folder.path}", err=True)
    announce_page(folder)
    finish_verdict(verdict)
