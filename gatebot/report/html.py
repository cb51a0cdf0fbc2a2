"""A verdict as RUN/report.html. templates/report.html.j2 lists its sections."""

from collections.abc import Callable, Mapping
from pathlib import Path

from gatebot.model.verdict import Verdict
from gatebot.report import checklist, page
from gatebot.report.scores import MetricScores, scores_of
from gatebot.run_folder import RunFolder


def page_path(folder: RunFolder) -> Path:
    return folder.path / "report.html"


def write(folder: RunFolder, verdict: Verdict, warn: Callable[[str], None]) -> bool:
    """Whether there is a page now. It never raises."""
    return page.write(page_path(folder), lambda: render(verdict, scores_of(folder, verdict)), warn)


def render(verdict: Verdict, scores: Mapping[tuple[str, str], MetricScores]) -> str:
    metrics = sorted(verdict.metrics, key=lambda metric: (metric.passed is not False, metric.goal == "watch"))
    return page.render(
        "report.html.j2",
        verdict=verdict,
        metrics=[(metric, scores.get((metric.suite, metric.metric))) for metric in metrics],
        checklist=checklist,
    )
