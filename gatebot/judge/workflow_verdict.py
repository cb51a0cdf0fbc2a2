"""Makes the verdicts that rest on what happened in a workflow: a failed job, a deleted comment, a fork's run."""

from collections.abc import Mapping, Sequence
from typing import Literal

from gatebot.judge.verdict import WAIVABLE, add_up_spend
from gatebot.model.base import Reason
from gatebot.model.gateway import Spend
from gatebot.model.plan import Plan
from gatebot.model.verdict import Coverage, Verdict

NO_RELAYED_VERDICT = Reason(
    code="job-failed",
    message="The gate's run left no verdict that agrees with its result.",
    advice="Read its log, then re-run all jobs.",
    status="error",
)


def judge_out_of_scope(head: str) -> Verdict:
    """Return the pass of a commit of which nothing is demanded."""
    return Verdict(status="pass", head=head, coverage=Coverage(skipped="out-of-scope"))


def judge_stopped_run(
    reasons: Sequence[Reason], plan: Plan | None = None, accounts: Sequence[Mapping[str, Spend]] = ()
) -> Verdict:
    """Return the verdict of a run that these reasons stopped. It names the commits if there is a plan."""
    if not reasons:
        raise ValueError("A stopped run needs a reason: without one it would pass.")
    verdict = Verdict.stopped(*reasons)
    if plan is None:
        return verdict
    spend = add_up_spend(plan, accounts) if accounts else {}
    return verdict.replace(base=plan.base, head=plan.head, tree=plan.tree, spend=spend)


def judge_relayed_run(uploaded: Verdict | None, head: str, *, run_passed: bool) -> Verdict:
    """Return the verdict that a fork's run uploaded if it agrees with that run, and an error otherwise."""
    if uploaded is None or uploaded.step or uploaded.head not in (head, None):
        return Verdict.stopped(NO_RELAYED_VERDICT)
    if (uploaded.status == "pass") != run_passed:
        return Verdict.stopped(NO_RELAYED_VERDICT)
    return uploaded


def block_for_withdrawal(verdict: Verdict, withdrawn: Literal["approval", "waiver"]) -> Verdict:
    """Return a block in place of a pass whose approval or waiver has stopped counting."""
    reason = Reason(
        code="withdrawn",
        message=f"The {withdrawn} that this run rests on was deleted or edited, or no longer counts.",
        advice="Post it again, or re-run all jobs.",
    )
    protected = verdict.protected
    if protected and withdrawn == "approval":
        protected = protected.replace(approval=None)
    return verdict.replace(status="blocked", reasons=[reason], waiver=None, protected=protected)


def is_waivable(verdict: Verdict) -> bool:
    """Return whether a waiver is worth offering for this verdict."""
    if verdict.status == "pass":
        return False
    if any(suite.tests and not suite.tests.passed for suite in verdict.suites):
        return False
    has_failed_base = any(suite.failed == "base" for suite in verdict.suites)
    return has_failed_base or all(reason.code in WAIVABLE for reason in verdict.reasons)


def offer_waiver(verdict: Verdict, head: str, problems: Sequence[str]) -> Verdict:
    """Return the verdict with advice on how to waive it. `problems` say why earlier waivers do not count."""
    line = f"/gatebot waive {head} <reason>"
    offer = f"To merge it anyway, a maintainer who is not the author comments `{line}`."
    sentences = [verdict.reasons[0].advice, *problems, offer]
    return _replace_main_advice(verdict, " ".join(sentences).strip())


def lacks_results(verdict: Verdict) -> bool:
    """Return whether a round that the verdict needs has not run."""
    return any(reason.code == "missing-results" for reason in verdict.reasons)


def advise_on_missing_results(verdict: Verdict, advice: str) -> Verdict:
    """Return the verdict with a workflow's advice in place of `gatebot run`, if it lacks results."""
    if not lacks_results(verdict):
        return verdict
    return _replace_main_advice(verdict, advice)


def _replace_main_advice(verdict: Verdict, advice: str) -> Verdict:
    main, *others = verdict.reasons
    return verdict.replace(reasons=[main.replace(advice=advice), *others])
