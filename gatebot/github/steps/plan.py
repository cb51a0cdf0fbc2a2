"""The plan step: find the base, apply the scope, and freeze the plan. It runs no candidate code."""

import re
from dataclasses import replace
from functools import partial

from gatebot import pipeline
from gatebot.confirmation.ledger_branch import LEDGER_KEY_VARIABLE
from gatebot.errors import Blocked, GateError
from gatebot.git import Repository, refs
from gatebot.github.actions.checkout import JobCheckout, open_workspace
from gatebot.github.actions.event import PullRequestEvent, TagEvent, read_gate_event
from gatebot.github.actions.job import Job
from gatebot.github.actions.job_artifacts import PLAN_ARTIFACT, ErrorExplainer, JobArtifacts
from gatebot.github.actions.matrix import NO_WAVE_OUTPUTS, build_wave_outputs
from gatebot.github.actions.needs import CLOSED, FIRST_POLICY, OUT_OF_SCOPE, STILL_BLOCKED, SUPERSEDED
from gatebot.github.api.client import Client
from gatebot.github.api.discussion import GitHubDiscussion
from gatebot.github.api.pull_requests import list_pull_requests_with_head, read_pull_request
from gatebot.github.api.statuses import EVIDENCE, GATE, LEFT_TO_RUN, find_newest
from gatebot.github.steps import StepResult, finish_with_outputs
from gatebot.model.config import CONFIG_FILE, Config
from gatebot.model.plan import Demand, Plan
from gatebot.plan.freeze import PlanOptions
from gatebot.plan.inspection import HEAD_BUDGET, load_base_policy
from gatebot.policy import trust
from gatebot.policy.approvals import Discussion, find_approver, find_waiver
from gatebot.policy.scope import PullRequest, find_commit_demand, relax_for_merge_queue
from gatebot.protect.policy import load_policy
from gatebot.run_folder import RunFolder
from gatebot.text import printable

NOTHING_TO_RUN = "There is nothing to run. The gatebot job gives the verdict."


def plan_event(job: Job, folder: RunFolder, explain: ErrorExplainer) -> StepResult:
    """Plan the event's pull request or tag. It succeeds for a blocked plan too: the last job reports that."""
    with JobArtifacts(job, folder).send(PLAN_ARTIFACT, explain):
        plan = _make_plan(job, folder)
    if isinstance(plan, str):
        return finish_with_outputs(job, NOTHING_TO_RUN, {"plan": plan, **NO_WAVE_OUTPUTS, "confirm": "false"})
    text = f"Planned {plan.head[:12]} against {plan.base[:12]}." if plan.suites() else NOTHING_TO_RUN
    confirm = "true" if plan.confirm() else "false"
    outputs = {"plan": folder.plan_digest(), **build_wave_outputs(folder), "confirm": confirm}
    return finish_with_outputs(job, text, outputs)


def _make_plan(job: Job, folder: RunFolder) -> Plan | str:
    """Return the plan, or the `plan` output that says why there is none."""
    event = read_gate_event(job)
    if isinstance(event, TagEvent):
        return _plan_tag(job, folder, event)
    return _plan_pull_request(job, folder, event)


def _plan_tag(job: Job, folder: RunFolder, tag: TagEvent) -> Plan:
    checkout = open_workspace(job)
    previous = _find_previous_tag(checkout, tag)
    return pipeline.plan(
        checkout.repository,
        previous,
        tag.commit,
        folder,
        PlanOptions(demand="release", on_the_arms_machine=False),
    )


def _find_previous_tag(checkout: JobCheckout, tag: TagEvent) -> str:
    """Return the nearest tag of the same series, such as v1.9 for v2.0. Anyone may have pushed the others."""
    series = re.split("[0-9]", tag.name)[0]
    checkout.fetch_tags(f"{series}*", tag.commit)
    own_tags = refs.list_tags_at(checkout.repository, tag.commit)
    previous = refs.find_nearest_tag(checkout.repository, tag.commit, f"{series}[0-9]*", exclude=own_tags)
    if previous is None:
        raise GateError(
            "no-previous-tag",
            f"No earlier commit has a tag like {printable(tag.name)}, so there is nothing to compare it with.",
            f"Tag the commit that it must not be worse than, for example as {printable(series)}0, and re-run.",
        )
    return f"refs/tags/{previous}"


def _plan_pull_request(job: Job, folder: RunFolder, event: PullRequestEvent) -> Plan | str:
    client = Client(job)
    checkout = open_workspace(job)
    repository = checkout.repository
    # Asked afresh: a re-run keeps its old event, whose base branch may have been changed since.
    pull = read_pull_request(client, event.number)
    job.set_outputs(base=pull.base_branch)
    head = pull.head if event.queue_base else event.commit
    others = [other for other in list_pull_requests_with_head(client, head) if other.number != pull.number]
    if not event.queue_base:
        if not others and _is_closed_for_good(client, pull, head):
            return CLOSED
        if _is_superseded(job, client, head):
            return SUPERSEDED
    _check_other_bases(checkout, pull, others)

    base = checkout.fetch_commit(event.queue_base or f"refs/heads/{pull.base_branch}")
    config = _load_base_config(repository, base)
    demand = find_commit_demand(config, [pull, *others])
    if demand and _is_still_blocked(job, client, event):
        return STILL_BLOCKED
    queue_commit = checkout.fetch_commit(event.commit) if event.queue_base else None
    checkout.fetch_history((base, head))
    if demand is None:
        return FIRST_POLICY if _brings_first_policy(repository, base, head, config) else OUT_OF_SCOPE
    if config and config.list_ratchets() and demand != "protect":  # an anchor may lie far back
        checkout.fetch_whole_history(base)
    if event.queue_base:
        demand = relax_for_merge_queue(demand)
    in_merge_queue = bool(event.queue_base)
    key_is_set = LEDGER_KEY_VARIABLE in job.variables
    if config and trust.reaches_ledger_key(
        config, demand, key_is_set=key_is_set, in_merge_queue=in_merge_queue
    ):
        consequence = "its configuration is kept away from the ledger's key"
        trust.require_trusted_base(client, pull.base_branch, consequence)

    options = _build_options(checkout, GitHubDiscussion(client, pull.number), config, demand, head)
    options = replace(options, in_merge_queue=in_merge_queue, on_the_arms_machine=False)
    plan = pipeline.plan(repository, base, head, folder, options)
    if queue_commit and plan.tree and repository.list_changes(plan.tree, queue_commit):
        raise GateError(
            "queue-mismatch",
            f"The merge queue's commit is not its base plus pull request #{pull.number}.",
            "Bring the branch up to date with its base, and queue it again.",
        )
    if not plan.skipped or plan.suites():
        trust.require_runnable_head(pull, forks_get_secrets=event.hardened)
    return plan


def _is_closed_for_good(client: Client, pull: PullRequest, head: str) -> bool:
    """Return whether a pull request was closed with a pass, or merged with no verdict against it.

    GitHub reports an edit of a closed one too. Its check must not turn a commit green that was not.
    """
    if pull.state == "open":
        return False
    evidence = find_newest(client.list_statuses(head), EVIDENCE)
    if evidence is None:
        return pull.state == "merged"
    return evidence.state == "success"


def _is_superseded(job: Job, client: Client, head: str) -> bool:
    """Return whether the approval step re-ran this run only to clear its check, with a status holding the merge."""
    if job.run_attempt == "1":
        return False
    statuses = client.list_statuses(head)
    gate = find_newest(statuses, GATE)
    evidence = find_newest(statuses, EVIDENCE)
    if gate is None or evidence is None or (gate.state, evidence.description) != ("pending", LEFT_TO_RUN):
        return False
    return int(job.require_variable("GITHUB_RUN_ID")) < (evidence.run_id or 0)


def _check_other_bases(checkout: JobCheckout, pull: PullRequest, others: list[PullRequest]) -> None:
    """Block if a pull request with the same head is in scope on another base branch."""
    for other in others:
        if other.base_branch != pull.base_branch:
            base = checkout.fetch_branch(other.base_branch)
            trust.require_out_of_scope(other, _load_base_config(checkout.repository, base))


def _load_base_config(repository: Repository, base: str) -> Config | None:
    policy = load_base_policy(repository, base)
    return policy.config if policy else None


def _is_still_blocked(job: Job, client: Client, event: PullRequestEvent) -> bool:
    """Return whether a blocked pull request was only reworded, which buys no new try.

    A pass is never carried over: it could be another pull request's.
    """
    if not event.reworded or job.run_attempt != "1":
        return False
    evidence = find_newest(client.list_statuses(event.commit), EVIDENCE)
    return evidence is not None and evidence.state == "failure"


def _brings_first_policy(repository: Repository, base: str, head: str, base_config: Config | None) -> bool:
    """Return whether a pull request that is out of scope brings gatebot to the base.

    Block one that leaves a broken policy, which would stop every later pull request.
    """
    try:
        tree = repository.merge(base, head)
    except Blocked:  # GitHub will not merge it either
        return False
    try:
        policy = load_policy(repository, tree, HEAD_BUDGET)
    except GateError as error:
        if error.code == "git-failed":
            raise
        raise Blocked(
            "invalid-exam",
            f"The configuration would not load after the merge, which would stop every pull request. {error.message}",
            error.advice or "Fix it in the pull request.",
        ) from error
    if policy is None or repository.list_entries(base, CONFIG_FILE):
        return False
    if base_config:  # the base has only a list of protected paths, and the pull request may leave it at that
        return bool(repository.list_entries(tree, CONFIG_FILE))
    return True


def _build_options(
    checkout: JobCheckout, discussion: Discussion, config: Config | None, demand: Demand, head: str
) -> PlanOptions:
    """Return the planner's options, with the approvals and the waiver that the comments give."""
    waiver = None
    if config and demand != "protect":
        waiver, _ = find_waiver(discussion, head, config.protect)
    comments = partial(find_approver, discussion)
    return PlanOptions(demand, comments=comments, waiver=waiver, git_env=checkout.build_git_env())
