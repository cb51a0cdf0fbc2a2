"""Publishes the verdict: as files, outputs, a summary and annotations, and then on the pull request."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress

from gatebot.errors import GateError
from gatebot.files import write_atomically
from gatebot.github.actions.event import PullRequestEvent, read_gate_event
from gatebot.github.actions.job import Job
from gatebot.github.api.client import Client
from gatebot.github.api.workflow_runs import is_workflow_disabled
from gatebot.github.publishing.posting import VerdictPoster, repeats_earlier_verdict
from gatebot.github.steps.report.decision import WorkflowOutcome
from gatebot.github.workflows.templates import name_workflow_file
from gatebot.model.verdict import Verdict
from gatebot.report import html, markdown
from gatebot.report.answers import list_answers
from gatebot.report.judged_rounds import JudgedRounds
from gatebot.report.wording import format_headline
from gatebot.run_folder import RunFolder

MAX_ARTIFACT_ANNOTATIONS = 9  # GitHub shows ten error annotations a step, and the verdict takes one
FIRST_POLICY_NOTE = (
    "\n> [!NOTE]\n> The base has no `gatebot.toml` yet. gatebot takes its rules from the base alone, so none "
    "of this pull request's code was run. Gating starts once that file is merged.\n"
)
UNPOSTED_NOTE = (
    "\n> [!WARNING]\n> The commit status could not be posted. If it disagrees with this verdict, re-run the "
    "`gatebot` job.\n"
)
STOPPED_SWEEP_NOTE = (
    "\n> [!WARNING]\n> The freshness workflow is disabled, so this pass will not expire. GitHub does that after 60 "
    "days without activity. Enable it on the Actions tab.\n"
)


def publish_outcome(job: Job, folder: RunFolder, outcome: WorkflowOutcome) -> None:
    """Publish the verdict everywhere. What needs the network goes last, and its failure changes nothing."""
    verdict = outcome.verdict
    folder.write_verdict(verdict)
    job.set_outputs(status=verdict.status, verdict=str(folder.verdict_path))
    details_url = job.run_url
    judged = JudgedRounds(folder, verdict)
    if html.write(judged, job.warn):
        job.set_outputs(page=str(folder.page_path))
        details_url += "#artifacts"  # by which the footer knows that there is a page to link
    text = markdown.render(verdict, details_url, list_answers(judged))
    if outcome.brings_first_policy:
        text += FIRST_POLICY_NOTE
    write_atomically(folder.comment_path, text)
    job.add_summary(text)
    _annotate_verdict(job, verdict)
    with _warn_on_error(job, "The verdict is in the summary only."):
        _post_on_pull_request(job, outcome, text)


def _annotate_verdict(job: Job, verdict: Verdict) -> None:
    if verdict.status != "pass":
        job.annotate("error", format_headline(verdict))
    if verdict.artifacts:
        for problem in verdict.artifacts.findings[:MAX_ARTIFACT_ANNOTATIONS]:
            message = f"{problem.pointer}: {problem.message}" if problem.pointer else problem.message
            job.annotate("error", message, problem.file, problem.line)


def _post_on_pull_request(job: Job, outcome: WorkflowOutcome, text: str) -> None:
    event = read_gate_event(job)
    if not isinstance(event, PullRequestEvent) or repeats_earlier_verdict(outcome.verdict):
        return
    client = Client(job)
    poster = VerdictPoster(job, client, event, outcome.verdict)
    note = UNPOSTED_NOTE
    with _warn_on_error(job, "The commit status and the freshness comment may be out of date."):
        poster.post_statuses(job.run_url)
        note = ""
    if event.in_public_repository and outcome.verdict.status == "pass":
        with suppress(GateError):  # the comment matters more
            if is_workflow_disabled(client.get, name_workflow_file("freshness")):
                note += STOPPED_SWEEP_NOTE
    poster.post_comment(text + note, even_out_of_scope=outcome.brings_first_policy)


@contextmanager
def _warn_on_error(job: Job, consequence: str) -> Iterator[None]:
    try:
        yield
    except GateError as error:
        job.warn(f"{consequence} {error.message} {error.advice}")
