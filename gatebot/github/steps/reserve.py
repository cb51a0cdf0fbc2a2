"""The reserve step: record the screening in the ledger and, if it passed, an attempt to confirm it."""

from gatebot.confirmation import attempts
from gatebot.confirmation.ledger_branch import LEDGER_KEY_VARIABLE
from gatebot.github.actions.checkout import open_temporary_checkout
from gatebot.github.actions.confirmation_outputs import format_reservation
from gatebot.github.actions.event import PullRequestEvent, read_gate_event
from gatebot.github.actions.job import Job
from gatebot.github.actions.job_artifacts import ErrorExplainer, JobArtifacts
from gatebot.github.actions.needs import parse_needs
from gatebot.github.steps import StepResult, finish_with_outputs
from gatebot.model.base import Reason
from gatebot.run_folder import RunFolder

# A block, because no re-run could decide it, and a maintainer may waive it. A pass would let a fork skip the holdout.
FORK_NOT_CONFIRMED = Reason(
    code="not-confirmed",
    message="It passed on the visible cases, and a fork's run cannot confirm that: it has no secrets and cannot "
    "write to the ledger. That says nothing against the change.",
    advice="A maintainer reviews it, then opens a pull request for it from a branch of this repository.",
)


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
    if _is_fork_without_secrets(job):
        attempts.refuse(folder, FORK_NOT_CONFIRMED)
        is_reserved = False
    else:
        with open_temporary_checkout(job) as checkout:
            checkout.fetch_commit(plan.base)
            is_reserved = attempts.reserve(checkout.repository, folder, checkout.open_ledger(terms.branch))
    return {
        "confirm": "true" if is_reserved else "false",
        "confirmation": format_reservation(job, folder.read_confirmation()),
    }


def _is_fork_without_secrets(job: Job) -> bool:
    """Return whether this is a fork's run without the ledger's key. A private repository may choose to send it."""
    event = read_gate_event(job)
    return isinstance(event, PullRequestEvent) and event.fork and not job.variables.get(LEDGER_KEY_VARIABLE)
