"""Ends a run that the plan job found to have nothing to decide. It gives no verdict, and posts nothing."""

from gatebot.errors import GateError
from gatebot.github.actions.job import Job
from gatebot.github.actions.needs import CLOSED, SUPERSEDED, get_plan_output, parse_needs

EXPLANATIONS = {
    CLOSED: "The pull request is closed, so nothing was evaluated. Its last verdict stands.",
    SUPERSEDED: "A newer run answers for this commit. The gatebot status is pending until that run has a verdict.",
}


def end_idle_run(job: Job, needs_json: str) -> str | None:
    """Write in the summary why this run has no verdict to give, and return that. None if it has one."""
    try:
        needs = parse_needs(needs_json, "plan")
    except GateError:  # which becomes the verdict
        return None
    explanation = EXPLANATIONS.get(get_plan_output(needs))
    if explanation is None or needs["plan"].result != "success":
        return None
    job.add_summary(f"### gatebot: nothing to decide\n\n{explanation}")
    return explanation
