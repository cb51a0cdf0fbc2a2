"""The protected-path check: what merging the head would do to the exam, and whether that is allowed."""

from dataclasses import dataclass, field, replace
from typing import Literal

from gatebot.errors import Blocked, GateError
from gatebot.git import ABSENT, Change, Repository
from gatebot.model.base import Reason
from gatebot.model.config import CONFIG_FILE, Protect
from gatebot.model.protection import ProtectedChange, Protection
from gatebot.protect.approval import ApprovalRequest, CommentApprovalCheck, digest_changes, find_approval
from gatebot.protect.instructions import describe_how_to_approve
from gatebot.protect.policy import LEGACY_LIST, Policy, load_policy
from gatebot.text import counted, first_few, storable

HEAD_BUDGET = 5e9  # a few seconds of matching, for patterns and links that the pull request wrote


@dataclass(frozen=True)
class Inspection:
    """What a merge would change, and what stands in its way."""

    base: str
    head: str
    tree: str | None = None  # None if the two do not merge
    policy: Policy | None = None  # the base's
    changes: list[Change] = field(default_factory=list)
    # By the base's patterns alone. Some may be new files that need no approval.
    exam_changes: list[Change] = field(default_factory=list)
    protection: Protection | None = None
    reasons: list[Reason] = field(default_factory=list)
    approved: Policy | None = None  # the merged one, if a change to the exam is approved


def inspect_merge(
    repository: Repository, base: str, head: str, comments: CommentApprovalCheck | None = None
) -> Inspection:
    """Check the merge of two commits. What blocks it is returned; what leaves it undecided is raised."""
    policy = load_base_policy(repository, base)
    try:
        tree = repository.merge(base, head)
    except Blocked as block:
        return Inspection(base, head, policy=policy, reasons=[Reason.of(block)])
    changes = repository.list_changes(base, tree)
    rules = _find_rules(policy, changes) if policy else {}
    # The first policy has no base to name its signers.
    settings = policy.config.protect if policy else Protect(approvals=["trailer"])
    exam_changes = [
        each for each in changes if policy and policy.find_rule(each.path, each.old_mode, each.new_mode)
    ]
    protection = Protection(added=_list_added_paths(exam_changes, rules), approvals=settings.approvals)
    inspection = Inspection(base, head, tree, policy, changes, exam_changes, protection)
    if policy and not rules:  # a policy protects its own files, so the merged one is the same
        return inspection

    merged = None
    reasons = []
    try:
        merged = load_policy(repository, tree, HEAD_BUDGET)
        if merged:
            rules |= _find_rules(merged, [change for change in changes if change not in rules])
        elif policy:
            raise GateError("no-policy", "No policy would be left.", f"Keep {CONFIG_FILE}.")
    except GateError as error:
        reasons = [_describe_invalid_exam(error)]
    if not (policy or merged or reasons):
        raise GateError(
            "no-policy",
            f"Neither the base nor the head has {CONFIG_FILE} or {LEGACY_LIST}.",
            f'Commit a {CONFIG_FILE} with a [protect] table, such as paths = ["evals/**"].',
        )
    if not rules:
        return replace(inspection, reasons=reasons)

    # Approved tests can excuse a failure, so a file that could sway them must not be added after the approval.
    request = ApprovalRequest(repository, base, head, digest_changes({*rules, *exam_changes}), settings)
    approval, refusals = find_approval(request, comments)
    protected = [_describe_change(change, rules[change]) for change in changes if change in rules]
    if not approval:
        reasons.insert(0, _describe_lack_of_approval(request, protected, refusals))
    elif merged and not reasons:
        reasons = _check_merged_exam(repository, tree, merged)
    added = _list_added_paths(exam_changes, rules)
    protection = protection.replace(changes=protected, added=added, digest=request.digest, approval=approval)
    return replace(inspection, protection=protection, reasons=reasons, approved=merged if approval else None)


def load_base_policy(repository: Repository, base: str) -> Policy | None:
    """Load the base's policy. If it is invalid, say that the base is to blame, not the pull request."""
    try:
        return load_policy(repository, base)
    except GateError as error:
        if error.code not in ("invalid-config", "invalid-pattern"):
            raise
        remedy = "No pull request passes until the base is fixed, so the fix needs a direct push or a bypass."
        raise GateError(
            error.code, f"In the base: {error.message}", f"{error.advice} {remedy}".strip()
        ) from error


def _find_rules(policy: Policy, changes: list[Change]) -> dict[Change, str]:
    """Return the changes that need approval, each with its pattern."""
    rules = {}
    for change in changes:
        rule = policy.find_approval_rule(change)
        if rule:
            rules[change] = rule
    return rules


def _list_added_paths(exam_changes: list[Change], rules: dict[Change, str]) -> list[str]:
    return [storable(change.path) for change in exam_changes if change not in rules]


def _describe_change(change: Change, rule: str) -> ProtectedChange:
    kind: Literal["added", "modified", "deleted"] = "modified"
    if change.old_mode == ABSENT:
        kind = "added"
    elif change.new_mode == ABSENT:
        kind = "deleted"
    return ProtectedChange(path=storable(change.path), rule=storable(rule), kind=kind)


def _describe_lack_of_approval(
    request: ApprovalRequest, changes: list[ProtectedChange], refusals: list[str]
) -> Reason:
    paths = [change.path for change in changes]
    summary = f"The pull request changes {counted(len(paths), 'protected file')} without approval"
    return Reason(
        code="protected-change",
        message=" ".join([f"{summary}: {first_few(paths)}.", *refusals]),
        advice=describe_how_to_approve(request.settings.approvals, request.digest),
    )


def _check_merged_exam(repository: Repository, tree: str, merged: Policy) -> list[Reason]:
    """Load the exam as the next pull request would, so that an approved change cannot stop them all."""
    from gatebot.exam.loader import check_committed_exam  # slow to import, and `protect` seldom gets here

    try:
        merged.compile_schemas()
        check_committed_exam(repository, tree, merged.config)
    except GateError as error:
        return [_describe_invalid_exam(error)]
    return []


def _describe_invalid_exam(error: GateError) -> Reason:
    """Return a block: what would be an error in the base is the pull request's own while it is not merged."""
    if error.code == "git-failed":  # the clone is to blame
        raise error
    message = f"The exam would not load after the merge. {error.message}"
    return Reason.of(Blocked("invalid-exam", message, error.advice or "Fix it in the pull request."))
