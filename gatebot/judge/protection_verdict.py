"""The verdict of the protected-path check on its own. It is kept apart so that `protect` need not load numpy."""

from gatebot.model.base import Reason, compute_status
from gatebot.model.protection import Protection
from gatebot.model.verdict import Coverage, Verdict


def judge_protection(
    base: str, head: str, tree: str | None, protection: Protection | None, reasons: list[Reason]
) -> Verdict:
    """Return the verdict on a merge of which nothing was measured."""
    approval = protection.approval if protection else None
    return Verdict(
        status=compute_status(reasons),
        reasons=reasons,
        base=base,
        head=head,
        tree=tree,
        protected=protection,
        coverage=Coverage(skipped="protect-only", approval=approval.strength() if approval else None),
        command=f"gatebot protect {base} {head}",
    )
