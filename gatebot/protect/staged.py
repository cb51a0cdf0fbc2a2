"""Finds what the next commit would do to the exam."""

from gatebot.errors import GateError
from gatebot.git import Repository
from gatebot.git.index import write_staged_tree
from gatebot.git.refs import guess_default_branch
from gatebot.protect.new_files import find_rule_on_branch
from gatebot.protect.policy import Policy, load_policy


def find_staged_changes(repository: Repository) -> dict[str, str]:
    """Return each protected path that is staged, with the pattern that protects it in HEAD or in the index."""
    if not repository.has_commit("HEAD"):
        return {}
    tree = write_staged_tree(repository)
    changes = repository.list_changes("HEAD", tree)
    if repository.has_commit("MERGE_HEAD"):  # what a merge brings in is not this commit's doing
        own_paths = {change.path for change in repository.list_changes("MERGE_HEAD", tree)}
        changes = [change for change in changes if change.path in own_paths]

    policies = _load_valid_policies(repository, tree, "HEAD")
    base = guess_default_branch(repository)  # a hook is not told where the branch will merge
    rules = {}
    for change in changes:
        for policy in policies:
            rule = find_rule_on_branch(repository, policy, base, change)
            if rule:
                rules[change.path] = rule
    return rules


def _load_valid_policies(repository: Repository, *trees: str) -> list[Policy]:
    policies = []
    for tree in trees:
        try:
            policy = load_policy(repository, tree)
        except GateError:
            continue  # the commit that repairs a broken policy must get through
        if policy:
            policies.append(policy)
    return policies
