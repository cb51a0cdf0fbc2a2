"""The protected-path check: what merging the head would do to the exam, and whether that is allowed."""

from dataclasses import dataclass, field, replace

from gatebot.errors import Blocked, GateError
from gatebot.git import ABSENT, Change, Repository
from gatebot.model.base import Reason, status_of
from gatebot.model.config import CONFIG_FILE, Protect
from gatebot.model.protection import ProtectedChange, Protection
from gatebot.model.verdict import Coverage, Verdict
from gatebot.protect.approval import Comments, Request, digest_changes, find_approval
from gatebot.protect.instructions import how_to_approve
from gatebot.protect.policy import LEGACY_LIST, Policy, load_policy
from gatebot.text import counted, first_few, printable, storable

HEAD_BUDGET = 5e9  # a few seconds of matching, for patterns and links that the pull request wrote


@dataclass(frozen=True)
class Inspection:
    base: str
    head: str
    tree: str | None = None  # None if the two do not merge
    policy: Policy | None = None  # the base's
    changes: list[Change] = field(default_factory=list)
    exam_changes: list[Change] = field(default_factory=list)  # by the base's patterns alone
    protection: Protection | None = None
    reasons: list[Reason] = field(default_factory=list)
    approved: Policy | None = None  # the merged one, if a change to the exam is approved

    def verdict(self) -> Verdict:
        approval = self.protection.approval if self.protection else None
        return Verdict(
            status=status_of(self.reasons),
            reasons=self.reasons,
            base=self.base,
            head=self.head,
            tree=self.tree,
            protected=self.protection,
            coverage=Coverage(skipped="protect-only", approval=approval.strength() if approval else None),
            command=f"gatebot protect {self.base} {self.head}",
        )


def inspect_merge(
    repository: Repository, base: str, head: str, comments: Comments | None = None
) -> Inspection:
    """Judge the merge of two commits. What blocks is returned; what leaves it undecided is raised."""
    policy = load_base_policy(repository, base)
    try:
        tree = repository.merge(base, head)
    except Blocked as block:
        return Inspection(base, head, policy=policy, reasons=[Reason.of(block)])
    changes = repository.changes(base, tree)
    rules = _rules(policy, changes) if policy else {}
    found = Inspection(base, head, tree, policy, changes, list(rules))
    # The first policy has no base to name its signers.
    terms = policy.config.protect if policy else Protect(approvals=["trailer"])
    if policy and not rules:  # a policy protects its own files, so the merged one is the same
        return replace(found, protection=Protection(approvals=terms.approvals))

    merged, faults = None, []
    try:
        if merged := load_policy(repository, tree, HEAD_BUDGET):
            rules |= _rules(merged, [change for change in changes if change not in rules])
        elif policy:
            raise GateError("no-policy", "No policy would be left.", f"Keep {CONFIG_FILE}.")
    except GateError as error:
        faults = [_invalid_exam(error)]
    if not (policy or merged or faults):
        raise GateError(
            "no-policy",
            f"Neither the base nor the head has {CONFIG_FILE} or {LEGACY_LIST}.",
            f'Commit a {CONFIG_FILE} with a [protect] table, such as paths = ["evals/**"].',
        )
    if not rules:
        return replace(found, protection=Protection(approvals=terms.approvals), reasons=faults)

    request = Request(repository, base, head, digest_changes(rules), terms)
    approval, refusals = find_approval(request, comments)
    described = [_describe(change, rules[change]) for change in changes if change in rules]
    if not approval:
        faults.insert(0, _unapproved(request, [change.path for change in described], refusals))
    elif merged and not faults:
        faults = _unloadable(repository, tree, merged)
    protection = Protection(
        changes=described, digest=request.digest, approval=approval, approvals=terms.approvals
    )
    return replace(found, protection=protection, reasons=faults, approved=merged if approval else None)


def load_base_policy(repository: Repository, base: str) -> Policy | None:
    """The author of a fix would otherwise be told of a mistake that their branch no longer has."""
    try:
        return load_policy(repository, base)
    except GateError as error:
        if error.code not in ("invalid-config", "invalid-pattern"):
            raise
        remedy = "No pull request passes until the base is fixed, so the fix needs a direct push or a bypass."
        raise GateError(
            error.code, f"In the base: {error.message}", f"{error.advice} {remedy}".strip()
        ) from error


def _rules(policy: Policy, changes: list[Change]) -> dict[Change, str]:
    return {c: rule for c in changes if (rule := policy.rule(c.path, c.old_mode, c.new_mode))}


def _describe(change: Change, rule: str) -> ProtectedChange:
    return ProtectedChange(
        path=storable(change.path),
        rule=storable(rule),
        kind="added" if change.old_mode == ABSENT else "deleted" if change.new_mode == ABSENT else "modified",
    )


def _unapproved(request: Request, paths: list[str], refusals: list[str]) -> Reason:
    summary = f"The pull request changes {counted(len(paths), 'protected file')} without approval"
    return Reason(
        code="protected-change",
        message=" ".join([f"{summary}: {first_few(paths)}.", *refusals]),
        advice=how_to_approve(request.terms.approvals, request.digest),
    )


def _unloadable(repository: Repository, tree: str, merged: Policy) -> list[Reason]:
    from gatebot.exam.cases import load_cases, load_qrels, with_judgments
    from gatebot.exam.split import divide, load_split

    try:
        merged.schemas()
        for suite in merged.config.suites.values():
            cases = load_cases(repository, tree, suite.cases) if isinstance(suite.cases, str) else None
            if suite.qrels:
                cases = with_judgments(cases or [], load_qrels(repository, tree, suite.qrels))
            split = load_split(repository, tree, suite.split) if suite.split else None
            if cases is not None and split is not None:
                divide(cases, split, printable(suite.split or ""))
    except GateError as error:
        return [_invalid_exam(error)]
    return []


def _invalid_exam(error: GateError) -> Reason:
    """What would be an error in the base is a block while it is still the pull request's."""
    if error.code == "git-failed":  # the clone's fault
        raise error
    message = f"The exam would not load after the merge. {error.message}"
    return Reason.of(Blocked("invalid-exam", message, error.advice or "Fix it in the pull request."))
