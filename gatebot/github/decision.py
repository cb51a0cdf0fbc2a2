"""The last job's verdict: what the other jobs did, what the judge finds, and whether the approvers still agree."""

import re

from gatebot import pipeline
from gatebot.errors import Blocked, GateError
from gatebot.github import confirmation
from gatebot.github.actions.event import Event, Tag, read_event
from gatebot.github.actions.job import Job
from gatebot.github.actions.job_artifacts import JobArtifacts
from gatebot.github.actions.needs import FIRST_POLICY, OUT_OF_SCOPE, STILL_BLOCKED, Needs
from gatebot.github.api.client import Client
from gatebot.github.commands import Commands
from gatebot.judge.verdict import WAIVABLE
from gatebot.model.base import Reason
from gatebot.model.config import Protect
from gatebot.model.plan import Plan
from gatebot.model.verdict import Coverage, Verdict
from gatebot.run.status import next_wave
from gatebot.run_folder import RunFolder
from gatebot.text import printable

ENDINGS = {"failure": "failed", "cancelled": "was cancelled", "skipped": "was skipped"}
# Whether these had to run shows in the evidence, which the judge refuses if anything is missing.
ON_DEMAND = re.compile(r"(wave|evaluate)-\d|reserve|confirm")
REWRITE = "Move .github/workflows/gatebot.yml aside, and have `gatebot init` write it again."


def decide(job: Job, folder: RunFolder, needs: Needs) -> tuple[Verdict, bool]:
    """The verdict, and whether it is about the pull request that brings the first policy."""
    event, parcels, word = read_event(job), JobArtifacts(folder), needs["plan"].output("plan")
    if needs["plan"].result != "success":
        return _unfinished(parcels, needs, "plan"), False
    if word == STILL_BLOCKED:
        raise Blocked(
            "still-blocked",
            "This commit was blocked, and a new title or description does not change that.",
            "Read gatebot's comment. To evaluate it again, re-run all jobs.",
        )
    if isinstance(event, Event):
        _require_same_base(job, event, needs["plan"].output("base"))
    plan = None if word in (OUT_OF_SCOPE, FIRST_POLICY) else parcels.open_plan(needs)
    for name, need in needs.items():
        # GitHub counts a skipped job as passed.
        excused = not (plan and plan.suites()) or ON_DEMAND.fullmatch(name)
        if need.result != "success" and not (need.result == "skipped" and excused):
            if need.result == "skipped" and any(each.result == "failure" for each in needs.values()):
                continue  # the job that failed has the cause
            verdict = _unfinished(parcels, needs, name)
            return verdict.replace(base=plan.base, head=plan.head, tree=plan.tree) if plan else verdict, False
    if plan is None:
        verdict = Verdict(status="pass", head=event.commit, coverage=Coverage(skipped="out-of-scope"))
        return verdict, word == FIRST_POLICY
    parcels.open_results(needs)
    return _with_approvers(job, event, plan, _judged(job, folder, needs, plan)), plan.config is None


def _require_same_base(job: Job, event: Event, planned: str) -> None:
    """A pass against a branch of the author's own must not be replayed against another."""
    if not planned:
        raise GateError("invalid-workflow", "The plan job has no output named `base`.", REWRITE)
    try:
        branch = Client(job).pull_request(event.number).base_branch
    except GateError:  # the verdict must survive an outage, and the sweep holds it to the base as it is
        return
    if branch != planned:
        raise GateError(
            "retargeted",
            f"This run was planned against {printable(planned)}, and the base is now {printable(branch)}.",
            "Re-run all jobs.",
        )


def _unfinished(parcels: JobArtifacts, needs: Needs, name: str) -> Verdict:
    result = needs[name].result
    unexplained = Reason(
        code="job-failed",
        message=f"The {printable(name)} job {ENDINGS.get(result, 'did not finish')}: there is no evidence.",
        advice="Read that job's log. " + (confirmation.RERUN if name == "confirm" else "Then re-run it."),
        status="error",
    )
    recorded = parcels.failure(needs, name) if result == "failure" and name != "confirm" else []
    return Verdict.stopped(*recorded or [unexplained])


def _judged(job: Job, folder: RunFolder, needs: Needs, plan: Plan) -> Verdict:
    if terms := plan.confirm():
        if "reserve" not in needs or needs["reserve"].result != "success":
            raise GateError(
                "invalid-workflow",
                "The base has [confirm], and the workflow's reserve job did not run.",
                REWRITE,
            )
        confirmation.record(job, folder, needs, terms)
    verdict = pipeline.judge(folder)
    if any(reason.code == "missing-results" for reason in verdict.reasons):
        wave = next_wave(folder)
        unplanned = wave and wave.look > 1 and f"evaluate-{wave.look}" not in needs
        advice = f"The workflow has no job for these rounds. {REWRITE}" if unplanned else "Re-run all jobs."
        return _advised(verdict, advice)
    return verdict


def _with_approvers(job: Job, event: Event | Tag, plan: Plan, verdict: Verdict) -> Verdict:
    if isinstance(event, Tag) or not plan.config:
        return verdict
    commands, terms = Commands(Client(job), event.number), plan.config.protect
    if verdict.status == "pass":
        if lost := _withdrawn(commands, terms, plan, verdict):
            reason = Reason(
                code="withdrawn",
                message=f"The {lost} that this run rests on was deleted or edited, or no longer counts.",
                advice="Post it again, or re-run all jobs.",
            )
            unapproved = verdict.protected and verdict.protected.replace(approval=None)
            protected = unapproved if lost == "approval" else verdict.protected
            return verdict.replace(status="blocked", reasons=[reason], waiver=None, protected=protected)
    elif _is_waivable(verdict):
        line = f"/gatebot waive {plan.head} <reason>"
        offer = f"To merge it anyway, a maintainer who is not the author comments `{line}`."
        try:
            refusals = commands.waiver(plan.head, terms)[1]
        except GateError:  # the block stands without them
            refusals = []
        return _advised(verdict, " ".join([verdict.reasons[0].advice, *refusals, offer]).strip())
    return verdict


def _withdrawn(commands: Commands, terms: Protect, plan: Plan, verdict: Verdict) -> str | None:
    protected = verdict.protected
    by_comment = protected and protected.approval and protected.approval.method == "comment"
    if protected and by_comment and not commands.approval(protected.digest, terms)[0]:
        return "approval"
    return "waiver" if verdict.waiver and not commands.waiver(plan.head, terms)[0] else None


def _is_waivable(verdict: Verdict) -> bool:
    base_failed = any(suite.failed == "base" for suite in verdict.suites)
    return base_failed or all(reason.code in WAIVABLE for reason in verdict.reasons)


def _advised(verdict: Verdict, advice: str) -> Verdict:
    return verdict.replace(reasons=[verdict.reasons[0].replace(advice=advice), *verdict.reasons[1:]])
