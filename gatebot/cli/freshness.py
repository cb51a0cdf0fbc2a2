"""`gatebot freshness`: say whether a past pass is still valid."""

import re
from datetime import datetime
from pathlib import Path
from typing import TYPE_CHECKING

import click

from gatebot.cli import options
from gatebot.cli.output import CliCommand, finish
from gatebot.errors import GateError
from gatebot.text import printable

if TYPE_CHECKING:
    from gatebot.freshness.evidence import Evidence
    from gatebot.model.freshness import FreshnessReport

# An unsigned artifact has the first of these JSON keys, and a signed one the second.
ARTIFACT_KEY = re.compile(rb'"(_type|payloadType)"\s*:')


def _parse_duration(text: str) -> str:
    """Return `text` if it is a duration such as 12h."""
    from gatebot.model.base import parse_duration

    parse_duration(text)  # click turns its ValueError into a usage error
    return text


@click.command(cls=CliCommand)
@click.argument("source", metavar="RUN", type=click.Path(path_type=Path))
@click.option(
    "--against", type=options.parse_ref_name, metavar="REF", required=True, help="The base as it is now."
)
@click.option(
    "--max-age", type=_parse_duration, metavar="D", help="Such as 12h, in place of `freshness.max_age`."
)
@options.at
def freshness(source: Path, against: str, max_age: str | None, at: datetime) -> None:
    """Say whether a run or a release artifact is still good. Exits 1 if it is stale.

    \b
    Examples:
      gatebot freshness /tmp/run --against origin/main
      gatebot freshness release.json --against main --max-age 2d
    """
    from gatebot.freshness.check import check_freshness
    from gatebot.freshness.commit_state import CommitState
    from gatebot.git import Repository

    evidence = _load_evidence(source)
    repository = Repository.open(Path.cwd())
    current = CommitState(repository, repository.resolve(against))
    report = check_freshness(current, evidence, at, max_age)
    finish(_format_report(report), report.model_dump(mode="json"), report.reasons)


def _load_evidence(source: Path) -> "Evidence":
    """Load the evidence in a run folder, or in a release artifact, whose signature is not checked."""
    from gatebot.freshness.evidence import Evidence
    from gatebot.run_folder import RunFolder

    if source.is_dir():
        return Evidence.from_run(RunFolder(source))

    from gatebot.release.verification import parse_unverified_statement, read_artifact

    data = read_artifact(source)
    if not ARTIFACT_KEY.search(data):
        raise GateError(
            "no-run",
            f"{printable(str(source))} is neither a run folder nor a release artifact.",
            "Give the run's folder, which holds plan.json, and not a file in it.",
        )
    return Evidence.from_release(parse_unverified_statement(data))


def _format_report(report: "FreshnessReport") -> str:
    from gatebot.freshness.lifetime import format_iso_time

    state = "Stale" if report.reasons else "Fresh"
    counts = [f"{number:,} {kind}" for kind, number in report.population if number is not None]
    if report.outdated:
        counts.append(f"{report.outdated:,} outdated")
    cases = ", ".join(counts) or "not counted"
    return (
        f"{state} against {report.against[:12]}.\n"
        f"Evaluated at {format_iso_time(report.evaluated_at)}, valid until {format_iso_time(report.valid_until)}.\n"
        f"Cases: {cases}."
    )
