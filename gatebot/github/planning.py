"""The plan job: find the base, apply the scope, and freeze the plan. It runs no candidate code."""

import re
from collections.abc import Sequence

from gatebot import pipeline
from gatebot.confirmation.ledger_branch import KEY_VARIABLE
from gatebot.errors import Blocked, GateError
from gatebot.git import Repository
from gatebot.github.actions.checkout import Checkout
from gatebot.github.actions.event import Event, Tag, read_event
from gatebot.github.actions.job import Job
from gatebot.github.actions.needs import FIRST_POLICY, OUT_OF_SCOPE, STILL_BLOCKED
from gatebot.github.api.client import Client, PullRequest
from gatebot.github.api.statuses import RECORD, newest
from gatebot.github.commands import Commands
from gatebot.github.trust import exports_cases, require_trusted
from gatebot.model.config import CONFIG_FILE, Config, Scope
from gatebot.model.plan import Demand, Plan
from gatebot.plan.freeze import Options
from gatebot.plan.inspection import HEAD_BUDGET, load_base_policy
from gatebot.plan.scope import demand_of, strictest
from gatebot.protect.policy import load_policy
from gatebot.run_folder import RunFolder
from gatebot.text import printable


def plan_event(job: Job, folder: RunFolder) -> Plan | str:
    """The plan, or handover's word for why there is none."""
    event, client, checkout = read_event(job), Client(job), Checkout(job)
    repository = checkout.repository
    if isinstance(event, Tag):
        previous = _previous_tag(checkout, event)
        return pipeline.plan(repository, previous, event.commit, folder, Options(demand="release"))
    # Asked afresh: a re-run keeps its old event, whose base branch may have been changed since.
    pull = client.pull_request(event.number)
    job.set_outputs(base=pull.base_branch)
    head = pull.head if event.queue_base else event.commit
    twins = [p for p in client.open_pull_requests() if p.head == head and p.number != pull.number]
    _refuse_other_bases(checkout, [p for p in twins if p.base_branch != pull.base_branch])

    base = checkout.fetch_tip(event.queue_base or f"refs/heads/{pull.base_branch}")
    config = _config(repository, base)
    demand = _demand(config, [pull, *twins])
    if demand and _is_still_blocked(job, client, event):
        return STILL_BLOCKED
    queued = checkout.fetch_tip(event.commit) if event.queue_base else None
    checkout.fetch_history((base, head))
    if demand is None:
        first = _leaves_a_policy(repository, base, head) and not repository.entries(base, CONFIG_FILE)
        if first and config:  # the base has only a list, and the pull request may leave it at that
            first = bool(repository.entries(repository.merge(base, head), CONFIG_FILE))
        return FIRST_POLICY if first else OUT_OF_SCOPE
    if event.queue_base and demand == "improve":  # the gain was shown before it joined the queue
        demand = "hold"
    if config and _meets_the_ledger(job, config, demand):
        require_trusted(client, pull.base_branch, "its configuration is kept away from the ledger's key")

    commands = Commands(client, pull.number)
    waiver = commands.waiver(head, config.protect)[0] if config and demand != "protect" else None
    options = Options(demand, comments=commands.approval, waiver=waiver, git_env=checkout.credentials())
    plan = pipeline.plan(repository, base, head, folder, options)
    if queued and plan.tree and repository.changes(plan.tree, queued):
        raise GateError(
            "queue-mismatch",
            f"The merge queue's commit is not its base plus pull request #{pull.number}.",
            "Bring the branch up to date with its base, and queue it again.",
        )
    if event.hardened and pull.fork and not plan.skipped:
        raise Blocked(
            "fork-not-run",
            "This workflow has the repository's secrets, so it never runs a fork's code.",
            "Review the change, then open a pull request for it from a branch of this repository.",
        )
    return plan


def _is_still_blocked(job: Job, client: Client, event: Event) -> bool:
    """A new title buys no new try. A pass is never carried over: it could be another pull request's."""
    if not (event.reworded and job.run_attempt == "1"):
        return False
    recorded = newest(client.statuses(event.commit), RECORD)
    return bool(recorded and recorded.state == "failure")


def _meets_the_ledger(job: Job, config: Config, demand: Demand) -> bool:
    confirms = config.confirm and demand == "improve"
    return bool(confirms or (KEY_VARIABLE in job.variables and exports_cases(config)))


def _leaves_a_policy(repository: Repository, base: str, head: str) -> bool:
    """Even out of scope it must not leave a broken one, which would stop every later pull request."""
    try:
        tree = repository.merge(base, head)
    except Blocked:  # GitHub will not merge it either
        return False
    try:
        return load_policy(repository, tree, HEAD_BUDGET) is not None
    except GateError as error:
        if error.code == "git-failed":
            raise
        raise Blocked(
            "invalid-exam",
            f"The configuration would not load after the merge, which would stop every pull request. {error.message}",
            error.advice or "Fix it in the pull request.",
        ) from error


def _previous_tag(checkout: Checkout, tag: Tag) -> str:
    """The nearest one of the same series, such as v1.9 for v2.0. Anyone may have pushed the others."""
    series = re.split("[0-9]", tag.name)[0]
    checkout.fetch_tags(f"{series}*", tag.commit)
    repository = checkout.repository
    own = repository.git("tag", "--points-at", tag.commit).stdout.decode(errors="replace").split()
    flags = ["--tags", "--abbrev=0", f"--match={series}[0-9]*", *(f"--exclude={name}" for name in own)]
    found = repository.git("describe", *flags, tag.commit, check=False)
    if found.status:
        raise GateError(
            "no-previous-tag",
            f"No earlier commit has a tag like {printable(tag.name)}, so there is nothing to compare it with.",
            f"Tag the commit that it must not be worse than, for example as {printable(series)}0, and re-run.",
        )
    return f"refs/tags/{found.stdout.decode(errors='replace').strip()}"


def _config(repository: Repository, base: str) -> Config | None:
    policy = load_base_policy(repository, base)
    return policy.config if policy else None


def _demand(config: Config | None, pulls: Sequence[PullRequest]) -> Demand | None:
    scope = config.scope if config else Scope()
    return strictest(demand_of(scope, pull.branch, pull.author) for pull in pulls)


def _refuse_other_bases(checkout: Checkout, twins: Sequence[PullRequest]) -> None:
    """A pass against this base, which the author may have written, would turn their check green too."""
    for twin in twins:
        base = checkout.fetch_tip(f"refs/heads/{twin.base_branch}")
        if _demand(_config(checkout.repository, base), [twin]):
            raise Blocked(
                "shared-head",
                f"Pull request #{twin.number} has the same head and another base, "
                f"{printable(twin.base_branch)}. One check cannot answer for both.",
                "Close one of the two, or give it a commit of its own. Then re-run all jobs.",
            )
