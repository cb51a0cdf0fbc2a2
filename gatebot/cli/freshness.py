"""`gatebot freshness`."""

import re
from datetime import datetime
from pathlib import Path
from typing import TYPE_CHECKING

import click

from gatebot.cli.output import Command, finish
from gatebot.cli.release import at_time, ref_name
from gatebot.errors import GateError
from gatebot.text import printable

if TYPE_CHECKING:
    from gatebot.model.freshness import FreshnessReport


def _duration(text: str) -> str:
    from gatebot.model.base import seconds

    seconds(text)  # click turns its ValueError into a usage error
    return text


@click.command(cls=Command)
@click.argument("source", metavar="RUN", type=click.Path(path_type=Path))
@click.option("--against", type=ref_name, metavar="REF", required=True, help="The base as it is now.")
@click.option("--max-age", type=_duration, metavar="D", help="Such as 12h, in place of `freshness.max_age`.")
@at_time
def freshness(source: Path, against: str, max_age: str | None, at: datetime) -> None:
    """Say whether a run or a release artifact is still good. Exits 1 if it is stale.

    \b
    Examples:
      gatebot freshness /tmp/run --against origin/main
      gatebot freshness release.json --against main --max-age 2d
    """
    from gatebot.freshness.check import Current, Evidence, check_freshness
    from gatebot.git import Repository
    from gatebot.run_folder import RunFolder

    if source.is_dir():
        evidence = Evidence.of_run(RunFolder(source))
    else:
        from gatebot.release.verification import claimed_statement, read_artifact

        data = read_artifact(source)
        if not re.search(rb'"(_type|payloadType)"\s*:', data):  # signed or not
            raise GateError(
                "no-run",
                f"{printable(str(source))} is neither a run folder nor a release artifact.",
                "Give the run's folder, which holds plan.json, and not a file in it.",
            )
        evidence = Evidence.of_release(claimed_statement(data))
    repository = Repository.open(Path.cwd())
    report = check_freshness(Current(repository, repository.resolve(against)), evidence, at, max_age)
    finish(_summary(report), report.model_dump(mode="json"), report.reasons)


def _summary(report: "FreshnessReport") -> str:
    from gatebot.freshness.lifetime import instant

    counts = [f"{number:,} {kind}" for kind, number in report.population if number is not None]
    return (
        f"{'Stale' if report.reasons else 'Fresh'} against {report.against[:12]}.\n"
        f"Evaluated at {instant(report.evaluated_at)}, valid until {instant(report.valid_until)}.\n"
        f"Cases: {', '.join(counts) or 'not counted'}."
    )
