"""The alert step: publish the canary's report, and keep one issue open while the canary fails."""

from contextlib import suppress
from datetime import UTC, datetime
from pathlib import Path

from gatebot.canary import history_page, views
from gatebot.canary.measure import format_report_name
from gatebot.errors import GateError
from gatebot.files import read_untrusted, write_atomically
from gatebot.github.actions.job import Job
from gatebot.github.actions.job_artifacts import CANARY_ARTIFACT, CANARY_HISTORY_ARTIFACT, locate_inbox
from gatebot.github.actions.needs import EarlierJob, parse_needs
from gatebot.github.api.client import Client
from gatebot.github.api.comments import write_issue
from gatebot.github.steps import StepResult
from gatebot.model.base import Reason
from gatebot.model.canary import CanaryReport
from gatebot.model.parse import parse_document

CANARY_MARKER = "<!-- gatebot:canary -->"
ISSUE_TITLE = "gatebot: the canary is failing"


def publish_canary_report(job: Job, history: Path, needs_json: str) -> StepResult:
    """Add the report to the folder of earlier ones, and update the issue. If that fails, so does the step."""
    canary_job = parse_needs(needs_json, "canary")["canary"]
    report = _receive_report(job, locate_inbox(history) / CANARY_ARTIFACT, canary_job)
    write_atomically(history / report.file, report.to_json())
    job.set_outputs(status=report.status, page=str(history))

    links = f"[The logs]({job.run_url})"
    if history_page.write_history_page(history, job.warn):
        links += f" · [The history as a page]({job.run_url}#artifacts), in `{CANARY_HISTORY_ARTIFACT}`"
    text = f"{views.render_canary_markdown(report)}\n{links}\n"
    job.add_summary(text)

    reasons = list(report.reasons)
    purpose = "keep the canary's issue up to date"
    try:
        write_issue(Client(job), purpose, CANARY_MARKER, ISSUE_TITLE, text, is_open=report.status != "pass")
    except GateError as error:
        reasons.append(Reason.of(error))
    fields = report.model_dump(mode="json", exclude={"status", "reasons"})
    return StepResult(views.render_canary_text(report), fields, reasons)


def _receive_report(job: Job, artifact: Path, canary_job: EarlierJob) -> CanaryReport:
    """Return the canary job's report, or a failing one if that job died or its report is unusable."""
    name = Path(canary_job.get_output("report")).name
    if canary_job.result == "success" and name:
        with suppress(GateError):
            report = parse_document(CanaryReport, read_untrusted(artifact / name, name), name)
            return report.replace(file=name)
    now = datetime.now(UTC).replace(microsecond=0)
    reason = Reason(
        code="job-failed",
        message=f"The canary job ended with `{canary_job.result}`, and no report of it arrived.",
        advice="Read its log.",
        status="error",
    )
    return CanaryReport(
        status="error",
        reasons=[reason],
        created_at=now,
        file=f"{format_report_name(now)}.json",
        ref=job.require_variable("GITHUB_REF_NAME"),
        commit=None,
        suites=[],
    )
