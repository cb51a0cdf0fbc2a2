"""The reserve step: record the screening in the ledger and, if it passed, an attempt to confirm it."""

from gatebot.confirmation import attempts
from gatebot.github.actions.checkout import open_temporary_checkout
from gatebot.github.actions.confirmation_outputs import format_reservation
from gatebot.github.actions.job import Job
from gatebot.github.actions.job_artifacts import ErrorExplainer, JobArtifacts
from gatebot.github.actions.needs import parse_needs
from gatebot.github.steps import StepResult, finish_with_outputs
from gatebot.run_folder import RunFolder


def reserve_confirmation(job: Job, folder: RunFolder, needs_json: str, explain: ErrorExplainer) -> StepResult:
    """Write to the ledger, and give out whether the confirm job must run."""
    needs = parse_needs(needs_json, "plan")
    with JobArtifacts(job, folder).exchange(needs, explain):
        outputs = _reserve_in_ledger(job, folder)
    text = "A confirmation is reserved." if outputs["confirm"] == "true" else "There is nothing to confirm."
    return finish_with_outputs(job, text, outputs)


def _reserve_in_ledger(job: Job, folder: RunFolder) -> dict[str, str]:
    """Reserve an attempt if the plan and the screening call for one, and return the step's outputs."""
    plan = folder.read_plan()
    terms = plan.confirm()
    if not terms:
        return {"confirm": "false"}
    with open_temporary_checkout(job) as checkout:
        checkout.fetch_commit(plan.base)
        is_reserved = attempts.reserve(checkout.repository, folder, checkout.open_ledger(terms.branch))
    return {
        "confirm": "true" if is_reserved else "false",
        "confirmation": format_reservation(job, folder.read_confirmation()),
    }
