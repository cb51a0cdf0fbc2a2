"""Judge rounds that already exist, with no plan and no commits. This is the verdict of `gatebot compare`."""

from collections.abc import Iterable

from gatebot.codes import Code
from gatebot.judge.advice import is_promising
from gatebot.judge.summary import summarise_trial
from gatebot.judge.terms import Terms
from gatebot.judge.trial import Trial
from gatebot.judge.verdict import compute_coverage
from gatebot.model.base import compute_status
from gatebot.model.results import Pass
from gatebot.model.verdict import Verdict

# The usual advice names keys of gatebot.toml, and a comparison has only flags.
FLAG_ADVICE: dict[Code, str] = {
    "too-few-cases": "Add cases, in new clusters if they have any, or pass `--claim panel` to speak of these alone.",
    "too-many-errors": "Fix those cases, or raise `--max-errors`.",
    "case-errors": "Fix those cases, or give them a score with `--worst`.",
}


def judge_comparison(terms: Terms, rounds: Iterable[tuple[Pass, Pass]]) -> Verdict:
    """Return the verdict on one suite. `rounds` gives the base's and the candidate's pass for each of its rounds."""
    trial = Trial([terms])
    remaining = iter(rounds)
    while suite := trial.next_suite():
        base, candidate = next(remaining)
        suite.add(base, candidate)
    summary = summarise_trial(trial)
    reasons = [
        reason.replace(advice=FLAG_ADVICE.get(reason.code, reason.advice)) for reason in summary.reasons
    ]
    return Verdict(
        status=compute_status(reasons),
        reasons=reasons,
        promising=is_promising(summary.metrics, reasons),
        metrics=summary.metrics,
        suites=summary.suites,
        coverage=compute_coverage(summary),
    )
