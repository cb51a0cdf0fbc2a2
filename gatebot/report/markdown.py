"""Render a verdict as the pull request's comment. templates/comment.md.j2 lists its sections."""

from collections.abc import Sequence
from functools import cache
from urllib.parse import quote

from jinja2 import Template

from gatebot.model.verdict import Verdict
from gatebot.report import escaping, wording
from gatebot.report.answers import CaseAnswers
from gatebot.report.templating import create_environment

MAX_CHARACTERS = 65_000  # GitHub takes 65,536, and a marker is added when the comment is posted
ROW_LIMITS = (50, 20, 5, 1)  # tried in turn, on every list and table


def render(verdict: Verdict, details_url: str | None = None, answers: Sequence[CaseAnswers] = ()) -> str:
    """Return the comment, with as many rows as fit.

    `details_url` is a page that has the whole verdict, such as the workflow run.
    """
    url = None
    if details_url:
        url = escaping.Markdown(quote(details_url, safe=":/?#&=%+"))
    metrics = wording.sort_metrics(verdict)
    moves = [(metric, move) for metric in metrics for move in metric.moved]
    values = {
        "verdict": verdict,
        "url": url,
        "answers": answers,
        "metrics": metrics,
        "errors": [(suite, error) for suite in verdict.suites for error in suite.errors],
        "errored": sum(sum(suite.errored.values()) for suite in verdict.suites),
        "moves": sorted(moves, key=lambda pair: wording.name_move(*pair) != "worse"),
    }
    for rows in ROW_LIMITS:
        comment = _load_template().render(values, rows=rows)
        if len(comment) < MAX_CHARACTERS:
            break
    return comment.strip() + "\n"


@cache
def _load_template() -> Template:
    environment = create_environment(finalize=escaping.escape_prose, autoescape=False)
    environment.filters.update(
        code=escaping.escape_code, cell=escaping.escape_cell, trusted=escaping.Markdown
    )
    return environment.get_template("comment.md.j2")
