"""The approval job: when a comment gives or withdraws an approval or a waiver, run the gate again.

It never posts success. Only the gate's own run, which reads the comments for itself, can do that.
"""

from contextlib import suppress

from gatebot.errors import GateError
from gatebot.github.actions.checkout import Checkout
from gatebot.github.actions.event import payload
from gatebot.github.actions.job import Job
from gatebot.github.api.client import Client, PullRequest
from gatebot.github.api.statuses import RECORD, newest, pending_record, verdict_status
from gatebot.github.api.workflow_runs import newest_run, read_run, restart
from gatebot.github.commands import MAX_REFUSALS, Command, Commands, commands_in, is_misplaced
from gatebot.model.config import Protect
from gatebot.plan.inspection import inspect_merge, load_base_policy
from gatebot.report.escaping import prose

MARKER = "<!-- gatebot:approval -->"
RESTARTED = "An approval or a waiver was given or withdrawn, so the gate was started again."
MISPLACED = "That command does not count. Post it on a line of its own, with nothing before it."


def answer_comment(job: Job) -> str:
    """Returns what it did."""
    with payload(job, "issue_comment") as sent:
        issue, comment, action = sent["issue"], sent["comment"], sent["action"]
        number, by = int(issue["number"]), (comment["user"] or {}).get("login", "")
        before = (
            comment["body"] if action == "deleted" else sent.get("changes", {}).get("body", {}).get("from")
        )
        withdrawn = commands_in(before or "", by)
        given = [] if action == "deleted" else commands_in(comment["body"], by, edited=action == "edited")
        misplaced = action == "created" and not given and is_misplaced(comment["body"], by)
        if issue["state"] != "open" or "pull_request" not in issue or not (given or withdrawn or misplaced):
            return "The comment has no command for an open pull request."
    client = Client(job)
    if misplaced:
        return _reply(client, number, MISPLACED)
    try:
        pull, commands = client.pull_request(number), Commands(client, number)
        # A withdrawal waits for no fetch: until the status is pending, the pull request can merge.
        if withdrawn and _may_have_counted(commands, by, pull):
            _restart_gate(job, client, pull)
            return _reply(client, number, RESTARTED, create=False)
        if not given:
            return "The comment did not count, so nothing has changed."
        refusals = _refusals(job, commands, pull, given)
        if len(refusals) == len(given):
            return _reply(client, number, " ".join(refusals[-MAX_REFUSALS:]))
        _restart_gate(job, client, pull)
        return _reply(client, number, RESTARTED, create=False)
    except GateError as error:  # nobody looks at the log of a job that a comment started
        advice = "Re-run all jobs of the gate by hand, or push a commit."
        _reply(client, number, f"The gate was not started again. {error.message} {advice}")
        raise


def _may_have_counted(commands: Commands, login: str, pull: PullRequest) -> bool:
    try:
        return not commands.lack_of_standing(login, pull.author)
    except GateError:
        return True


def _refusals(job: Job, commands: Commands, pull: PullRequest, given: list[Command]) -> list[str]:
    with Checkout.temporary(job) as checkout:
        base = checkout.fetch_tip(f"refs/heads/{pull.base_branch}")
        policy = load_base_policy(checkout.repository, base)
        subjects: dict[str, str | None] = {"waive": pull.head, "approve": None}
        if any(command.verb == "approve" for command in given):
            checkout.fetch_history((base, pull.head))
            protection = inspect_merge(checkout.repository, base, pull.head).protection
            subjects["approve"] = protection.digest if protection else None
    terms = policy.config.protect if policy else Protect(approvals=["trailer"])
    faults = ((command, commands.fault(command, subjects[command.verb], terms)) for command in given)
    return [command.refused(fault) for command, fault in faults if fault]


def _restart_gate(job: Job, client: Client, pull: PullRequest) -> None:
    # The record too, or a sweep could bring the old success back from it.
    pending = pending_record(job.run_url)
    try:
        client.post_against(pull.head, verdict_status(pending), pending)
    except GateError as error:  # the new run withdraws the pass too, only later
        job.annotate("warning", f"The status could not be set to pending. {error.message}")
    run = newest_run(client, pull.head)
    if run is None:  # reports differ on the commit under which GitHub lists a pull_request_target run
        verdicts = (status for status in client.statuses(pull.head) if status.state != "pending")
        recorded = newest(verdicts, RECORD)
        if not (recorded and (identifier := recorded.url.rpartition("/")[2]).isdecimal()):
            raise GateError("github-failed", f"GitHub lists no run of the gate for {pull.head[:12]}.")
        run = read_run(client, int(identifier))
    restart(client, run)


def _reply(client: Client, number: int, text: str, create: bool = True) -> str:
    with suppress(GateError):  # the log has it too
        client.keep_comment(number, MARKER, f"### gatebot: approval\n\n{prose(text)}\n", None, create)
    return text
