"""The sentences and figures that both views of a history show. They are plain text."""

from collections.abc import Iterator

from gatebot.model.history import DiscardedTry, History, HistoryStep, HistoryTotal
from gatebot.model.verdict import MetricVerdict
from gatebot.report import figures
from gatebot.text import counted, first_few, format_duration

SHORT_ID = 8


def format_headline(history: History) -> str:
    """Say what the branch did to its first metric."""
    commits = counted(len(history.steps), "commit")
    if not history.steps:
        return "The branch has no commit that the base lacks."
    if not history.totals:
        return f"None of its {commits} could be measured."
    total = history.totals[0]
    start, end = figures.format_pair(total.start, total.end)
    return f"{total.label} went from {start} to {end} on the visible cases, in {commits}."


def describe_claim(history: History, total: HistoryTotal) -> str:
    """Say what has been proven of a metric, which is nothing until the branch is gated."""
    if not total.confirmed_at:
        return (
            "Nothing is confirmed: the steps were chosen on these cases. Gate the branch to make the claim."
        )
    place = "the head" if total.confirmed_at == history.head else f"commit {total.confirmed_at[:SHORT_ID]}"
    if not total.holdout:
        return f"The ledger has the gain of {place} as repeated, with no figure from a holdout."
    return f"Confirmed on the holdout for {place}: {format_holdout(total)}."


def format_holdout(total: HistoryTotal) -> str:
    assert total.holdout
    spec = "+.1%" if total.scale == "log" else "+g"
    return f"{total.holdout.delta:{spec}} ({total.holdout.low:{spec}} to {total.holdout.high:{spec}})"


def describe_main_commits(total: HistoryTotal) -> str | None:
    if total.main_share is None:
        return None
    ids = first_few([commit[:SHORT_ID] for commit in total.main_commits])
    return f"{counted(len(total.main_commits), 'commit')} made {total.main_share:.0%} of the gain: {ids}."


def describe_cost(history: History) -> str:
    tries = history.count_tries()
    cost = f"Measuring took {format_duration(history.sum_seconds())} in all"
    if tries:
        cost += f", with {tries:,} tried and {len(history.discarded):,} discarded"
    if not history.measured_now:
        return f"{cost}. Nothing had to run now."
    return f"{cost}. {counted(history.measured_now, 'commit')} had to run now."


def list_warnings(history: History) -> Iterator[str]:
    """Yield what a maintainer must not miss."""
    touching = [step.commit[:SHORT_ID] for step in history.steps if step.protected]
    crashed = [step.commit[:SHORT_ID] for step in history.steps if step.crashed]
    if touching:
        yield f"{counted(len(touching), 'commit')} touched the exam, and ran with the base's: {first_few(touching)}."
    if crashed:
        yield (
            f"{counted(len(crashed), 'commit')} crashed: {first_few(crashed)}. "
            "A commit after a crash is compared with the last one that ran."
        )
    yield from history.notes


def list_marks(step: HistoryStep) -> list[str]:
    """List what is unusual about a step, in a few words each."""
    marks = []
    if step.protected:
        marks.append(f"touched the exam: {first_few(step.protected, 3)}")
    if step.crashed:
        marks.append("crashed")
    elif not step.metrics:
        marks.append("not measured")
    elif step.decision == "discard":
        marks.append("`try` said to discard it")
    return marks


def describe_discard(discarded: DiscardedTry) -> str:
    return discarded.reasons[0].message if discarded.reasons else "`try` kept it, and it was dropped later."


def format_change(row: MetricVerdict) -> str:
    """Return a step's difference, with its interval where there was run noise."""
    if not figures.has_spread(row):
        return figures.format_difference(row)
    return f"{figures.format_difference(row)} ({figures.format_interval(row)})"


def choose_tone(row: MetricVerdict | None) -> str:
    """Return "better" or "worse" if the whole interval lies on that side, and otherwise "unchanged"."""
    if row is None or row.low <= 0 <= row.high:
        return "unchanged"
    return "better" if (row.delta > 0) == (row.better == "higher") else "worse"
