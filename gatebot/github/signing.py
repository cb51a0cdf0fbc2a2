"""The signed release artifact of the last job."""

from collections.abc import Sequence
from datetime import UTC, datetime
from pathlib import Path

from gatebot.errors import GateError
from gatebot.files import write_atomically
from gatebot.github.actions.checkout import Checkout
from gatebot.github.actions.event import Event, read_event
from gatebot.github.actions.job import Job, Level
from gatebot.model.release import Statement
from gatebot.model.verdict import Verdict
from gatebot.release.signing import sign
from gatebot.release.statement import create_release
from gatebot.report.escaping import prose
from gatebot.run_folder import RunFolder


def publish_release(
    job: Job, folder: RunFolder, verdict: Verdict, key: str, subjects: Sequence[Path]
) -> None:
    """The verdict alone decides the check, so a failure here is only explained."""
    if verdict.status != "pass" or verdict.coverage.skipped == "out-of-scope":
        _explain(job, "Only a measured pass is signed.", "notice")
        return
    # Not in the run folder, whose content came from the job that ran the candidate.
    path = folder.path.with_name("release.json")
    try:
        _require_trusted_exam(job, verdict)
        now = datetime.now(UTC).replace(microsecond=0)
        write_atomically(path, sign(_statement(job, folder, now, subjects), key.encode(), now))
    except GateError as error:
        _explain(job, f"{error.message} {error.advice}", "warning")
    except OSError as error:
        _explain(job, f"{error.strerror}: {error.filename}", "warning")
    else:
        job.set_outputs(artifact=str(path))


def _statement(job: Job, folder: RunFolder, now: datetime, subjects: Sequence[Path]) -> Statement:
    if not (confirm := folder.read_plan().confirm()):
        return create_release(folder, now, subjects)
    with Checkout.temporary(job) as checkout:
        return create_release(folder, now, subjects, checkout.ledger(confirm.branch))


def _require_trusted_exam(job: Job, verdict: Verdict) -> None:
    """An author can open a pull request against a branch of their own, with an exam that they wrote."""
    event = read_event(job)
    if isinstance(event, Event) and not event.queue_base:
        with Checkout.temporary(job) as checkout:
            if checkout.tips().get("HEAD") != verdict.base:
                raise GateError(
                    "untrusted-base",
                    "A pull request is signed only if its base is still the tip of the default branch.",
                    "Re-run all jobs, or sign a tag.",
                )


def _explain(job: Job, cause: str, level: Level) -> None:
    text = f"There is no release artifact. {cause}".strip()
    job.annotate(level, text)
    job.summarise(prose(text))
