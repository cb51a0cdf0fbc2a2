"""A branch's history, for the terminal. Every line starts with gatebot's own text."""

from collections import Counter
from collections.abc import Iterator

from click import style

from gatebot.loop import history_wording as wording
from gatebot.loop.totals import find_metric
from gatebot.model.history import History, HistoryStep, HistoryTotal
from gatebot.report import figures
from gatebot.report.tables import format_table
from gatebot.text import printable

BAR_CELLS = 16
MAX_SUBJECT = 60
COLOURS = {"better": "green", "worse": "red", "unchanged": None}


def render_history(history: History) -> str:
    """Return the headline, a table of the steps for the first metric, and the totals of the others."""
    opening = [style(printable(wording.format_headline(history)), bold=True)]
    closing = [
        *(f"! {printable(each)}" for each in wording.list_warnings(history)),
        wording.describe_cost(history),
    ]
    main = history.totals[0] if history.totals else None
    if main:
        opening += filter(None, [wording.describe_claim(history, main), wording.describe_main_commits(main)])
    sections = [
        "\n".join(opening),
        _format_steps(history, main),
        _format_other_totals(history),
        "\n".join(closing),
    ]
    return "\n\n".join(section for section in sections if section)


def _format_steps(history: History, total: HistoryTotal | None) -> str:
    if not history.steps:
        return ""
    name = printable(total.label) if total else "Score"
    header = ("Step", "Commit", name, "", "Difference", "Discarded", "Subject")
    return format_table(_list_rows(history, total), header, indent=2)


def _list_rows(history: History, total: HistoryTotal | None) -> Iterator[tuple[str, ...]]:
    """Yield the start and each step. The bars make a staircase, and "Discarded" counts the tries that came next."""
    rows = [find_metric(step.metrics, total.suite, total.metric) if total else None for step in history.steps]
    levels = [row.candidate for row in rows if row] + ([total.start] if total else [])
    discarded = Counter(each.after for each in history.discarded)

    def format_level(level: float) -> tuple[str, str]:
        span = max(levels) - min(levels)
        cells = 1 + round((BAR_CELLS - 1) * (level - min(levels)) / span) if span else 1
        return figures.format_number(level, 4, beside=max(map(abs, levels))), "█" * cells

    start = format_level(total.start) if total else ("", "")
    yield (
        "0",
        history.steps[0].against[: wording.SHORT_ID],
        *start,
        "",
        str(discarded[0] or ""),
        "(the start)",
    )
    for number, (step, row) in enumerate(zip(history.steps, rows, strict=True), 1):
        level = format_level(row.candidate) if row else ("", "")
        is_main = bool(total and step.commit in total.main_commits)
        change = (
            style(wording.format_change(row), fg=COLOURS[wording.choose_tone(row)], bold=is_main)
            if row
            else ""
        )
        commit = step.commit[: wording.SHORT_ID]
        yield (str(number), commit, *level, change, str(discarded[number] or ""), _format_subject(step))


def _format_subject(step: HistoryStep) -> str:
    marks = [style(f"[{printable(mark)}]", fg="yellow") for mark in wording.list_marks(step)]
    return " ".join([printable(step.subject, MAX_SUBJECT), *marks])


def _format_other_totals(history: History) -> str:
    rows = []
    for total in history.totals[1:]:
        start, end = figures.format_pair(total.start, total.end)
        confirmed = f"confirmed: {wording.format_holdout(total)}" if total.holdout else ""
        rows.append(
            (
                f"Also {printable(total.label)}",
                f"{start} → {end}",
                f"{total.better} is better",
                confirmed,
            )
        )
    return format_table(rows, indent=2) if rows else ""
