"""`gatebot demo`."""

from pathlib import Path

import click

from gatebot import pipeline
from gatebot.arm.exposure import find_sandbox_error
from gatebot.cli.output import CliCommand, finish, get_output_mode
from gatebot.cli.progress import show_progress
from gatebot.demo import narration
from gatebot.demo.branches import BRANCHES
from gatebot.demo.repository import BASE, build_example, locate_run, prepare_empty_folder
from gatebot.plan.freeze import PlanOptions
from gatebot.run_folder import RunFolder


@click.command(cls=CliCommand)
@click.argument("folder", metavar="[DIR]", required=False, type=click.Path(path_type=Path))
def demo(folder: Path | None) -> None:
    """Build an example repository and gate its pull requests.

    The example is a code search over this Python's standard library, with five branches. It is left in
    DIR, which must be new or empty, or else in a new temporary folder. Exit 0 means that all five were
    judged, whatever their verdicts.

    \b
    Examples:
      gatebot demo
      gatebot demo ~/gatebot-demo
    """
    folder = prepare_empty_folder(folder)
    problem = find_sandbox_error(folder)
    _narrate(narration.render_opening(folder, problem))
    repository = build_example(folder, sandboxed=not problem)
    verdicts = {}
    for number, branch in enumerate(BRANCHES, 1):
        _narrate(narration.render_heading(branch, number, len(BRANCHES)))
        run = RunFolder(folder / locate_run(branch))
        with show_progress() as progress:
            verdict = pipeline.gate(repository, BASE, branch.name, run, PlanOptions(), progress)
        _narrate(narration.render_outcome(branch, verdict, run))
        verdicts[branch.name] = verdict

    summary = narration.render_summary(folder, BRANCHES, verdicts, problem)
    branches = [{"name": name, "verdict": each.model_dump(mode="json")} for name, each in verdicts.items()]
    errors = [reason for each in verdicts.values() for reason in each.reasons if reason.status == "error"]
    finish(summary, {"repository": str(folder), "branches": branches}, errors)


def _narrate(text: str) -> None:
    """Print to standard output, unless that is kept for the JSON document."""
    click.echo(text, err=get_output_mode().json)
