"""Finding every case that its suite cannot use, where the gate would stop at the first."""

import contextlib
from collections.abc import Generator, Sequence
from typing import NamedTuple

from gatebot.curation.checkout import Checkout
from gatebot.curation.grounding import check_grounding
from gatebot.curation.task_tester import open_task_tester
from gatebot.errors import Blocked, GateError
from gatebot.exam.loader import load_holdout, needs_review
from gatebot.exam.sealed_file import list_sealed_cases, load_sealed_file, open_sealed_file
from gatebot.exam.split import Sides
from gatebot.graders.scoring import check_cases
from gatebot.graders.table import find_grader
from gatebot.model.base import Reason
from gatebot.model.case import Case
from gatebot.model.suite import Suite
from gatebot.sandbox.holdout_keys import hide_keys, read_holdout_key
from gatebot.text import Announce, counted, printable


class CaseValidation(NamedTuple):
    cases: int
    invalid: int
    needs_review: int
    reasons: list[Reason]
    has_unread_holdout: bool


def validate(checkout: Checkout, announce: Announce, *, holdout_ids: bool) -> CaseValidation:
    """Check each case of the checkout's suite. Unless `holdout_ids`, those that are held out are only counted."""
    try:
        with hide_keys(checkout.config.list_holdout_keys()):
            sides = _add_sealed_cases(checkout, checkout.load_sides(holdout_ids=holdout_ids))
    except GateError as error:
        if error.code not in ("invalid-cases", "invalid-split", "not-utf-8"):
            raise
        # No failure to decide: this is the answer that was asked for.
        raise Blocked(error.code, error.message, error.advice) from error
    cases = [*sides.visible, *sides.holdout]
    invalid = {case.id: found for case, found in examine_cases(checkout, cases, announce) if found}
    secret = set() if holdout_ids else invalid.keys() & {case.id for case in sides.holdout}
    reasons = [reason for case, found in invalid.items() if case not in secret for reason in found]
    if secret:
        message = f"The holdout has {counted(len(secret), 'invalid case')}."
        reasons.append(Reason(code="invalid-cases", message=message, advice="--holdout-ids says which."))
    if not invalid:
        reasons = _check_each_side(checkout.suite, sides)
    if sides.sealed and not reasons:
        reasons = _check_as_holdout(checkout.suite, sides)
    unreviewed = sum(needs_review(checkout.suite, case) for case in cases)
    has_unread_holdout = bool(checkout.suite.holdout) and not sides.holdout
    return CaseValidation(len(cases), len(invalid), unreviewed, reasons, has_unread_holdout)


def _add_sealed_cases(checkout: Checkout, sides: Sides) -> Sides:
    """Return the sides with the suite's sealed file and, if its key is set, with the cases in it."""
    holdout = checkout.suite.holdout
    if not (holdout and holdout.key_env):
        return sides
    sealed = load_sealed_file(checkout.repository, checkout.tree, holdout.source)
    if not read_holdout_key(holdout.key_env):
        return sides
    cases = list_sealed_cases(open_sealed_file(sealed, holdout), with_qrels=bool(checkout.suite.qrels))
    return Sides(sides.visible, cases, sealed)


def _check_as_holdout(suite: Suite, sides: Sides) -> list[Reason]:
    """Check what a confirmation asks of the two sides together, such as whole clusters."""
    try:
        load_holdout(suite, sides)
    except GateError as error:
        return [Reason.of(error).replace(status="blocked")]
    return []


def examine_cases(
    checkout: Checkout, cases: Sequence[Case], announce: Announce
) -> Generator[tuple[Case, list[Reason]], None, None]:
    """Yield each case in turn, with what is wrong with it."""
    ungrounded = check_grounding(checkout, cases, announce).reasons
    with contextlib.closing(_try_cases(checkout, cases, announce)) as results:
        for case, reasons in results:
            if case.id in ungrounded and ungrounded[case.id] not in reasons:
                reasons.append(ungrounded[case.id])
            yield case, reasons


def _try_cases(
    checkout: Checkout, cases: Sequence[Case], announce: Announce
) -> Generator[tuple[Case, list[Reason]], None, None]:
    if not checkout.suite.has_tasks():
        for case in cases:
            yield case, _check_labels(checkout.suite, case)
    elif cases:
        with open_task_tester(checkout, announce) as tester:
            for number, case in enumerate(cases, 1):
                announce(f"trying task {number:,} of {len(cases):,}")
                task = f"Task {printable(case.id, 80)}"
                reasons = [
                    Reason(code="invalid-task", message=f"{task}: {problem.text}", advice=problem.advice)
                    for problem in tester.find_problems(case)
                ]
                yield case, reasons


def _check_labels(suite: Suite, case: Case) -> list[Reason]:
    try:
        find_grader(suite).check_case(case)
    except GateError as error:
        return [Reason.of(error).replace(status="blocked")]
    return []


def _check_each_side(suite: Suite, sides: Sides) -> list[Reason]:
    """Check what only a side as a whole can lack, such as any case that a metric applies to."""
    reasons = []
    for place, cases in (("", sides.visible), ("In the holdout: ", sides.holdout)):
        try:
            check_cases(suite, cases)
        except GateError as error:
            reasons.append(Reason.of(Blocked(error.code, place + error.message, error.advice)))
    return reasons
