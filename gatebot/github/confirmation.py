"""A confirmation across three jobs: reserve it, run it, record it.

It travels in job outputs, which only their own job can set. The job that runs it gives its outcome and nothing
else, and nothing of it is uploaded.
"""

import re

from gatebot.confirmation import attempts
from gatebot.errors import GateError
from gatebot.github.actions.checkout import Checkout
from gatebot.github.actions.job import Job
from gatebot.github.actions.needs import Needs
from gatebot.model.confirmation import Confirm, Confirmation
from gatebot.model.parse import parse_document
from gatebot.run_folder import RunFolder

ANSWER = re.compile(r"(\d+) (pass|fail|error) (sha256:[0-9a-f]{64})")
RERUN = "Re-run all jobs. That spends another confirmation."


def reserve(job: Job, folder: RunFolder) -> dict[str, str]:
    """Returns the job's outputs."""
    plan = folder.read_plan()
    if not (terms := plan.confirm()):
        return {"confirm": "false"}
    with Checkout.temporary(job) as checkout:
        checkout.fetch_tip(plan.base)
        reserved = attempts.reserve(checkout.repository, folder, checkout.ledger(terms.branch))
    found = folder.read_confirmation()
    return {
        "confirm": "true" if reserved else "false",
        "confirmation": f"{job.run_attempt} {found.model_dump_json()}" if found else "",
    }


def confirm(job: Job, checkout: Checkout, folder: RunFolder, needs: Needs) -> dict[str, str]:
    run_attempt, reserved = _reservation(needs)
    # "Re-run failed jobs" keeps the outputs of the jobs that succeeded.
    if not reserved or run_attempt != job.run_attempt:
        raise GateError("no-run", "No confirmation is reserved for this attempt of the workflow.", RERUN)
    folder.write_confirmation(reserved)
    attempts.confirm(checkout.repository, folder, lambda _: None)
    done = folder.read_confirmation()
    assert done
    # Not JSON: GitHub drops an output that holds a line of a secret, and a brace can be one.
    return {"confirmation": f"{done.attempt} {done.outcome} {done.digest}"}


def record(job: Job, folder: RunFolder, needs: Needs, terms: Confirm) -> None:
    """Put the confirmation where the judge finds it, which counts only if this returns."""
    _, found = _reservation(needs)
    if not found:
        return
    if found.attempt and not found.outcome:
        answer = ANSWER.fullmatch(needs["confirm"].output("confirmation") if "confirm" in needs else "")
        if not answer or int(answer[1]) != found.attempt:
            raise GateError("missing-results", "The confirm job gave no answer to this run's attempt.", RERUN)
        folder.write_confirmation(found.replace(outcome=answer[2], digest=answer[3]))
        with Checkout.temporary(job) as checkout:
            attempts.record(folder, checkout.ledger(terms.branch))
    else:  # refused, or settled by another run of the same tree
        folder.write_confirmation(found)


def _reservation(needs: Needs) -> tuple[str, Confirmation | None]:
    run_attempt, _, text = needs["reserve"].output("confirmation").partition(" ")
    return run_attempt, parse_document(Confirmation, text.encode(), "The reservation") if text else None
