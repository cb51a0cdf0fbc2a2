"""The `gatebot compare` command."""

from pathlib import Path
from typing import Any, get_args

import click
from pydantic import ValidationError

from gatebot.cli import options
from gatebot.cli.output import CliCommand, finish_verdict
from gatebot.model.metrics import Better, Claim, Goal, Metric, Scale
from gatebot.model.parse import explain_invalid
from gatebot.model.suite import Format, Suite


def _build_choice(literal: Any) -> click.Choice[str]:
    """Return the option type that accepts the values of a `Literal`."""
    return click.Choice(get_args(literal))


@click.command(cls=CliCommand, context_settings={"show_default": True})
@click.argument("base_file", type=click.Path(path_type=Path))
@click.argument("candidate_file", type=click.Path(path_type=Path))
@click.option("--format", type=_build_choice(Format), help="By default csv for a .csv file, otherwise jsonl.")
@click.option("--qrels", type=options.FILE, help="The judgements that grade runs in the trec format.")
@click.option(
    "--metric",
    "names",
    multiple=True,
    metavar="NAME",
    help="Repeatable. By default all, or the format's main ones.",
)
@click.option(
    "--goal",
    type=_build_choice(Goal),
    default="improve",
    help="Of several, one must improve and the rest hold.",
)
@click.option(
    "--better",
    type=_build_choice(Better),
    help="The good direction: higher, unless gatebot knows the metric.",
)
@click.option("--margin", type=float, default=0.0, help="The loss tolerated when holding.")
@click.option("--min-gain", type=float, help="The gain that the interval must lie above.")
@click.option("--each", metavar="FIELD", help="Also judge each value of this field; id is each case.")
@click.option("--cluster", metavar="FIELD", help="Cases that share this field count as one.")
@click.option("--claim", type=_build_choice(Claim), help="By default general to improve, and panel to hold.")
@click.option(
    "--scale",
    type=_build_choice(Scale),
    default="linear",
    help="With log, the margin and the gain are fractions.",
)
@click.option("--worst", type=float, help="The score of a case that errored or is missing.")
@click.option(
    "--max-errors",
    type=float,
    default=Suite.model_fields["max_errors"].default,
    help="The share of cases on which the base may error.",
)
@click.option(
    "--alpha",
    type=float,
    default=Suite.model_fields["alpha"].default,
    help="The tolerated rate of false passes.",
)
def compare(
    base_file: Path,
    candidate_file: Path,
    format: Format | None,
    qrels: Path | None,
    names: tuple[str, ...],
    cluster: str | None,
    max_errors: float,
    alpha: float,
    **settings: Any,
) -> None:
    """Apply the paired rule to two files of results.

    \b
    Examples:
      gatebot compare base.jsonl candidate.jsonl
      gatebot compare old.csv new.csv --metric seconds --better lower --goal hold --margin 0.1
      gatebot compare old.run new.run --format trec --qrels judged.qrels
    """
    # numpy and scipy are slow to import, and `--help` needs neither.
    from gatebot.compare import compare_files

    if (format == "trec") != (qrels is not None):
        raise click.UsageError("--format trec and --qrels need each other.")
    settings = {key: value for key, value in settings.items() if value is not None}
    ranking_metrics = names if qrels else ()
    _validate_flags(settings, alpha, max_errors, ranking_metrics)
    verdict = compare_files(
        base_file, candidate_file, format, names, settings, alpha, max_errors, qrels, cluster
    )
    finish_verdict(verdict)


def _validate_flags(
    settings: dict[str, Any], alpha: float, max_errors: float, ranking_metrics: tuple[str, ...]
) -> None:
    """Raise a usage error unless gatebot.toml would accept the same values."""
    try:
        metric = Metric(**settings)
        Suite(run="-", metrics={"-": metric}, alpha=alpha, max_errors=max_errors)
        if ranking_metrics:
            Suite(run="-", cases="-", grader="ranking", metrics=dict.fromkeys(ranking_metrics, metric))
    except ValidationError as error:
        raise click.UsageError(explain_invalid(error, Suite)) from error
