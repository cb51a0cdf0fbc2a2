"""`gatebot calibrate`, `gatebot band` and `gatebot canary`."""

import tempfile
from dataclasses import asdict
from pathlib import Path

import click

from gatebot.cli import options
from gatebot.cli.output import Command, finish
from gatebot.files import remove_tree


@click.command(cls=Command)
@click.option("--ref", default="HEAD", show_default=True, metavar="REF", help="The commit to run.")
@click.option("--suite", "suites", multiple=True, metavar="NAME", help="Only this suite. Repeatable.")
@click.option(
    "--passes",
    type=click.IntRange(2, 1000),
    default=10,
    show_default=True,
    metavar="N",
    help="Of each suite.",
)
def calibrate(ref: str, suites: tuple[str, ...], passes: int) -> None:
    """Measure each suite's noise, write its calibration, and advise on its settings.

    It runs the commit, not uncommitted changes, and only the visible cases.

    \b
    Example:
      gatebot calibrate --suite search --passes 20
    """
    from gatebot.calibration import calibrate as calibration
    from gatebot.calibration import wording
    from gatebot.git import Repository

    repository = Repository.open(Path.cwd())
    folder, reasons = Path(tempfile.mkdtemp(prefix="gatebot-run-")), []
    try:
        config, results = calibration.calibrate(repository, ref, list(suites), passes, folder, _announce)
        reasons = [result.failure for result in results if result.failure]
    finally:
        if reasons and any(folder.iterdir()):
            _announce(f"the run folder is {folder}")
        else:
            remove_tree(folder)
    described = [
        {
            "suite": result.suite,
            "file": result.file,
            "calibration": result.calibration and result.calibration.model_dump(mode="json"),
            "advice": {metric: asdict(advice) for metric, advice in result.advice.items()},
            "notes": result.notes,
        }
        for result in results
    ]
    finish(wording.render(config, results), {"suites": described}, reasons)


@click.command(cls=Command)
@click.argument("metric")
@click.option("--file", type=options.FILE, required=True, help="A calibration.")
def band(metric: str, file: Path) -> None:
    """Print the gain that a metric must exceed under the band rule: twice its SD.

    \b
    Example:
      gatebot band ndcg@10 --file evals/search.calibration.json
    """
    from gatebot.calibration.band import accept_delta

    delta = accept_delta(file, metric)
    finish(repr(delta), {"metric": metric, "accept_delta": delta})


@click.command(cls=Command)
@click.option("--ref", metavar="REF", help="The commit to run. By default origin/HEAD, main, master or HEAD.")
@click.option(
    "--out",
    type=options.FOLDER,
    default="gatebot-canary",
    show_default=True,
    metavar="DIR",
    help="The folder that gets the dated report.",
)
def canary(ref: str | None, out: Path) -> None:
    """Check three passes of the default branch against its calibrations.

    \b
    Example:
      gatebot canary --ref origin/main --out reports
    """
    from gatebot.canary import views
    from gatebot.canary.measure import run_canary
    from gatebot.git import Repository

    repository = Repository.open(Path.cwd())
    report = run_canary(repository, ref, out, _announce)
    finish(views.terminal(report), report.model_dump(mode="json"), report.reasons)


def _announce(activity: str) -> None:
    click.echo(f"gatebot: {activity}", err=True)
