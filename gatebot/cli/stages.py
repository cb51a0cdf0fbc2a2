"""The stages of `gatebot gate`, one by one."""

from pathlib import Path

import click

from gatebot.cli import options
from gatebot.cli.output import Command, announce_page, finish, finish_verdict
from gatebot.cli.progress import progress_bar
from gatebot.text import counted, printable


@click.command(cls=Command)
@click.argument("base")
@click.argument("head")
@click.option("--out", type=options.FOLDER, metavar="RUN", required=True, help="The run folder to start.")
@options.hold
@options.release
@options.seed
def plan(base: str, head: str, out: Path, hold: bool, release: bool, seed: int | None) -> None:
    """Stage 1: protect the exam and freeze what will run.

    \b
    Example:
      gatebot plan origin/main HEAD --out /tmp/run
    """
    from gatebot import pipeline
    from gatebot.git import Repository
    from gatebot.plan.freeze import Options
    from gatebot.run_folder import RunFolder

    folder = RunFolder(out)
    asked = Options(demand=options.demand(hold, release), seed=seed)
    frozen = pipeline.plan(Repository.open(Path.cwd()), base, head, folder, asked)
    suites = frozen.suites()
    text = f"Planned {counted(len(suites), 'suite')}. Next: gatebot run {out}"
    if frozen.recalled:
        text = f"The ledger has this tree's measurements. Next: gatebot run {out}"
    elif not suites:
        text = f"Nothing will run. For the verdict: gatebot judge {out}"
    finish(
        text,
        {
            "run": str(out),
            "plan": folder.plan_digest(),
            "suites": list(suites),
            "shards": len(frozen.shard_numbers()),
        },
        frozen.reasons,
    )


@click.command(cls=Command)
@options.run_folder
@click.option("--shard", type=click.IntRange(1), metavar="K", help="Only this shard, from 1.")
@click.option("--look", type=click.IntRange(1, 3), metavar="N", help="Only the rounds up to this look.")
@options.jobs
def run(folder: Path, shard: int | None, look: int | None, jobs: int) -> None:
    """Stage 2: run the rounds that are unfinished.

    Run it inside the repository. An arm that fails is a result, for the judge to weigh.

    \b
    Example:
      gatebot run /tmp/run --jobs 4
    """
    from gatebot import pipeline
    from gatebot.git import Repository
    from gatebot.run.rounds import Share
    from gatebot.run_folder import RunFolder

    run_folder = RunFolder(folder)
    reasons = run_folder.read_plan().reasons
    with progress_bar() as progress:
        rounds = pipeline.run(Repository.open(Path.cwd()), run_folder, progress, Share(shard, look, jobs))
    finish(f"Ran {counted(rounds, 'round')}. Next: gatebot judge {folder}", {"rounds": rounds}, reasons)


@click.command(cls=Command)
@options.run_folder
def judge(folder: Path) -> None:
    """Stage 3: decide, and write RUN/verdict.json.

    \b
    Example:
      gatebot judge /tmp/run
    """
    from gatebot import pipeline
    from gatebot.run_folder import RunFolder

    finish_verdict(pipeline.judge(RunFolder(folder)))


@click.command(cls=Command)
@options.run_folder
def report(folder: Path) -> None:
    """Stage 4: show the verdict, and write RUN/comment.md and RUN/report.html.

    \b
    Example:
      gatebot report /tmp/run
    """
    from gatebot import pipeline
    from gatebot.run_folder import RunFolder

    run_folder = RunFolder(folder)
    verdict = pipeline.report(run_folder)
    announce_page(run_folder)
    finish_verdict(verdict)


@click.command(cls=Command)
@options.run_folder
def status(folder: Path) -> None:
    """Show how far each shard has come.

    \b
    Example:
      gatebot status /tmp/run
    """
    from gatebot.run.status import overall, shard_statuses
    from gatebot.run_folder import RunFolder

    shards = shard_statuses(RunFolder(folder))
    lines = [
        f"  shard {each.shard:<3}  {each.state:<9}  {counted(each.rounds, 'round'):<10}  {printable(each.cause or '')}"
        for each in shards
    ]
    text = "\n".join([f"The run is {overall(shards)}.", *map(str.rstrip, lines)])
    finish(text, {"state": overall(shards), "shards": [each._asdict() for each in shards]})


@click.command(cls=Command)
@options.run_folder
def cancel(folder: Path) -> None:
    """Stop a run's workers, for good. A cancelled run never passes.

    \b
    Example:
      gatebot cancel /tmp/run
    """
    from gatebot.run_folder import RunFolder

    RunFolder(folder).cancel()
    finish("The run is cancelled.", {"state": "cancelled"})
