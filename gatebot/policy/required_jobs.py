"""Decides which jobs of the gate's workflow had to succeed. `results` is each job's result, by its name."""

import re
from collections.abc import Collection, Mapping

from gatebot.errors import GateError
from gatebot.model.base import Reason
from gatebot.text import printable

ENDINGS = {"failure": "failed", "cancelled": "was cancelled", "skipped": "was skipped"}
# Whether these had to run shows in the evidence, which the judge refuses if anything is missing.
ON_DEMAND_JOB = re.compile(r"(wave|evaluate)-\d|reserve|confirm")
REWRITE_WORKFLOW = "Move .github/workflows/gatebot.yml aside, and have `gatebot init` write it again."
RERUN_CONFIRMATION = "Re-run all jobs. That spends another confirmation."


def find_unfinished_job(results: Mapping[str, str], *, has_suites: bool) -> str | None:
    """Return the first job that had to succeed and did not. GitHub itself counts a skipped job as passed."""
    some_job_failed = "failure" in results.values()
    for job, result in results.items():
        if result == "success":
            continue
        if result != "skipped":
            return job
        had_to_run = has_suites and not ON_DEMAND_JOB.fullmatch(job)
        if had_to_run and not some_job_failed:  # otherwise the job that failed has the cause
            return job
    return None


def explain_unfinished_job(job: str, result: str) -> Reason:
    """Return the reason for a job that did not succeed and left no reason of its own."""
    next_step = RERUN_CONFIRMATION if job == "confirm" else "Then re-run it."
    return Reason(
        code="job-failed",
        message=f"The {printable(job)} job {ENDINGS.get(result, 'did not finish')}: there is no evidence.",
        advice=f"Read that job's log. {next_step}",
        status="error",
    )


def require_reserve_job(results: Mapping[str, str]) -> None:
    """Raise an error unless the reserve job succeeded, as it must for a plan that needs a confirmation."""
    if results.get("reserve") != "success":
        raise GateError(
            "invalid-workflow",
            "The base has [confirm], and the workflow's reserve job did not run.",
            REWRITE_WORKFLOW,
        )


def advise_on_missing_rounds(next_look: int | None, jobs: Collection[str]) -> str:
    """Return what to do about missing rounds. A re-run helps only if the workflow has a job for them."""
    if next_look and next_look > 1 and f"evaluate-{next_look}" not in jobs:
        return f"The workflow has no job for these rounds. {REWRITE_WORKFLOW}"
    return "Re-run all jobs."
