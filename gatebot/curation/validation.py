"""Finding the cases that are unfit for their suite."""

from collections.abc import Generator, Sequence
from typing import NamedTuple

from gatebot.curation.checkout import Checkout
from gatebot.curation.trials import Announce, open_trials
from gatebot.errors import Blocked, GateError
from gatebot.graders.table import check_cases, grader_of
from gatebot.model.base import Reason
from gatebot.model.case import Case
from gatebot.text import counted, printable


class Validation(NamedTuple):
    cases: int
    invalid: int
    needs_review: int
    reasons: list[Reason]


def validate(checkout: Checkout, announce: Announce, *, holdout_ids: bool) -> Validation:
    try:
        sides = checkout.sides(holdout_ids=holdout_ids)
    except GateError as error:
        if error.code not in ("invalid-cases", "invalid-split", "not-utf-8"):
            raise
        # No failure to decide: this is the answer that was asked for.
        raise Blocked(error.code, error.message, error.advice) from error
    cases = [*sides.visible, *sides.holdout]
    unfit = {case.id: found for case, found in examined(checkout, cases, announce) if found}
    secret = set() if holdout_ids else unfit.keys() & {case.id for case in sides.holdout}
    reasons = [reason for case, found in unfit.items() if case not in secret for reason in found]
    if secret:
        message = f"The holdout has {counted(len(secret), 'invalid case')}."
        reasons.append(Reason(code="invalid-cases", message=message, advice="--holdout-ids says which."))
    for side in () if unfit else sides:
        try:
            check_cases(checkout.suite, side)
        except GateError as error:
            place = "" if side is sides.visible else "In the holdout: "
            reasons.append(Reason.of(Blocked(error.code, place + error.message, error.advice)))
    unread = sum(needs_review(checkout, case) for case in cases)
    return Validation(len(cases), len(unfit), unread, reasons)


def needs_review(checkout: Checkout, case: Case) -> bool:
    return checkout.suite.grader == "checks" and bool(case.fields["needs_review"])


def examined(
    checkout: Checkout, cases: Sequence[Case], announce: Announce
) -> Generator[tuple[Case, list[Reason]], None, None]:
    """Each case in turn, with what is wrong with it."""
    if checkout.suite.grader != "checks":
        yield from ((case, _against_grader(checkout, case)) for case in cases)
    elif cases:
        with open_trials(checkout, announce) as trials:
            for number, case in enumerate(cases, 1):
                announce(f"trying task {number:,} of {len(cases):,}")
                yield case, [_task_reason(case, *fault) for fault in trials.faults(case)]


def _task_reason(case: Case, fault: str, advice: str) -> Reason:
    return Reason(code="invalid-task", message=f"Task {printable(case.id, 80)}: {fault}", advice=advice)


def _against_grader(checkout: Checkout, case: Case) -> list[Reason]:
    try:
        if grader := grader_of(checkout.suite):
            grader.check(case)
    except GateError as error:
        return [Reason.of(Blocked(error.code, error.message, error.advice))]
    return []
