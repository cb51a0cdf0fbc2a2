"""The approval step: when a comment gives or withdraws an approval or a waiver, run the gate again.

It never posts success. Only the gate's own run, which reads the comments for itself, can do that.
"""

from contextlib import suppress

from gatebot.errors import GateError
from gatebot.github.actions.checkout import open_temporary_checkout
from gatebot.github.actions.event import CommentEvent, read_comment_event
from gatebot.github.actions.job import Job
from gatebot.github.api.client import Client
from gatebot.github.api.comments import write_comment
from gatebot.github.api.discussion import GitHubDiscussion
from gatebot.github.api.pull_requests import read_pull_request
from gatebot.github.api.statuses import (
    EVIDENCE,
    find_newest,
    make_gate_status,
    make_left_to_run_status,
    make_pending_evidence_status,
)
from gatebot.github.api.workflow_runs import WorkflowRun, list_runs, read_run, restart_run, wait_for_run
from gatebot.github.steps import StepResult
from gatebot.model.config import Protect
from gatebot.plan.inspection import inspect_merge, load_base_policy
from gatebot.policy.approvals import MAX_PROBLEMS, Discussion, explain_invalid_command, find_commenter_problem
from gatebot.policy.scope import PullRequest
from gatebot.policy.slash_commands import SlashCommand, has_misplaced_command, parse_slash_commands
from gatebot.report.escaping import escape_prose

APPROVAL_MARKER = "<!-- gatebot:approval -->"
NO_COMMAND = "The comment has no command for an open pull request."
RESTARTED = "An approval or a waiver was given or withdrawn, so the gate was started again."
MISPLACED = "That command does not count. Post it on a line of its own, with nothing before it."


def answer_comment(job: Job) -> StepResult:
    """Act on the commands that the event's comment gives or withdraws, and say what was done."""
    event = read_comment_event(job)
    if not event.on_open_pull_request:
        return StepResult(NO_COMMAND)
    if event.action == "created" and has_misplaced_command(event.new_body, event.by):
        return _reply(Client(job), event.number, MISPLACED)
    given = parse_slash_commands(event.new_body, event.by, edited=event.action == "edited")
    withdrawn = parse_slash_commands(event.old_body, event.by)
    if not given and not withdrawn:
        return StepResult(NO_COMMAND)
    client = Client(job)
    try:
        return _apply_commands(job, client, event, given, withdrawn)
    except GateError as error:  # nobody looks at the log of a job that a comment started
        advice = "Re-run all jobs of the gate by hand, or push a commit."
        _reply(client, event.number, f"The gate was not started again. {error.message} {advice}")
        raise


def _apply_commands(
    job: Job, client: Client, event: CommentEvent, given: list[SlashCommand], withdrawn: list[SlashCommand]
) -> StepResult:
    pull = read_pull_request(client, event.number)
    discussion = GitHubDiscussion(client, event.number)
    # A withdrawal waits for no fetch: until the status is pending, the pull request can merge.
    is_withdrawal = bool(withdrawn) and _may_have_counted(discussion, event.by, pull)
    if not is_withdrawal:
        if not given:
            return StepResult("The comment did not count, so nothing has changed.")
        problems = _explain_invalid_commands(job, discussion, pull, given)
        if len(problems) == len(given):
            return _reply(client, event.number, " ".join(problems[-MAX_PROBLEMS:]))
    _restart_gate(job, client, pull)
    return _reply(client, event.number, RESTARTED, create=False)


def _may_have_counted(discussion: Discussion, login: str, pull: PullRequest) -> bool:
    """Return whether a command by this account may have counted. If GitHub cannot say, it may."""
    try:
        return find_commenter_problem(login, pull.author, discussion.can_write) is None
    except GateError:
        return True


def _explain_invalid_commands(
    job: Job, discussion: Discussion, pull: PullRequest, commands: list[SlashCommand]
) -> list[str]:
    """Return one sentence for each command that does not count against the base as it is now."""
    digest = None
    with open_temporary_checkout(job) as checkout:
        base = checkout.fetch_branch(pull.base_branch)
        policy = load_base_policy(checkout.repository, base)
        if any(command.verb == "approve" for command in commands):
            checkout.fetch_history((base, pull.head))
            protection = inspect_merge(checkout.repository, base, pull.head).protection
            digest = protection.digest if protection else None
    terms = policy.config.protect if policy else Protect(approvals=["trailer"])
    problems = []
    for command in commands:
        subject = digest if command.verb == "approve" else pull.head
        problem = explain_invalid_command(discussion, command, subject, terms)
        if problem:
            problems.append(problem)
    return problems


def _restart_gate(job: Job, client: Client, pull: PullRequest) -> None:
    # The evidence status too, or a sweep could bring the old success back from it.
    pending = make_pending_evidence_status(job.run_url)
    try:
        client.post_blocking_statuses(pull.head, make_gate_status(pending), pending)
    except GateError as error:  # the new run withdraws the pass too, only later
        job.warn(f"The status could not be set to pending. {error.message}")
    *older_runs, newest = list_runs(client, pull.head) or [_find_linked_run(client, pull.head)]
    red_runs = [run for run in older_runs if run.is_red]
    if red_runs and not job.app:  # with an App, a branch requires only its status
        try:
            _clear_red_runs(client, pull.head, red_runs, newest)
        except GateError as error:
            job.warn(
                f"An older run of the gate stays red, and may have to be re-run by hand. {error.message}"
            )
    restart_run(client, newest)


def _clear_red_runs(client: Client, head: str, red_runs: list[WorkflowRun], newest: WorkflowRun) -> None:
    """Re-run older runs, which then end at once: a ruleset may require every run on a commit to pass."""
    client.post_status(head, make_left_to_run_status(newest.url))
    for run in red_runs:
        restart_run(client, run)
        wait_for_run(client, run.id)  # the next one would cancel it, since they share a concurrency group


def _find_linked_run(client: Client, head: str) -> WorkflowRun:
    """Return the run that the last verdict links to. A pull_request_target run may be listed under another commit."""
    settled = [status for status in client.list_statuses(head) if status.state != "pending"]
    evidence = find_newest(settled, EVIDENCE)
    if evidence is None or evidence.run_id is None:
        raise GateError("github-failed", f"GitHub lists no run of the gate for {head[:12]}.")
    return read_run(client, evidence.run_id)


def _reply(client: Client, number: int, text: str, create: bool = True) -> StepResult:
    """Write `text` in the approval comment, and return it as the step's result."""
    comment = f"### gatebot: approval\n\n{escape_prose(text)}\n"
    with suppress(GateError):  # the log has it too
        write_comment(client, number, APPROVAL_MARKER, comment, head=None, create=create)
    return StepResult(text)
