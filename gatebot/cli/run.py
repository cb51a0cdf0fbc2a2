"""`gatebot run`."""

from pathlib import Path

import click

from gatebot import pipeline
from gatebot.cli import options
from gatebot.cli.output import CliCommand, finish
from gatebot.cli.progress import show_progress
from gatebot.git import Repository
from gatebot.run.stage import Share
from gatebot.run_folder import RunFolder
from gatebot.text import counted


@click.command(cls=CliCommand)
@options.run_folder
@click.option("--shard", type=click.IntRange(1), metavar="K", help="Only this shard, from 1.")
@click.option("--look", type=click.IntRange(1, 3), metavar="N", help="Only the rounds up to this look.")
@options.jobs
@options.no_cache
def run(folder: Path, shard: int | None, look: int | None, jobs: int, no_cache: bool) -> None:
    """Stage 2: run the rounds that are unfinished.

    Run it inside the repository. An arm that fails is a result, for the judge to weigh.

    \b
    Example:
      gatebot run /tmp/run --jobs 4
    """
    run_folder = RunFolder(folder)
    reasons = run_folder.read_plan().reasons
    repository = Repository.open(Path.cwd())
    with show_progress() as progress:
        done = pipeline.run(
            repository, run_folder, progress, Share(shard, look, jobs, use_cache=not no_cache)
        )
    finish(f"Ran {_describe_work(done)}. Next: gatebot judge {folder}", {"rounds": done.rounds}, reasons)


def _describe_work(done: pipeline.WorkDone) -> str:
    rounds = counted(done.rounds, "round")
    if not done.has_run_confirmation:
        return rounds
    return f"{rounds} and the confirmation" if done.rounds else "the confirmation"
