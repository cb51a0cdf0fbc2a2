"""What `gatebot ablate` prints. Each function takes the results by the name of their condition."""

from collections.abc import Iterator, Mapping
from typing import Any

from gatebot.judge.summary import TrialSummary
from gatebot.model.base import Reason
from gatebot.report import figures
from gatebot.report.tables import format_table
from gatebot.text import counted, printable

HEADER = ("Condition", "Metric", "Without", "With", "Difference", "worse ← → better", "Outcome")


def render_ablation(results: Mapping[str, TrialSummary]) -> str:
    """Return a table with a row for each condition and metric, or "" if nothing was measured."""
    rows = list(_format_rows(results))
    if not rows:
        return ""
    return "\n".join([format_table(rows, HEADER), "", figures.LEGEND, *_describe_errored_cases(results)])


def _format_rows(results: Mapping[str, TrialSummary]) -> Iterator[tuple[str, ...]]:
    for condition, result in results.items():
        for metric in result.metrics:
            yield (
                condition,
                printable(metric.label),
                *figures.format_pair(metric.base, metric.candidate),
                f"{figures.format_difference(metric)} ({figures.format_interval(metric)})",
                figures.draw_interval(metric),
                "unchanged" if metric.low == metric.high == 0 else metric.outcome,
            )


def _describe_errored_cases(results: Mapping[str, TrialSummary]) -> Iterator[str]:
    for condition, result in results.items():
        for suite in result.suites:
            for arm, number in suite.errored.items():
                if number:
                    side = "Without" if arm == "base" else "With"
                    cases = counted(number, "errored or missing case")
                    yield f"{side} {condition}, {printable(suite.suite)} had {cases}."


def list_condition_fields(results: Mapping[str, TrialSummary]) -> list[dict[str, Any]]:
    """Return each condition as `--json` gives it."""
    return [
        {
            "env": condition,
            "metrics": [metric.model_dump() for metric in result.metrics],
            "suites": [suite.model_dump() for suite in result.suites],
        }
        for condition, result in results.items()
    ]


def list_condition_reasons(results: Mapping[str, TrialSummary]) -> list[Reason]:
    """Return the reasons of all the conditions, each introduced by its condition."""
    return [
        reason.replace(message=f"With {condition}: {reason.message}")
        for condition, result in results.items()
        for reason in result.reasons
    ]
