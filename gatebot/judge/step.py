"""Say what a loop should do with one step. A step makes no claim: that is made once, for the whole branch."""

from gatebot.judge.moves import find_moves
from gatebot.judge.reasons import MEASURED_BLOCKS
from gatebot.judge.trial import Trial
from gatebot.model.base import Reason, compute_status
from gatebot.model.protection import Protection
from gatebot.model.step import Decision, StepVerdict, WorseCase
from gatebot.text import counted, first_few

MAX_WORSE_CASES = 100  # of each metric

KEEP = "Keep this commit, and make the next change on top of it. When you stop, gate the whole branch."
DISCARD = "Discard this commit, as with `git reset --hard HEAD~1`, and try another idea."
DISCARD_OR_REPAIR = "Repair this commit with `git commit --amend` and try it again, or discard it."
LEAVE_THE_EXAM = "Discard the commit that changed these files, and never edit them: they are the exam."
REBASE = "Rebase the branch on the base, and try again."
PARENT_FAILS = (
    "The commit before this one does not run. Discard both, or squash them into one, and try again."
)
STOP = "Nothing was decided, and the commit is not at fault. Fix the cause and try it again, or stop and ask."


def decide_step(parent: str, trial: Trial, reasons: list[Reason]) -> StepVerdict:
    """Return the decision on a step that these reasons stand against, and the cases that it made worse."""
    decisions: dict[str, Decision] = {"pass": "keep", "blocked": "discard", "error": "undecided"}
    return StepVerdict(
        parent=parent,
        decision=decisions[compute_status(reasons)],
        next=_choose_next_action(trial, reasons),
        worse=_list_worse_cases(trial),
    )


def advise_on_step(reason: Reason) -> Reason:
    """Return the reason, with a loop's advice in place of a pull request's."""
    return reason.replace(advice=DISCARD) if reason.code in MEASURED_BLOCKS else reason


def reword_stop_for_step(reason: Reason, protection: Protection | None) -> Reason:
    """Return a reason that stopped the plan, as a loop should read it."""
    # Once the base has moved into a conflict, every later step would be discarded.
    if reason.code == "merge-conflict":
        return reason.replace(status="error")
    if reason.code == "protected-change" and protection:  # a loop's agent must not be shown how to approve
        paths = [change.path for change in protection.changes]
        message = f"The branch changes {counted(len(paths), 'protected file')}: {first_few(paths)}."
        return reason.replace(message=message, advice=LEAVE_THE_EXAM)
    return reason


def _choose_next_action(trial: Trial, reasons: list[Reason]) -> str:
    if not reasons:
        return KEEP
    if any(suite.failed == "base" for suite in trial.suites):
        return PARENT_FAILS
    code = reasons[0].code
    if code == "merge-conflict":
        return REBASE
    if compute_status(reasons) == "error":
        return STOP
    if code in MEASURED_BLOCKS:
        return DISCARD
    return LEAVE_THE_EXAM if code == "protected-change" else DISCARD_OR_REPAIR


def _list_worse_cases(trial: Trial) -> list[WorseCase]:
    worse = []
    for suite in trial.suites:
        for metric in suite.metrics if suite.rounds else []:
            moves = find_moves(metric, suite.rounds)
            for case in moves.rank(-1)[:MAX_WORSE_CASES]:
                scores = {"base": float(moves.base[case]), "candidate": float(moves.candidate[case])}
                worse.append(
                    WorseCase(suite=suite.terms.suite, metric=metric.name, id=metric.ids[case], **scores)
                )
    return worse
