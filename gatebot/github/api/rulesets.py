"""What rulesets and classic protection ask of a branch."""

from typing import Any, NamedTuple, Protocol
from urllib.parse import quote

PAGE = 100


class Get(Protocol):
    def __call__(self, path: str, *absent: int) -> Any:
        """The JSON at a path beneath the repository, or None if the answer has one of the `absent` statuses."""


class Rules(NamedTuple):
    """None is what this token may not read."""

    checks: list[str]
    owner_review: bool | None
    append_only: bool | None


def read_rules(get: Get, branch: str) -> Rules:
    name = quote(branch, safe="")
    rules: list[dict[str, Any]] = []
    # Older servers, and private repositories on the free plan, have no rulesets.
    while page := get(f"/rules/branches/{name}?per_page={PAGE}&page={len(rules) // PAGE + 1}", 403, 404):
        rules += page
        if len(page) < PAGE:
            break
    settings = [rule.get("parameters") or {} for rule in rules]
    checks = [check["context"] for each in settings for check in each.get("required_status_checks", [])]
    owner_review = any(each.get("require_code_owner_review") for each in settings)
    forbidden = {rule["type"] for rule in rules}

    summary = (get(f"/branches/{name}", 404) or {}).get("protection") or {}
    checks += (summary.get("required_status_checks") or {}).get("contexts", [])
    # Only an administrator may read the rest of classic protection.
    classic = get(f"/branches/{name}/protection", 403, 404) if summary.get("enabled") else {}
    if classic:
        reviews = classic.get("required_pull_request_reviews") or {}
        owner_review |= bool(reviews.get("require_code_owner_reviews"))
        allowances = {"non_fast_forward": "allow_force_pushes", "deletion": "allow_deletions"}
        forbidden |= {rule for rule, key in allowances.items() if not classic.get(key, {}).get("enabled")}
    otherwise = None if classic is None else False
    return Rules(
        checks, owner_review or otherwise, {"non_fast_forward", "deletion"} <= forbidden or otherwise
    )
