"""`gatebot plan`."""

from pathlib import Path

import click

from gatebot import pipeline
from gatebot.cli import options
from gatebot.cli.output import CliCommand, finish
from gatebot.git import Repository
from gatebot.plan.freeze import PlanOptions
from gatebot.report.stage_views import describe_plan
from gatebot.run_folder import RunFolder


@click.command(cls=CliCommand)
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
    folder = RunFolder(out)
    plan_options = PlanOptions(demand=options.choose_demand(hold, release), seed=seed)
    frozen = pipeline.plan(Repository.open(Path.cwd()), base, head, folder, plan_options)
    fields = {
        "run": str(out),
        "plan": folder.plan_digest(),
        "suites": list(frozen.suites()),
        "shards": len(frozen.shard_numbers()),
    }
    finish(describe_plan(frozen, out), fields, frozen.reasons)
