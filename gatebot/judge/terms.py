"""Derive from the plan what each suite must show in this run."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from gatebot.judge.schedule import FIRST_ROUNDS, SCREENING_LINE, GiveUpLine, schedule_looks
from gatebot.model.anchor import Anchor
from gatebot.model.changed_tests import ChangedTests
from gatebot.model.metrics import Metric
from gatebot.model.plan import Bands, Plan
from gatebot.model.rule_version import CURRENT_RULE, RuleVersion
from gatebot.model.suite import Suite
from gatebot.model.verdict import Grading

BASE_ADVICE = "This is not the pull request's fault: fix the base or its suite."
RELEASE_ADVICE = (
    "The base runs with the release's exam, which may need code that the base lacks. Have the runner go on past "
    "such cases, as pytest does with --continue-on-collection-errors, and allow for them in `max_errors`."
)


@dataclass(frozen=True)
class Terms:
    """Everything that the judge is told about one suite, all of it fixed before the first round."""

    suite: str
    metrics: dict[str, Metric]  # with this run's goals
    ids: list[str] | None  # None: the base's first pass names the cases
    looks: dict[int, float]  # each look's round, and its share of alpha
    alpha: float
    max_errors: float  # the share of cases on which the base may error
    grading: Grading
    judged_arm: str = "candidate"  # in a calibration the base runs alone, and is compared with itself
    base_advice: str = ""  # said first when the base fails
    whole: bool = False  # every round is used, with no stopping early
    gapless: frozenset[str] = frozenset()  # watched metrics that still need a score for every case
    max_regressed: int | None = None  # how many cases may get worse
    attempts: int = 1  # how many candidates share alpha for a gain
    bands: Bands | None = None  # calibrated half-widths, in place of measured ones
    cluster: str | None = None  # the field whose cases are not independent
    give_up: GiveUpLine = SCREENING_LINE  # when a gain is not worth more rounds
    rule: RuleVersion = CURRENT_RULE
    anchors: Sequence[Anchor] = ()  # earlier commits against which metrics must also hold
    is_step: bool = False  # a loop's step: lenient, and quick to give up
    compares_arms: bool = False  # its grader is `same`
    tests: ChangedTests | None = None  # those that the pull request adds or changes
    has_waiver: bool = False  # a measured block would be lifted, and a crash would not

    @property
    def max_rounds(self) -> int:
        return max(self.looks)


def build_suite_terms(
    name: str,
    suite: Suite,
    metrics: dict[str, Metric],
    ids: list[str] | None,
    rule: RuleVersion = CURRENT_RULE,
) -> Terms:
    """Return the terms for judging `metrics` on `ids`, with the suite's own rounds and alpha."""
    is_self_reported = not suite.grader and bool(suite.scored_metrics())
    return Terms(
        suite=name,
        metrics=metrics,
        ids=ids,
        looks=schedule_looks(suite.rounds, rule),
        alpha=suite.alpha,
        max_errors=suite.max_errors,
        grading="self-reported" if is_self_reported else "base",
        cluster=suite.cluster,
        compares_arms=suite.grader_spec().compares_arms,
        rule=rule,
    )


def build_plan_terms(plan: Plan) -> list[Terms]:
    """Return the terms of each suite that the plan runs on its visible cases."""
    all_terms = []
    for name, suite in plan.suites().items():
        metrics = {key: _apply_demand(plan, f"{name}/{key}", metric) for key, metric in suite.metrics.items()}
        ids = list(plan.populations[name]) if suite.has_cases() else None
        terms = build_suite_terms(name, suite, metrics, ids, plan.rule)
        terms = replace(
            terms,
            max_regressed=suite.max_regressed,
            base_advice=RELEASE_ADVICE if plan.demand == "release" else BASE_ADVICE,
            anchors=plan.list_anchors(name),
            tests=plan.find_changed_tests(name),
            has_waiver=bool(plan.waiver),
        )
        if plan.skipped:  # only the exam changed, so there is nothing to measure
            terms = replace(terms, metrics={}, looks={1: 1.0}, max_regressed=None)
        elif plan.parent:
            terms = relax_for_step(terms, suite)
        elif suite.rule == "band":
            # A band is calibrated for a fixed number of rounds, so there is one look, after all of them.
            terms = replace(terms, looks={suite.rounds: 1.0}, whole=True, bands=plan.bands[name])
        all_terms.append(terms)
    # Changed tests go first: a run that stopped before them could be waived.
    return sorted(all_terms, key=lambda terms: not terms.tests)


def relax_for_step(terms: Terms, suite: Suite) -> Terms:
    """Return the terms of a loop's step, which claims nothing and so may keep what is only likely to be better.

    Small gains add up, so any gain on these cases counts, and a guard stands in the way only where harm shows.
    """
    metrics = {
        name: metric.replace(claim="panel", min_gain=None, inconclusive="pass")
        for name, metric in terms.metrics.items()
    }
    rounds = 1 if suite.is_deterministic() else FIRST_ROUNDS
    return replace(terms, metrics=metrics, looks={rounds: 1.0}, is_step=True, base_advice="")


def build_watching_terms(name: str, suite: Suite, ids: list[str] | None) -> Terms:
    """Return terms that ask for nothing, and still need a score for every case where the gate would."""
    watched = {key: metric.replace(goal="watch", min=None, max=None) for key, metric in suite.metrics.items()}
    gapless = frozenset(key for key, metric in suite.metrics.items() if metric.decides())
    return replace(build_suite_terms(name, suite, watched, ids), gapless=gapless, whole=True)


def _apply_demand(plan: Plan, label: str, metric: Metric) -> Metric:
    """Return the metric with its goal in this run. A target only has to hold if no gain in it is asked for."""
    may_earn_merge = plan.demand == "improve" and plan.target in (None, label)
    if metric.goal == "improve" and not may_earn_merge:
        return metric.replace(goal="hold")
    return metric
