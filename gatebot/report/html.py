"""Render a verdict as RUN/report.html. templates/report.html.j2 lists its sections."""

from collections.abc import Callable, Mapping

from gatebot.model.verdict import Verdict
from gatebot.report import page, wording
from gatebot.report.scores import MetricScores, read_scores
from gatebot.run_folder import RunFolder


def write(folder: RunFolder, verdict: Verdict, warn: Callable[[str], None]) -> bool:
    """Write the page, and return whether that worked. A failure goes to `warn`, and is never raised."""
    return page.write(folder.page_path, lambda: render(verdict, read_scores(folder, verdict)), warn)


def render(verdict: Verdict, scores: Mapping[tuple[str, str], MetricScores]) -> str:
    """Return the page. `scores` is by suite and metric; without them it has no rounds and no cases."""
    metrics = [
        (metric, scores.get((metric.suite, metric.metric))) for metric in wording.sort_metrics(verdict)
    ]
    return page.render("report.html.j2", verdict=verdict, metrics=metrics)
