"""Reads which events a repository's Actions policies allow to start a workflow."""

from fnmatch import fnmatchcase
from typing import Any

from gatebot.github.api.rulesets import JsonGetter

RESTRICTED_EVENT = "pull_request_target"


def allows_restricted_event(get: JsonGetter, workflow_path: str) -> bool | None:
    """Return whether pull_request_target can start a workflow, or None if this token may not read that.

    A public repository needs a policy that allows it. Where several policies apply, all of them must.
    """
    is_public = get("").get("private") is False
    listing = get("/actions/policies?per_page=100", 403, 404)
    if listing is None:
        return None if is_public else True
    allowances = []
    for summary in listing["policies"]:
        if summary["enforcement"] != "active":
            continue
        policy = get(f"/actions/policies/{summary['id']}", 403, 404)  # the list leaves the rules out
        if policy is None:
            return None
        if _applies_to(policy, workflow_path):
            rules = [rule for rule in policy.get("rules", []) if rule["type"] == "restrict_action_events"]
            allowances += [RESTRICTED_EVENT in rule["parameters"]["allowed_events"] for rule in rules]
    return all(allowances) if allowances else not is_public


def _applies_to(policy: dict[str, Any], workflow_path: str) -> bool:
    paths = (policy.get("conditions") or {}).get("workflow_path") or {}
    included = paths.get("include") or ["~ALL"]
    if any(fnmatchcase(workflow_path, pattern) for pattern in paths.get("exclude", [])):
        return False
    return any(pattern == "~ALL" or fnmatchcase(workflow_path, pattern) for pattern in included)
