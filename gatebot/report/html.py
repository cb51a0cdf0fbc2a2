"""Render a verdict as RUN/report.html. templates/report.html.j2 lists its sections."""

from collections.abc import Callable, Mapping, Sequence

from gatebot.model.verdict import Verdict
from gatebot.report import page, wording
from gatebot.report.answers import CaseAnswers, list_answers
from gatebot.report.judged_rounds import JudgedRounds
from gatebot.report.scores import MetricScores, read_scores


def write(judged: JudgedRounds, warn: Callable[[str], None]) -> bool:
    """Write the page, and return whether that worked. A failure goes to `warn`, and is never raised."""
    path = judged.folder.page_path
    return page.write(path, lambda: render(judged.verdict, read_scores(judged), list_answers(judged)), warn)


def render(
    verdict: Verdict, scores: Mapping[tuple[str, str], MetricScores], answers: Sequence[CaseAnswers] = ()
) -> str:
    """Return the page. `scores` is by suite and metric; without them it has no rounds and no cases."""
    metrics = [
        (metric, scores.get((metric.suite, metric.metric))) for metric in wording.sort_metrics(verdict)
    ]
    return page.render("report.html.j2", verdict=verdict, metrics=metrics, answers=answers)
