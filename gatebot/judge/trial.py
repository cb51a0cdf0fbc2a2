"""Combine all suites into the gate's answer, and choose the round that it needs next.

A target is a metric that may earn the merge by improving. A guard is one that must hold. The gate passes when every
guard holds, one target improves while the other targets hold, and no bound or `max_regressed` is broken.

Running and judging both step through a Trial, so that neither shards nor stray rounds can change a verdict.
"""

from collections.abc import Iterable, Mapping
from typing import NamedTuple

from gatebot.judge.anchor_trial import AnchorTrial
from gatebot.judge.case_classes import list_cases_that_scored_worse
from gatebot.judge.changed_tests import ChangedTestsTrial
from gatebot.judge.metric_trial import MetricTrial
from gatebot.judge.schedule import FIRST_ROUNDS
from gatebot.judge.suite_trial import SuiteTrial
from gatebot.judge.terms import Terms
from gatebot.model.metrics import Goal
from gatebot.model.results import Pass


class Requirement(NamedTuple):
    """A goal that a metric has to meet."""

    metric: MetricTrial | AnchorTrial
    goal: Goal


class Trial:
    """The sequential test of the whole gate. Add a round to `next_suite()` until there is none."""

    def __init__(self, terms: list[Terms]) -> None:
        goals = [metric.goal for suite in terms for metric in suite.metrics.values()]
        self.suites = [SuiteTrial(suite, targets=goals.count("improve")) for suite in terms]
        metrics = [metric for suite in self.suites for metric in suite.metrics]
        self.targets = [metric for metric in metrics if metric.settings.goal == "improve"]
        self._guards = [Requirement(metric, "hold") for metric in metrics if metric.settings.goal == "hold"]
        paired = [suite for suite in terms if suite.judged_arm == "candidate"]
        self.anchors = [AnchorTrial(suite, anchor) for suite in paired for anchor in suite.anchors]
        self._guards += [Requirement(anchor, "hold") for anchor in self.anchors]
        self._ways_to_pass = _list_ways_to_pass(self.targets)
        self.changed_tests = {
            each.suite: ChangedTestsTrial(each.suite, each.tests, alone=not each.metrics)
            for each in terms
            if each.tests
        }

    def add_round(self, suite: SuiteTrial, passes: Mapping[str, Pass]) -> None:
        """Give a suite its next round, with each arm's pass by the arm's name."""
        changed_tests = self.changed_tests.get(suite.terms.suite)
        if changed_tests:
            starts = [each.arm for each in suite.terms.anchors if each.kind == "start" and each.arm in passes]
            passes = changed_tests.add(passes, starts[0] if starts else "base")
        if not suite.metrics:  # it runs only for its changed tests
            suite.rounds += 1
            return
        suite.add(passes["base"], passes[suite.terms.judged_arm])
        for anchor in self.anchors:
            if anchor.terms is not suite.terms or suite.failure:
                continue
            anchor.add(passes)
            if anchor.failure:  # as with the base's, the pull request is not to blame
                suite.failed = "base"
                suite.failure = anchor.failure

    def next_suite(self) -> SuiteTrial | None:
        """Return the suite whose next round is needed, or None once the answer is settled.

        Every suite reaches a look before any goes on to the next. Within a look, the configuration gives the order.
        """
        if self.cannot_pass():
            return self._find_suite_that_must_run() or self._find_suite_with_unshown_harm()
        unfinished = self.find_unfinished_suites()
        return min(unfinished, key=lambda suite: find_look(suite.terms, suite.rounds + 1), default=None)

    def cannot_pass(self) -> bool:
        """Return whether no further round could make this a pass."""
        if self._has_failed_pass():
            return True
        if _are_met(self._guards) is False or self.have_targets_failed():
            return True
        return bool(self.find_out_of_bounds() or self.find_over_max_regressed())

    def have_targets_failed(self) -> bool:
        """Return whether it is settled that no target earns the merge."""
        return all(_are_met(way) is False for way in self._ways_to_pass)

    def find_out_of_bounds(self) -> list[MetricTrial]:
        """Return the metrics whose mean breaks `min` or `max`."""
        metrics = [metric for suite in self._find_finished_suites() for metric in suite.metrics]
        return [metric for metric in metrics if not metric.is_within_bounds()]

    def find_over_max_regressed(self) -> list[SuiteTrial]:
        """Return the suites in which more cases regressed than may."""
        return [suite for suite in self._find_finished_suites() if _is_over_max_regressed(suite)]

    def find_unfinished_suites(self) -> dict[SuiteTrial, int]:
        """Return the suites that need more rounds, each with the last round that it could need."""
        unsettled = {requirement.metric.terms.suite for requirement in self._find_open_requirements()}
        unfinished = {}
        for suite in self.suites:
            last_round = suite.terms.max_rounds
            if suite.terms.suite not in unsettled and not suite.terms.whole:
                # Even a suite that is only watched gets enough rounds to show an interval.
                last_round = min(FIRST_ROUNDS, last_round)
            if suite.rounds < last_round:
                unfinished[suite] = last_round
        return unfinished

    def _has_failed_pass(self) -> bool:
        """Return whether an arm gave no usable scores, or the pull request's own tests failed."""
        if any(suite.failure for suite in self.suites):
            return True
        return any(tests.reason for tests in self.changed_tests.values())

    def _find_suite_that_must_run(self) -> SuiteTrial | None:
        """Return a suite that has yet to run, and could show what no waiver lifts: a failing test, or a crash."""
        if self._has_failed_pass():
            return None
        for suite in self.suites:
            must_not_crash = suite.terms.has_waiver and suite.terms.rule > 1
            if not suite.rounds and (suite.terms.tests or must_not_crash):
                return suite
        return None

    def _find_suite_with_unshown_harm(self) -> SuiteTrial | None:
        """Return a suite that stopped short of its first look, and seems to do harm.

        The run is blocked anyway, but "no gain" would hide the harm from its author.
        """
        if any(suite.failure for suite in self.suites):
            return None
        for suite in self.suites:
            if suite.terms.rule == 1 or suite.terms.is_step:
                continue
            if not 0 < suite.rounds < min(FIRST_ROUNDS, suite.terms.max_rounds):
                continue
            if _is_over_max_regressed(suite) or any(metric.leans_to_harm() for metric in suite.metrics):
                return suite
        return None

    def _find_finished_suites(self) -> list[SuiteTrial]:
        """Return the suites that have had all their rounds. Only then do bounds and `max_regressed` apply."""
        unfinished = self.find_unfinished_suites()
        return [suite for suite in self.suites if suite not in unfinished]

    def _find_open_requirements(self) -> list[Requirement]:
        """Return the requirements that are not settled and could still change the answer."""
        relevant = list(self._guards)
        if not any(_are_met(way) for way in self._ways_to_pass):
            for way in self._ways_to_pass:
                if _are_met(way) is None:
                    relevant += way
        return [each for each in relevant if each.metric.passed(each.goal) is None]


def _is_over_max_regressed(suite: SuiteTrial) -> bool:
    limit = suite.terms.max_regressed
    return limit is not None and len(list_cases_that_scored_worse(suite)) > limit


def _list_ways_to_pass(targets: list[MetricTrial]) -> list[list[Requirement]]:
    """Return, for each target, the requirements that it improves and that the others hold."""
    if not targets:
        return [[]]  # one way, which asks for nothing
    ways = []
    for chosen in targets:
        others = [Requirement(metric, "hold") for metric in targets if metric is not chosen]
        ways.append([Requirement(chosen, "improve"), *others])
    return ways


def _are_met(requirements: Iterable[Requirement]) -> bool | None:
    """Return True if all have passed, False if any has failed, and otherwise None."""
    answers = {metric.passed(goal) for metric, goal in requirements}
    if False in answers:
        return False
    if None in answers:
        return None
    return True


def find_look(terms: Terms, number: int) -> int:
    """Return the look, counted from 1, that the round with this number leads up to."""
    earlier_looks = [look for look in terms.looks if look < number]
    return len(earlier_looks) + 1
