"""A finished trial as the rows and reasons of a verdict."""

import math
from typing import NamedTuple

import numpy as np

from gatebot.judge.classes import classes_of
from gatebot.judge.metric import MetricTrial
from gatebot.judge.rule import Reading, shortfall
from gatebot.judge.suite import SuiteTrial
from gatebot.judge.trial import Trial, met
from gatebot.model.base import ARMS, Reason
from gatebot.model.metrics import Goal, Metric
from gatebot.model.verdict import CaseError, CaseMove, MetricVerdict, SuiteVerdict
from gatebot.text import counted, first_few

MOVES_KEPT = 10
ERRORS_KEPT = 50
CLASSED_KEPT = 500


class Findings(NamedTuple):
    metrics: list[MetricVerdict]
    suites: list[SuiteVerdict]
    reasons: list[Reason]


def findings(trial: Trial) -> Findings:
    out_of_bounds = trial.out_of_bounds()
    # A target that failed is no reason to block while another could still have carried the merge.
    targets_lost = all(met(way) is False for way in trial.ways)
    rows = []
    reasons = [suite.failure for suite in trial.suites if suite.failure]
    for suite in trial.suites:
        for metric in suite.metrics if suite.rounds else []:
            reading = metric.reading(_asked(metric, trial))
            row = _metric_row(suite, metric, reading)
            if reading.passed is False and (targets_lost or metric not in trial.targets):
                reasons.append(_reason(row, reading))
            if metric in out_of_bounds:
                reasons.append(_bounds_reason(metric))
                row = row.replace(passed=False)
            rows.append(row)
    reasons += map(_cap_reason, trial.over_the_cap())
    # Harm is a weightier reason than the lack of a gain.
    reasons.sort(key=lambda reason: (reason.status != "error", reason.code == "no-improvement"))
    return Findings(rows, [_suite_row(suite) for suite in trial.suites], reasons)


def _asked(metric: MetricTrial, trial: Trial) -> Goal:
    """Of several targets, the one that earned the merge is shown improving, and the others holding."""
    if metric not in trial.targets or len(trial.targets) == 1 or metric.passed("improve"):
        return metric.settings.goal
    carried = any(other.passed("improve") for other in trial.targets)
    hopeful = any(other.passed("improve") is None for other in trial.targets if other is not metric)
    return "hold" if carried or (hopeful and metric.passed("hold") is False) else "improve"


def _metric_row(suite: SuiteTrial, metric: MetricTrial, reading: Reading) -> MetricVerdict:
    settings, spread, goal = metric.settings, reading.spread, reading.question.goal
    base, candidate, difference = metric.case_means(spread.rounds)
    low, high = sorted(_as_reported(spread.mean + side * reading.half_width, settings) for side in (-1, 1))
    # Where harm blocks a merge, the cases that got worse are the ones to look at.
    harm = reading.passed is False and spread.mean < 0
    largest = np.argsort(difference if harm else -np.abs(difference), kind="stable")[:MOVES_KEPT]
    near_miss = goal == "improve" and reading.outcome == "held" and spread.mean > 0
    unsettled = goal != "watch" and (reading.outcome == "inconclusive" or near_miss)
    more_rounds, more_cases = shortfall(reading) if unsettled else (None, None)
    return MetricVerdict(
        suite=suite.terms.suite,
        metric=metric.name,
        goal=goal,
        outcome=reading.outcome,
        passed=True if goal == "watch" else reading.passed,
        base=float(base.mean()),
        candidate=float(candidate.mean()),
        delta=_as_reported(spread.mean, settings),
        low=low,
        high=high,
        cases=spread.cases,
        rounds=spread.rounds,
        margin=settings.margin or 0.0,
        better=settings.better,
        scale=settings.scale,
        claim=reading.question.claim,
        alpha=reading.alpha,
        min=settings.min,
        max=settings.max,
        self_reported=metric.self_reported,
        cases_better=int((difference > reading.tolerance).sum()),
        cases_worse=int((difference < -reading.tolerance).sum()),
        moved=[
            CaseMove(id=metric.ids[i], base=float(base[i]), candidate=float(candidate[i]))
            for i in largest
            if abs(difference[i]) > reading.tolerance
        ],
        more_rounds=more_rounds,
        more_cases=more_cases,
    )


def _as_reported(oriented: float, metric: Metric) -> float:
    """Back to candidate minus base, or on the log scale to a relative change."""
    change = oriented if metric.better == "higher" else -oriented
    # A wide enough interval overflows; adding zero turns -0.0 into 0.0.
    return (math.expm1(min(change, 700)) if metric.scale == "log" else change) + 0.0


def _reason(row: MetricVerdict, reading: Reading) -> Reason:
    def signed(value: float) -> str:
        return f"{value:+.1%}" if row.scale == "log" else f"{value:+.2g}"

    label = f"{row.suite}/{row.metric}"
    exact = reading.half_width <= reading.tolerance
    change = signed(row.delta) + ("" if exact else f" ({signed(row.low)} to {signed(row.high)})")
    margin = f"{row.margin * 100:g}%" if row.scale == "log" else f"{row.margin:g}"
    if row.outcome == "regressed":
        return Reason(
            code="regression",
            message=f"{label} got worse: {change}, against a margin of {margin}.",
            advice="Fix or drop the change. The cases that moved most show where to look.",
        )
    if row.goal == "hold":
        return Reason(
            code="inconclusive",
            message=f"{label} may have lost more than its margin of {margin}: {change}.",
            advice="Give the suite more rounds or cases, or widen the margin if such a loss is acceptable.",
        )
    if reading.too_few_wins:
        tally = f"{counted(row.cases_better, 'case')} better and {row.cases_worse:,} worse"
        message = f"{label} shows no real gain: {tally} could be chance. The interval flatters so few."
    elif reading.spread.mean + reading.half_width < -reading.tolerance:
        message = f"{label} had to improve, and got worse within its margin: {change}."
    elif row.cases_better == row.cases_worse == 0:
        message = f"{label} did not improve: no case moved."
    else:
        message = f"{label} shows no real gain: {change}."
    return Reason(
        code="no-improvement",
        message=message,
        advice="Make a change with a larger effect, or close this one. Running it again only rolls the dice.",
    )


def _bounds_reason(metric: MetricTrial) -> Reason:
    mean, settings = metric.candidate_mean(), metric.settings
    below = settings.min is not None and mean < settings.min
    bound = f"below its minimum of {settings.min:g}" if below else f"above its maximum of {settings.max:g}"
    return Reason(
        code="out-of-bounds",
        message=f"{metric.label} averages {mean:.6g} over {counted(len(metric.rounds), 'round')}, {bound}.",
        advice="Bring it within the bound, which applies whatever the base scores.",
    )


def _cap_reason(suite: SuiteTrial) -> Reason:
    regressed = classes_of(suite).regressed
    return Reason(
        code="too-many-regressed",
        message=f"{counted(len(regressed), 'case')} of {suite.terms.suite} got worse, and `max_regressed` is "
        f"{suite.terms.max_regressed}: {first_few(regressed)}.",
        advice="Keep the gain without losing those cases.",
    )


def _suite_row(suite: SuiteTrial) -> SuiteVerdict:
    improved, regressed = classes_of(suite)
    trusting = any(metric.self_reported and metric.settings.decides() for metric in suite.metrics)
    candidate_first = sorted(suite.error_rounds, key=lambda key: key[0] == "base")
    return SuiteVerdict(
        suite=suite.terms.suite,
        cases=len(suite.ids),
        rounds=suite.rounds,
        max_rounds=suite.terms.max_rounds,
        grading="self-reported" if trusting else suite.terms.grading,
        improved=len(improved),
        regressed=len(regressed),
        classes={"improved": improved[:CLASSED_KEPT], "regressed": regressed[:CLASSED_KEPT]},
        max_regressed=suite.terms.max_regressed,
        errored={arm: sum(key[0] == arm for key in suite.error_rounds) for arm in ARMS},
        errors=[
            CaseError(
                id=case,
                arm=arm,
                message=suite.error_messages[arm, case],
                rounds=suite.error_rounds[arm, case],
            )
            for arm, case in candidate_first[:ERRORS_KEPT]
        ],
        ignored=len(suite.strangers),
        failed=suite.failed,
    )
