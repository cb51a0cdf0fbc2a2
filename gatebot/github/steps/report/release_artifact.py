"""Signs a passing verdict as a release artifact."""

from collections.abc import Sequence
from datetime import UTC, datetime
from pathlib import Path

from gatebot.errors import GateError
from gatebot.files import write_atomically
from gatebot.github.actions.checkout import open_temporary_checkout
from gatebot.github.actions.event import PullRequestEvent, read_gate_event
from gatebot.github.actions.job import AnnotationLevel, Job
from gatebot.model.release import Statement
from gatebot.model.verdict import Verdict
from gatebot.policy.trust import require_signable_base
from gatebot.release.signing import sign_statement
from gatebot.release.statement import create_release
from gatebot.report.escaping import escape_prose
from gatebot.run_folder import RunFolder


def publish_release(
    job: Job, folder: RunFolder, verdict: Verdict, key: str, subjects: Sequence[Path]
) -> None:
    """Write the signed artifact if there is a key. The verdict alone decides the check, so a failure only warns."""
    if not key:
        if subjects:
            job.warn("There is no release artifact for the subjects: `signing-key` is empty.")
        return
    if verdict.status != "pass" or verdict.coverage.skipped == "out-of-scope":
        _explain_absence(job, "Only a measured pass is signed.", "notice")
        return
    # Not in the run folder, whose content came from the job that ran the candidate.
    path = folder.path.with_name("release.json")
    try:
        _require_trusted_exam(job, verdict)
        now = datetime.now(UTC).replace(microsecond=0)
        statement = _create_statement(job, folder, now, subjects)
        write_atomically(path, sign_statement(statement, key.encode(), now))
    except GateError as error:
        _explain_absence(job, f"{error.message} {error.advice}", "warning")
    except OSError as error:
        _explain_absence(job, f"{error.strerror}: {error.filename}", "warning")
    else:
        job.set_outputs(artifact=str(path))


def _require_trusted_exam(job: Job, verdict: Verdict) -> None:
    """Raise an error if a pull request outside the merge queue sat an exam that its author may have written."""
    event = read_gate_event(job)
    if isinstance(event, PullRequestEvent) and not event.queue_base:
        with open_temporary_checkout(job) as checkout:
            require_signable_base(verdict.base, checkout.read_default_tip())


def _create_statement(job: Job, folder: RunFolder, now: datetime, subjects: Sequence[Path]) -> Statement:
    terms = folder.read_plan().confirm()
    if not terms:
        return create_release(folder, now, subjects)
    with open_temporary_checkout(job) as checkout:
        return create_release(folder, now, subjects, checkout.open_ledger(terms.branch))


def _explain_absence(job: Job, cause: str, level: AnnotationLevel) -> None:
    text = f"There is no release artifact. {cause}".strip()
    job.annotate(level, text)
    job.add_summary(escape_prose(text))
