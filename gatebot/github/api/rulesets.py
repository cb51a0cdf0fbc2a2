"""Reads what rulesets and classic protection ask of a branch."""

from typing import Any, NamedTuple, Protocol
from urllib.parse import quote

PAGE_SIZE = 100
# The rules that together make a branch append-only, each with the classic setting that lifts it.
APPEND_ONLY_RULES = {"non_fast_forward": "allow_force_pushes", "deletion": "allow_deletions"}


class JsonGetter(Protocol):
    """A way to read the API."""

    def __call__(self, path: str, *absent: int) -> Any:
        """Return the JSON at a path beneath the repository, or None for one of the `absent` statuses."""


class BranchRules(NamedTuple):
    """What is asked of a branch. None stands for what this token may not read."""

    checks: list[str]
    owner_review: bool | None
    append_only: bool | None


def read_rules(get: JsonGetter, branch: str) -> BranchRules:
    """Return what a branch's rulesets and its classic protection ask, taken together."""
    name = quote(branch, safe="")
    checks: list[str] = []
    owner_review = False
    rule_types = set()
    for rule in _list_ruleset_rules(get, name):
        parameters = rule.get("parameters") or {}
        checks += [check["context"] for check in parameters.get("required_status_checks", [])]
        owner_review |= bool(parameters.get("require_code_owner_review"))
        rule_types.add(rule["type"])

    details = get(f"/branches/{name}", 404) or {}
    summary = details.get("protection") or {}
    classic_checks = summary.get("required_status_checks") or {}
    checks += classic_checks.get("contexts", [])

    # Only an administrator may read the rest of classic protection.
    classic = get(f"/branches/{name}/protection", 403, 404) if summary.get("enabled") else {}
    if classic:
        reviews = classic.get("required_pull_request_reviews") or {}
        owner_review |= bool(reviews.get("require_code_owner_reviews"))
        for rule_type, allowance in APPEND_ONLY_RULES.items():
            if not classic.get(allowance, {}).get("enabled"):
                rule_types.add(rule_type)

    append_only = rule_types.issuperset(APPEND_ONLY_RULES)
    if classic is None:  # what no ruleset asks, the unread protection still may
        return BranchRules(checks, owner_review or None, append_only or None)
    return BranchRules(checks, owner_review, append_only)


def _list_ruleset_rules(get: JsonGetter, quoted_branch: str) -> list[dict[str, Any]]:
    rules: list[dict[str, Any]] = []
    while True:
        number = len(rules) // PAGE_SIZE + 1
        # Older servers, and private repositories on the free plan, have no rulesets.
        page = get(f"/rules/branches/{quoted_branch}?per_page={PAGE_SIZE}&page={number}", 403, 404) or []
        rules += page
        if len(page) < PAGE_SIZE:
            return rules
