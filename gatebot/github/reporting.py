"""Publishing a verdict: the job's summary and outputs, the commit statuses and the comment."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from datetime import UTC, datetime

from gatebot.errors import GateError
from gatebot.files import write_atomically
from gatebot.freshness.check import fingerprint
from gatebot.github import freshness_comment
from gatebot.github.actions.checkout import Checkout
from gatebot.github.actions.event import Event, read_event
from gatebot.github.actions.job import Job
from gatebot.github.actions.needs import STILL_BLOCKED
from gatebot.github.api.client import Client, PullRequest
from gatebot.github.api.statuses import (
    GATE,
    CommitStatus,
    Record,
    newest,
    pending_record,
    record_status,
    stale_status,
    untrusted_status,
    verdict_status,
)
from gatebot.github.bases import Bases, Finding
from gatebot.github.trust import is_trusted
from gatebot.model.verdict import Verdict
from gatebot.report import html, markdown
from gatebot.report.wording import headline
from gatebot.run_folder import RunFolder

MARKER = "<!-- gatebot:verdict -->"
MAX_FINDINGS = 9  # GitHub shows ten error annotations a step, and the verdict takes one
FIRST_POLICY_NOTE = (
    "\n> [!NOTE]\n> The base has no `gatebot.toml` yet. gatebot takes its rules from the base alone, so none "
    "of this pull request's code was run. Gating starts once that file is merged.\n"
)
UNPOSTED_NOTE = (
    "\n> [!WARNING]\n> The commit status could not be posted. If it disagrees with this verdict, re-run the "
    "`gatebot` job.\n"
)


def publish(job: Job, folder: RunFolder, verdict: Verdict, note: str = "") -> None:
    """What needs the network goes last, and its failure changes nothing."""
    folder.write_verdict(verdict)
    job.set_outputs(status=verdict.status, verdict=str(folder.verdict_path))
    url = job.run_url
    if html.write(folder, verdict, lambda problem: job.annotate("warning", problem)):
        job.set_outputs(page=str(html.page_path(folder)))
        url += "#artifacts"  # by which the footer knows that there is a page to link
    text = markdown.render(verdict, details_url=url) + note
    write_atomically(folder.comment_path, text)
    job.summarise(text)
    if verdict.status != "pass":
        job.annotate("error", headline(verdict))
    for finding in verdict.artifacts.findings[:MAX_FINDINGS] if verdict.artifacts else []:
        message = f"{finding.pointer}: {finding.message}" if finding.pointer else finding.message
        job.annotate("error", message, finding.file, finding.line)
    with _or_warn(job, "The verdict is in the summary only."):
        event = read_event(job)
        if isinstance(event, Event) and not is_repetition(verdict):
            client = Client(job)
            unposted = UNPOSTED_NOTE
            with _or_warn(job, "The commit status and the freshness comment may be out of date."):
                post_statuses(job, client, event, verdict, job.run_url)
                unposted = ""
            post_comment(job, client, event, verdict, text + unposted, wanted=bool(note))


def is_repetition(verdict: Verdict) -> bool:
    """It only points to an earlier verdict, whose comment and statuses must stay."""
    return any(reason.code == STILL_BLOCKED for reason in verdict.reasons)


def post_comment(
    job: Job, client: Client, event: Event, verdict: Verdict, text: str, wanted: bool = False
) -> None:
    # A pass in the queue says only "no harm", and would replace the evidence of the gain.
    if event.queue_base and verdict.status == "pass":
        return
    head = verdict.head if event.queue_base else event.commit
    create = wanted or verdict.coverage.skipped != "out-of-scope"
    if not client.keep_comment(event.number, MARKER, text, head, create):
        job.annotate("notice", "The pull request has a newer head, so its comment was left alone.")


def post_statuses(job: Job, client: Client, event: Event, verdict: Verdict, url: str) -> None:
    record = None
    if verdict.status == "pass" and verdict.base and verdict.created_at:
        record = Record(verdict.base, verdict.created_at, fingerprint(verdict))
    recorded = record_status(verdict, record, url)
    if event.queue_base:  # that commit does not live long enough to go stale
        if job.app:  # but the App's status is then what the queue waits for
            client.post_status(event.commit, verdict_status(recorded))
        return
    if verdict.status != "pass":
        client.post_against(event.commit, recorded, verdict_status(recorded))
        client.keep_comment(
            event.number, freshness_comment.MARKER, freshness_comment.CLEARED, event.commit, False
        )
    else:
        _post_pass(job, client, event, verdict, recorded)


def _post_pass(job: Job, client: Client, event: Event, verdict: Verdict, recorded: CommitStatus) -> None:
    earlier = client.statuses(event.commit)
    if verdict.coverage.skipped == "out-of-scope" and not (event.hardened or newest(earlier, GATE)):
        return
    if stale_status(recorded) in earlier:  # only this job was re-run
        job.annotate("warning", "This evidence has been found stale. Re-run all jobs.")
        return
    # The App's status is all that a branch requires, and it would stay green through a change of base.
    if job.app and not is_trusted(client, client.pull_request(event.number).base_branch):
        client.post_against(event.commit, pending_record(recorded.url), untrusted_status(recorded.url))
        return
    # The record goes first: a push to the base is then seen either below, or by the sweep that it starts.
    client.post_status(event.commit, recorded)
    pull = client.pull_request(event.number)
    if pull.head != event.commit:
        return
    finding = Finding(verdict_status(recorded))
    if Record.read(recorded):
        finding = _still_current(job, client, pull, recorded, verdict)
    client.post_status(event.commit, finding.status)

    outdated = finding.status.state != "success"
    if outdated:
        job.annotate("warning", finding.status.description)
    text = freshness_comment.render(finding) if outdated else freshness_comment.CLEARED
    client.keep_comment(event.number, freshness_comment.MARKER, text, event.commit, create=outdated)


def _still_current(
    job: Job, client: Client, pull: PullRequest, recorded: CommitStatus, verdict: Verdict
) -> Finding:
    """The base may have moved during the run, and this job may be a re-run from weeks later."""
    with Checkout.temporary(job) as checkout:
        with suppress(GateError):  # the full check meets it again, and explains it
            tip = checkout.tips(pull.base_branch).get(f"refs/heads/{pull.base_branch}")
            if tip == verdict.base and verdict.valid_until and datetime.now(UTC) < verdict.valid_until:
                return Finding(verdict_status(recorded))
        return Bases(client, checkout).check_now(pull, recorded)


@contextmanager
def _or_warn(job: Job, consequence: str) -> Iterator[None]:
    try:
        yield
    except GateError as error:
        job.annotate("warning", f"{consequence} {error.message} {error.advice}")
