"""Judge the one pass in which the candidate runs the pull request's own tests.

Scores come from the base's tests alone. This pass can block, and with an approval it can excuse one of the base's
tests. It never earns a gain.
"""

import posixpath
import re
from collections.abc import Mapping

from gatebot.errors import GateError
from gatebot.judge.identity import adopt_base_ids
from gatebot.model.base import ARMS, Reason
from gatebot.model.changed_tests import MAX_NAMED_TESTS, TESTS_ARM, ChangedTests, ChangedTestsVerdict
from gatebot.model.results import Pass
from gatebot.text import counted, first_few

PASSED = "passed"  # the metric of a test
NOT_LOADED = ("crash", "no-output", "no-cases")  # how a pass ends if its tests no longer import or compile
NOT_RUN = Reason(code="missing-results", message="the run has no pass with them.", advice="Start a new run.")


class ChangedTestsTrial:
    """What one suite's changed tests show. With `alone`, nothing else changed, and the candidate's pass has them."""

    def __init__(self, suite: str, changed: ChangedTests, *, alone: bool) -> None:
        self.verdict: ChangedTestsVerdict | None = None
        self.reason: Reason | None = None
        self._suite = suite
        self._changed = changed
        self._alone = alone
        self._result = Pass()  # with the changed tests
        self._approved_tests: set[str] = set()  # those that are named after an approved file
        self._has_shared_file = False  # an approved fixture or stored output, which any test may read

    def add(self, passes: Mapping[str, Pass], start: str = "base") -> Mapping[str, Pass]:
        """Take a round, and return its passes as they are to be scored.

        `start` names the arm from before the pull request. A step's parent may have the approved change already.
        """
        base = passes[start]
        candidate = passes["candidate"]
        # A change to the exam alone may be the one that repairs the base.
        if base.failure and not self._alone:
            return passes
        try:
            candidate = adopt_base_ids(candidate, base)
            if not self.verdict:
                result = candidate if self._alone else passes.get(TESTS_ARM, Pass(failure=NOT_RUN))
                self._judge(adopt_base_ids(result, base), base, candidate)
        except GateError as error:
            self._judge(Pass(failure=Reason.of(error)), base, candidate)
        if self._alone or self._result.failure or not self._changed.approved:
            return passes
        arms = [arm for arm in ARMS if arm != start]
        return {**passes, **{arm: self._excuse(base, passes[arm]) for arm in arms}}

    def _judge(self, result: Pass, base: Pass, candidate: Pass) -> None:
        self._result = result
        if result.failure:
            message = f"The candidate failed with its own tests in {self._suite}: {result.failure.message}"
            self.reason = result.failure.replace(message=message, status="blocked")
            self.verdict = ChangedTestsVerdict(passed=False)
            return
        self._find_approved_tests(base)
        failed = self._list_failed(base, candidate)
        swayed = self._list_swayed(base, candidate)
        if failed:
            self.reason = Reason(
                code="new-failure",
                message=f"With the pull request's own tests, the suite {self._suite} has "
                f"{counted(len(failed), 'failed test')}: {first_few(failed, 3)}.",
                advice="Fix the code or the test: an added or approved test must pass.",
            )
        elif swayed:
            self.reason = Reason(
                code="exam-altered",
                message=f"The added files ({first_few(self._changed.added, 3)}) hide or change the outcome of "
                f"{counted(len(swayed), 'test')} that {self._suite} already has: {first_few(swayed, 3)}.",
                advice="Add only files that leave the existing tests as they are.",
            )
        self.verdict = ChangedTestsVerdict(
            passed=not self.reason,
            total=len(result.ids),
            new=len(set(result.ids) - set(base.ids)),
            failed=(failed or swayed)[:MAX_NAMED_TESTS],
        )

    def _find_approved_tests(self, base: Pass) -> None:
        """Find the tests of each approved file. Runners put a file's name, less its ending, in its tests' ids."""
        names = (
            {case: case for case in (*base.ids, *self._result.ids)} | self._result.full_ids | base.full_ids
        )
        for path in self._changed.approved:
            stem, _ = posixpath.splitext(posixpath.basename(path))
            whole_word = re.compile(rf"(?<![\w-]){re.escape(stem)}(?![\w-])")
            own_tests = {case for case, name in names.items() if whole_word.search(name)}
            self._approved_tests |= own_tests
            self._has_shared_file |= not own_tests

    def _list_failed(self, base: Pass, candidate: Pass) -> list[str]:
        """List the failures that block. One of the base's own tests that fails either way is left to the metric."""
        known = set(base.failed)
        if not self._alone:
            known |= set(candidate.failed).intersection(base.ids) - self._approved_tests
        return [case for case in self._result.failed if case not in known]

    def _list_swayed(self, base: Pass, candidate: Pass) -> list[str]:
        """List the tests that files with no approval have removed, or kept from failing."""
        if self._changed.approved:
            return []
        ran = set(self._result.ids)
        hidden_failures = set(base.failed).intersection(candidate.failed) - set(self._result.failed)
        both_ran = set(base.ids).intersection(candidate.ids)
        return [
            case for case in base.ids if case in hidden_failures or (case in both_ran and case not in ran)
        ]

    def _excuse(self, base: Pass, unchanged: Pass) -> Pass:
        """Return a pass with the base's outcome for each test that the approved change replaces."""
        try:
            candidate = adopt_base_ids(unchanged, base)
        except GateError:  # the scoring reports it
            return unchanged
        if PASSED not in base.scores or (candidate.failure and candidate.failure.code not in NOT_LOADED):
            return unchanged
        # A file of the base's that no longer loads is reported as one more test.
        unloaded = set(candidate.failed) - set(base.ids) - set(self._result.failed)
        excused = self._list_excused(base, candidate, has_loaded=not (unloaded or candidate.failure))
        if not (excused or unloaded):
            return unchanged
        assert self.verdict
        self.verdict = self.verdict.replace(excused=max(self.verdict.excused, len(excused)))
        return _mark_as_passed(candidate, excused, dropped=unloaded).replace(unit=base.unit)

    def _list_excused(self, base: Pass, candidate: Pass, *, has_loaded: bool) -> list[str]:
        """List the tests that pass in the base and not in the candidate, because of the change that was approved."""
        failed = set(candidate.failed)
        ran = set(candidate.ids)
        passing = ran - failed
        base_failed = set(base.failed)
        ran_again = set(self._result.ids)
        failed_again = set(self._result.failed)
        excused = []
        for case in base.ids:
            if case in base_failed or case in passing or case in failed_again:
                continue
            if has_loaded and case not in ran and case not in ran_again:
                continue  # missing under both sets of tests, so the candidate's code had it skipped
            if case in failed:
                # Beside added files, it may be one of those that makes the test pass.
                is_excused = self._has_shared_file or (case in ran_again and not self._changed.added)
            else:
                is_excused = case in ran_again
            if is_excused or case in self._approved_tests:
                excused.append(case)
        return excused


def _mark_as_passed(result: Pass, cases: list[str], dropped: set[str]) -> Pass:
    """Return the pass with `cases` as passed, and without the rows of `dropped`. No other metric gets a score."""
    ids = [case for case in dict.fromkeys([*result.ids, *cases]) if case not in dropped]
    scores = {}
    for metric in dict.fromkeys([*result.scores, PASSED]):
        by_case = dict(zip(result.ids, result.scores.get(metric, []), strict=False))
        if metric == PASSED:
            by_case |= dict.fromkeys(cases, 1.0)
        scores[metric] = [by_case.get(case) for case in ids]
    cleared = dropped.union(cases)
    return result.replace(
        ids=ids,
        scores=scores,
        errors={case: message for case, message in result.errors.items() if case not in cleared},
        failed=[case for case in result.failed if case not in cleared],
        full_ids={},  # its ids are the base's already
        failure=None,
    )
