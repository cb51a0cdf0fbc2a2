"""`gatebot demo`."""

from pathlib import Path

import click

from gatebot import pipeline
from gatebot.arm.exposure import find_sandbox_error
from gatebot.cli.output import CliCommand, finish, get_output_mode
from gatebot.cli.progress import announce, show_progress
from gatebot.demo import narration
from gatebot.demo.branches import BRANCHES, NIGHT
from gatebot.demo.night import NIGHT_FOLDER, run_night
from gatebot.demo.repository import BASE, build_example, locate_run, prepare_empty_folder
from gatebot.git import Repository
from gatebot.loop.history import build_history
from gatebot.loop.history_page import PAGE_NAME, write_history_page
from gatebot.loop.history_view import render_history
from gatebot.model.verdict import Verdict
from gatebot.plan.freeze import PlanOptions
from gatebot.run_folder import RunFolder


@click.command(cls=CliCommand)
@click.argument("folder", metavar="[DIR]", required=False, type=click.Path(path_type=Path))
def demo(folder: Path | None) -> None:
    """Build an example repository and gate its pull requests.

    The example is a code search over this Python's standard library, with five branches and a short
    night of tries. It is left in DIR, which must be new or empty, or else in a new temporary folder. Exit 0
    means that all that ran was judged, whatever the verdicts.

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
    gated = [branch for branch in BRANCHES if not (problem and branch.peeks)]
    for number, branch in enumerate(gated, 1):
        _narrate(narration.render_heading(branch, number, len(gated)))
        run = RunFolder(folder / locate_run(branch))
        with show_progress() as progress:
            verdict = pipeline.gate(repository, BASE, branch.name, run, PlanOptions(), progress)
        _narrate(narration.render_outcome(branch, verdict, run))
        verdicts[branch.name] = verdict
    tries = _show_night(repository)
    page = _show_history(repository, folder / NIGHT_FOLDER)

    summary = narration.render_summary(folder, BRANCHES, verdicts, problem, page)
    branches = [{"name": name, "verdict": each.model_dump(mode="json")} for name, each in verdicts.items()]
    errors = [
        reason for each in (*verdicts.values(), *tries) for reason in each.reasons if reason.status == "error"
    ]
    finish(summary, {"repository": str(folder), "branches": branches, "history": page and str(page)}, errors)


def _show_night(repository: Repository) -> list[Verdict]:
    _narrate(narration.render_night_heading())
    verdicts = []
    for idea, verdict in run_night(repository):
        _narrate(narration.render_try(idea, verdict))
        verdicts.append(verdict)
    return verdicts


def _show_history(repository: Repository, folder: Path) -> Path | None:
    """Print the night's history, and return the path of its page if that could be written."""
    history = build_history(repository, BASE, NIGHT, folder, announce, use_cache=True)
    _narrate(f"\n{render_history(history)}")
    return folder / PAGE_NAME if write_history_page(folder, history, announce) else None


def _narrate(text: str) -> None:
    """Print to standard output, unless that is kept for the JSON document."""
    click.echo(text, err=get_output_mode().json)
