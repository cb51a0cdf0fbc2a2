"""The nightly canary: one job runs it, and another keeps one issue open while it fails."""

from contextlib import suppress
from datetime import UTC, datetime
from pathlib import Path

from gatebot.canary import history_page, views
from gatebot.canary.measure import report_name, run_canary
from gatebot.errors import GateError
from gatebot.files import read_untrusted, write_atomically
from gatebot.github.actions.checkout import Checkout
from gatebot.github.actions.job import Job
from gatebot.github.actions.needs import Need
from gatebot.github.api.client import IDENTITY, Client
from gatebot.github.api.retries import retried
from gatebot.model.base import Reason
from gatebot.model.canary import CanaryReport
from gatebot.model.parse import parse_document
from gatebot.run.runner import Announce

PARCEL = "canary"
HISTORY = "gatebot-canary"  # the artifact with every report so far, and their page
MARKER = "<!-- gatebot:canary -->"
TITLE = "gatebot: the canary is failing"


def run_nightly(job: Job, folder: Path, announce: Announce) -> dict[str, str]:
    """Returns the job's outputs. The report and the logs go in its parcel."""
    job.set_outputs(parcel=PARCEL)
    with suppress(GateError):  # without it the plot starts anew, and no result changes
        job.set_outputs(history=_run_with_history(job))
    out = folder.with_name("outbox") / PARCEL
    return {"report": run_canary(Checkout(job).repository, "HEAD", out, announce).file}


def _run_with_history(job: Job) -> str:
    """Any run can upload an artifact of that name, a fork's too."""
    for artifact in Client(job).get(f"/actions/artifacts?name={HISTORY}&per_page=100")["artifacts"]:
        run = artifact["workflow_run"]
        ours = run["head_repository_id"] == run["repository_id"]
        if ours and run["head_branch"] == job.variable("GITHUB_REF_NAME") and not artifact["expired"]:
            return str(run["id"])
    return ""


def publish_nightly(job: Job, history: Path, canary: Need) -> tuple[CanaryReport, list[Reason]]:
    """Add the report to the folder of earlier ones. An issue that cannot be kept is among the reasons."""
    report = _received(job, history.with_name("inbox") / PARCEL, canary)
    write_atomically(history / report.file, report.to_json())
    job.set_outputs(status=report.status, page=str(history))
    links = f"[The logs]({job.run_url})"
    if history_page.write(history, lambda problem: job.annotate("warning", problem)):
        links += f" · [The history as a page]({job.run_url}#artifacts), in `{HISTORY}`"
    text = f"{views.markdown(report)}\n{links}\n"
    job.summarise(text)
    try:
        _keep_issue(Client(job), f"{MARKER}\n{text}", failing=report.status != "pass")
    except GateError as error:
        return report, [*report.reasons, Reason.of(error)]
    return report, report.reasons


def _received(job: Job, parcel: Path, canary: Need) -> CanaryReport:
    """A canary that died is a failing one."""
    if canary.result == "success" and (name := Path(canary.output("report")).name):
        with suppress(GateError):
            return parse_document(CanaryReport, read_untrusted(parcel / name, name), name).replace(file=name)
    now = datetime.now(UTC).replace(microsecond=0)
    reason = Reason(
        code="job-failed",
        message=f"The canary job ended with `{canary.result}`, and no report of it arrived.",
        advice="Read its log.",
        status="error",
    )
    return CanaryReport(
        status="error",
        reasons=[reason],
        created_at=now,
        file=f"{report_name(now)}.json",
        ref=job.variable("GITHUB_REF_NAME"),
        commit=None,
        suites=[],
    )


def _keep_issue(client: Client, body: str, failing: bool) -> None:
    # A retry looks again first: a POST that was answered with 502 may still have landed.
    def attempt() -> None:
        issues = client.repository.get_issues(state="open", creator=IDENTITY)
        ours = [issue for issue in issues if (issue.body or "").startswith(MARKER)]
        if failing and not ours:
            client.repository.create_issue(TITLE, body)
        for issue in ours:
            issue.edit(body=body, state="open" if failing else "closed")

    retried("keep the canary's issue up to date", attempt)
