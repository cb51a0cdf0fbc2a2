"""Word what a confirmation showed, so that each word is true of the metric or the suite that it names."""

from gatebot.model.confirmation import HoldoutGain
from gatebot.model.verdict import Confirmed, MetricVerdict, Verdict
from gatebot.report import figures
from gatebot.text import counted, first_few

SHOWN: dict[Confirmed, str] = {
    "confirmed": "confirmed on the holdout",
    "repeated": "repeated on the same cases",
    "no-harm": "did no harm on the holdout",
    "no-harm-shown": "showed no clear harm on the holdout",
    "no-harm-again": "showed no clear harm again on the same cases",
}
MAX_NAMED = 3


def describe_shown(metric: MetricVerdict) -> str:
    """Return what the confirmation showed of a metric, with the holdout's figures if it gave any."""
    assert metric.confirmation
    shown = SHOWN[metric.confirmation]
    gain = metric.holdout
    if not gain:
        return shown
    if gain.low <= 0 <= gain.high:  # under `each`, a gain in one slice is enough
        return f"{shown} in a slice; over all its cases: {format_holdout_gain(metric, gain)}"
    return f"{shown}: {format_holdout_gain(metric, gain)}"


def format_holdout_gain(metric: MetricVerdict, gain: HoldoutGain) -> str:
    """Return a gain on the holdout and its interval, with just the digits that were given out."""

    def format_change(change: float) -> str:
        text = (
            f"{figures.format_setting(change * 100)}%"
            if metric.scale == "log"
            else figures.format_setting(change)
        )
        return f"+{text}" if change > 0 else text

    if gain.low == gain.high:
        return format_change(gain.delta)
    return f"{format_change(gain.delta)} ({format_change(gain.low)} to {format_change(gain.high)})"


def describe_gains(gains: list[MetricVerdict]) -> str:
    """Return the headline of gains that went through a confirmation. No visible figure stands beside a holdout's."""
    strongest_first = sorted(gains, key=lambda metric: list(SHOWN).index(metric.confirmation or "no-harm"))
    sentences = [_describe_gain(metric) for metric in strongest_first[:MAX_NAMED]]
    if len(gains) > MAX_NAMED:
        sentences.append(f"{counted(len(gains) - MAX_NAMED, 'more metric')} improved on the visible cases.")
    return " ".join(sentences)


def _describe_gain(metric: MetricVerdict) -> str:
    if metric.confirmation == "confirmed":
        return f"{metric.label} improved, {describe_shown(metric)}."
    if metric.outcome != "improved":
        return f"{metric.label} improved in a slice of the visible cases, and {describe_shown(metric)}."
    if metric.confirmation == "repeated":
        base, candidate = figures.format_pair(metric.base, metric.candidate)
        return f"{metric.label} improved from {base} to {candidate}, and that {describe_shown(metric)}."
    return f"{metric.label} improved on the visible cases, and {describe_shown(metric)}."


def describe_no_harm(verdict: Verdict) -> str:
    """Return the sentence that ends the headline of a pass without a gain, or "" if no holdout bears on it."""
    gated = [metric for metric in verdict.metrics if metric.goal != "watch"]
    held = [metric.label for metric in gated if metric.confirmation == "no-harm"]
    if not held:
        return ""
    subject = "The change" if len(held) == len(gated) else first_few(held, MAX_NAMED)
    return f" {subject} {SHOWN['no-harm']}."


def describe_repeats(verdict: Verdict) -> list[str]:
    """Return how many of each holdout's cases did not count, because they repeat a visible input."""
    findings = verdict.confirmation.findings if verdict.confirmation else None
    repeats = findings.repeats if findings else {}
    return [
        f"{counted(count, 'holdout case')} of {suite} repeated a visible input, and did not count"
        for suite, count in repeats.items()
    ]


def describe_run_noise(verdict: Verdict) -> list[str]:
    """Return whether run noise was measured, naming the suites if they differ."""
    judged = [suite for suite in verdict.suites if suite.rounds]
    return _name_suites(
        {
            suite.suite: "run noise measured" if suite.rounds > 1 else "run noise not measured"
            for suite in judged
        }
    )


def describe_holdouts(verdict: Verdict) -> list[str]:
    """Return what kind of holdout there is, naming the suites if they differ."""
    kinds = {suite.suite: suite.holdout for suite in verdict.suites}
    if not any(kinds.values()):  # 0.1.0 recorded one kind for the whole run
        kinds = {"": verdict.coverage.holdout}
    return _name_suites({suite: f"holdout {kind}" if kind else "no holdout" for suite, kind in kinds.items()})


def _name_suites(phrases: dict[str, str]) -> list[str]:
    """Return each suite's phrase once, with the suites that it is true of unless it is true of all."""
    suites: dict[str, list[str]] = {}
    for suite, phrase in phrases.items():
        suites.setdefault(phrase, []).append(suite)
    if len(suites) == 1:
        return list(suites)
    return [f"{phrase} in {first_few(names)}" for phrase, names in suites.items()]
