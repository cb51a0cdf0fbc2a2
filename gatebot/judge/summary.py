"""Turn a finished trial into the rows and reasons of a verdict."""

from collections import Counter
from statistics import median
from typing import NamedTuple

from gatebot.judge.advice import estimate_feasible_shortfall, is_promising, leans_right
from gatebot.judge.anchor_summary import build_anchor_row, explain_missed_anchor
from gatebot.judge.case_classes import classify_cases, list_cases_that_scored_worse
from gatebot.judge.far_worse import find_far_worse
from gatebot.judge.metric_trial import MetricTrial, convert_interval, convert_to_change
from gatebot.judge.moves import Moves, average_scores, find_moves
from gatebot.judge.reasons import (
    explain_broken_bound,
    explain_missed_goal,
    explain_promise,
    explain_regressed_cases,
)
from gatebot.judge.rule import Reading, Shortfall
from gatebot.judge.suite_trial import SuiteTrial
from gatebot.judge.trial import Trial
from gatebot.model.base import ARMS, Reason
from gatebot.model.metrics import Goal
from gatebot.model.verdict import CaseError, CaseMove, MetricVerdict, SliceVerdict, SuiteVerdict

# How many cases a verdict names.
MAX_MOVED_CASES = 10
MIN_GAINS_SHOWN = 3  # among those, however many losses there are
MAX_ERRORED_CASES = 50
MAX_CASES_IN_A_CLASS = 500


class TrialSummary(NamedTuple):
    """What a trial showed. It passed if it is finished and there are no reasons."""

    metrics: list[MetricVerdict]
    suites: list[SuiteVerdict]
    reasons: list[Reason]


def summarise_trial(trial: Trial) -> TrialSummary:
    """Return a row for each suite and each measured metric, and the reasons to block, the main one first."""
    out_of_bounds = trial.find_out_of_bounds()
    targets_failed = trial.have_targets_failed()
    reasons = [suite.failure for suite in trial.suites if suite.failure]
    # Where the candidate fails under both sets of tests, its own say more.
    reasons = [tests.reason for tests in trial.changed_tests.values() if tests.reason] + reasons
    rows = []
    missed = []
    for suite in trial.suites:
        if not suite.rounds:
            continue
        for metric in suite.metrics:
            reading = metric.read(_choose_shown_goal(metric, trial))
            row = _build_metric_row(metric, reading)
            # A target that failed is no reason to block while another could still have earned the merge.
            is_excused = metric in trial.targets and not targets_failed
            has_missed_goal = reading.passed is False and not is_excused
            if has_missed_goal:
                reasons.append(explain_missed_goal(row, reading))
                missed.append((row, reading))
            if metric in out_of_bounds:
                reasons.append(explain_broken_bound(metric))
                row = row.replace(passed=False)
            anchors = [each for each in trial.anchors if each.against_anchor.label == metric.label]
            row = row.replace(
                anchors=[build_anchor_row(each) for each in anchors if each.against_anchor.rounds]
            )
            missed_anchor = next((each for each in anchors if each.passed("hold") is False), None)
            has_reason = has_missed_goal or metric in out_of_bounds
            if missed_anchor and not has_reason:
                reasons.append(explain_missed_anchor(missed_anchor))
            rows.append(row)
    reasons += [explain_regressed_cases(suite) for suite in trial.find_over_max_regressed()]
    if is_promising(rows, reasons):
        missed.sort(key=lambda pair: not leans_right(pair[0]))
        reasons = [explain_promise(row, reading) for row, reading in missed]
    if not reasons and trial.cannot_pass():
        raise RuntimeError("A trial that failed needs a reason: without one it would pass.")
    # Errors come first, then harm, and last the lack of a gain.
    reasons.sort(key=lambda reason: (reason.status != "error", reason.code == "no-improvement"))
    return TrialSummary(rows, [_build_suite_row(suite, trial) for suite in trial.suites], reasons)


def _choose_shown_goal(metric: MetricTrial, trial: Trial) -> Goal:
    """Return the goal that a metric's row answers. Each of several targets was asked both to improve and to hold."""
    if metric not in trial.targets or len(trial.targets) == 1 or metric.passed("improve"):
        return metric.settings.goal
    others_improved = [other.passed("improve") for other in trial.targets if other is not metric]
    if True in others_improved:
        return "hold"  # another target improved, so this one only had to hold
    if None in others_improved and metric.passed("hold") is False:
        return "hold"  # another might have improved, and what stopped the run is that this one did not hold
    return "improve"


def _build_metric_row(metric: MetricTrial, reading: Reading) -> MetricVerdict:
    settings = metric.settings
    spread = reading.spread
    goal = reading.question.goal
    moves = find_moves(metric, spread.rounds)
    has_bound = settings.min is not None or settings.max is not None
    low, high = convert_interval(spread.mean, reading.half_width, settings)
    shortfall = estimate_feasible_shortfall(reading) if _could_more_evidence_help(reading) else Shortfall()
    return MetricVerdict(
        suite=metric.terms.suite,
        metric=metric.name,
        goal=goal,
        outcome=reading.outcome,
        passed=True if goal == "watch" else reading.passed,
        base=float(average_scores(moves.base, metric)),
        candidate=float(average_scores(moves.candidate, metric)),
        delta=convert_to_change(spread.mean, settings),
        low=low,
        high=high,
        cases=spread.cases,
        rounds=spread.rounds,
        margin=settings.margin or 0.0,
        better=settings.better,
        scale=settings.scale,
        claim=reading.question.claim,
        alpha=reading.alpha,
        geometric=settings.scale == "log",
        min=settings.min,
        max=settings.max,
        bounded_mean=metric.average_candidate() if has_bound else None,
        self_reported=metric.self_reported,
        noiseless=spread.rounds > 1 and spread.run_noise <= reading.tolerance,
        cases_better=moves.count_better(),
        cases_worse=moves.count_worse(),
        moved=_list_largest_moves(metric, moves),
        min_gain=settings.min_gain,
        summary=metric.summary,
        clusters=metric.count_clusters() if metric.terms.cluster else None,
        each=settings.each,
        slices=_build_slice_rows(metric, reading, moves),
        far_worse=_list_far_worse(metric, reading, moves),
        more_rounds=shortfall.rounds,
        more_cases=shortfall.cases,
    )


def _build_slice_rows(metric: MetricTrial, reading: Reading, moves: Moves) -> list[SliceVerdict]:
    """Return the slices that lost more than the margin or, if none did, those that earned the pass."""
    rows = []
    for each in (reading.lost or reading.gained)[:MAX_MOVED_CASES]:
        low, high = convert_interval(each.mean, each.half_width, metric.settings)
        row = SliceVerdict(
            value=each.value,
            outcome="regressed" if reading.lost else "improved",
            cases=len(each.positions),
            base=float(average_scores(moves.base[each.positions], metric)),
            candidate=float(average_scores(moves.candidate[each.positions], metric)),
            delta=convert_to_change(each.mean, metric.settings),
            low=low,
            high=high,
        )
        rows.append(row)
    return rows


def _list_far_worse(metric: MetricTrial, reading: Reading, moves: Moves) -> list[CaseMove]:
    """Return the far worse cases that a pass would otherwise hide. Under `each`, the slices speak for them."""
    if not reading.passed or metric.slices or metric.summary or metric.terms.rule == 1:
        return []
    return _build_case_moves(metric, moves, find_far_worse(metric, MAX_MOVED_CASES))


def _could_more_evidence_help(reading: Reading) -> bool:
    """Return whether the reading is inconclusive, or is that of a target that leans the right way."""
    goal = reading.question.goal
    if goal == "watch" or reading.lost or reading.gained:
        return False
    is_near_miss = (
        goal == "improve" and reading.outcome == "held" and reading.spread.mean > reading.question.min_gain
    )
    return is_near_miss or reading.outcome == "inconclusive"


def _list_largest_moves(metric: MetricTrial, moves: Moves) -> list[CaseMove]:
    """Return the cases that lost most, and then those that gained most."""
    gains = moves.rank(1)
    losses = moves.rank(-1)[: MAX_MOVED_CASES - min(MIN_GAINS_SHOWN, len(gains))]
    return _build_case_moves(metric, moves, (losses + gains)[:MAX_MOVED_CASES])


def _build_case_moves(metric: MetricTrial, moves: Moves, positions: list[int]) -> list[CaseMove]:
    return [
        CaseMove(id=metric.ids[case], base=float(moves.base[case]), candidate=float(moves.candidate[case]))
        for case in positions
    ]


def _build_suite_row(suite: SuiteTrial, trial: Trial) -> SuiteVerdict:
    tests = trial.changed_tests.get(suite.terms.suite)
    improved, regressed = classify_cases(suite)
    is_self_reported = any(metric.self_reported and metric.settings.decides() for metric in suite.metrics)
    errored = Counter(arm for arm, _ in suite.error_rounds)
    return SuiteVerdict(
        suite=suite.terms.suite,
        cases=len(suite.ids),
        rounds=suite.rounds if suite.metrics else 0,  # it may have run for its changed tests alone
        max_rounds=suite.terms.max_rounds,
        grading="self-reported" if is_self_reported else suite.terms.grading,
        improved=len(improved),
        regressed=len(regressed),
        classes={"improved": improved[:MAX_CASES_IN_A_CLASS], "regressed": regressed[:MAX_CASES_IN_A_CLASS]},
        max_regressed=suite.terms.max_regressed,
        scored_worse=None if suite.terms.max_regressed is None else len(list_cases_that_scored_worse(suite)),
        errored={arm: errored[arm] for arm in ARMS},
        errors=_list_errored_cases(suite),
        ignored=len(suite.unknown_ids),
        seconds={arm: median(seconds) for arm, seconds in suite.seconds.items()},
        failed=suite.failed,
        tests=tests.verdict if tests else None,
    )


def _list_errored_cases(suite: SuiteTrial) -> list[CaseError]:
    """Return the first cases that errored, the candidate's before the base's."""
    candidate_first = sorted(suite.error_rounds, key=lambda arm_and_case: arm_and_case[0] == "base")
    return [
        CaseError(
            id=case, arm=arm, message=suite.error_messages[arm, case], rounds=suite.error_rounds[arm, case]
        )
        for arm, case in candidate_first[:MAX_ERRORED_CASES]
    ]
