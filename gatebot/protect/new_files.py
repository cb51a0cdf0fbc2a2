"""Judges one commit of a branch as the gate will judge the whole branch."""

from gatebot.git import ABSENT, Change, Repository
from gatebot.protect.policy import Policy


def find_rule_on_branch(repository: Repository, policy: Policy, base: str, change: Change) -> str | None:
    """Return the pattern under which a change needs approval. A file that `base` lacks is new, even if it is edited."""
    rule = policy.find_approval_rule(change)
    if not rule or policy.find_approval_rule(change._replace(old_mode=ABSENT)):
        return rule
    return rule if repository.list_entries(base, change.path) else None
