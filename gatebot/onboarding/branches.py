"""Doctor's checks of what GitHub enforces. Without these settings a verdict stops nothing."""

import re
from collections.abc import Iterator

from gatebot.github.api.rulesets import Rules
from gatebot.github.api.statuses import GATE
from gatebot.model.base import Reason
from gatebot.onboarding.findings import Finding, Unchecked
from gatebot.onboarding.tree import Tree
from gatebot.onboarding.workflows import WORKFLOWS
from gatebot.protect.patterns import glob_matches
from gatebot.text import first_few, printable

OWNER_FILES = (".github/CODEOWNERS", "CODEOWNERS", "docs/CODEOWNERS")  # GitHub reads the first that exists
NOT_ADMIN = Unchecked("only an administrator's token can read the branch's protection rule")


def check_required(branch: str, rules: Rules) -> Iterator[Finding]:
    if GATE not in rules.checks:
        yield Reason(
            code="check-not-required",
            message=f"{printable(branch)} does not require the {GATE} check, so a blocked pull request can merge.",
            advice=f"In Settings > Rules > Rulesets, require the status check `{GATE}` on that branch.",
        )


def check_owners(tree: Tree, branch: str, rules: Rules) -> Iterator[Finding]:
    file = next((path for path in OWNER_FILES if path in tree), OWNER_FILES[0])
    # A new workflow can pose as the check, and a new owners file can displace the old.
    guarded = dict.fromkeys([*tree.beneath(WORKFLOWS), f"{WORKFLOWS}/*.yml", file, OWNER_FILES[0]])
    text = tree.text(file)
    if unowned := [path for path in guarded if not has_owner(text, path)]:
        lines = ["/.github/", *([] if file == OWNER_FILES[0] else [f"/{file}"])]
        yield Reason(
            code="no-code-owner",
            message=f"No code owner reviews {first_few(unowned)}. A pull request runs its own copy of the workflows.",
            advice=f"End {file} with {' and '.join(f'`{line} @LOGIN`' for line in lines)}, naming a maintainer.",
        )
    if rules.owner_review is None:
        yield NOT_ADMIN
    elif not rules.owner_review:
        yield Reason(
            code="owner-review-not-required",
            message=f"{printable(branch)} takes changes to the workflows without a code owner's review.",
            advice='In that branch\'s ruleset, require a pull request with "Require review from Code Owners".',
        )


def check_ledger(branch: str, rules: Rules) -> Iterator[Finding]:
    if rules.append_only is None:
        yield NOT_ADMIN
    elif not rules.append_only:
        yield Reason(
            code="ledger-unprotected",
            message=f"{printable(branch)} can be force-pushed or deleted, which would renew the budget unnoticed.",
            advice='Add a ruleset for that branch with only "Restrict deletions" and "Block force pushes".',
        )


def has_owner(codeowners: str, path: str) -> bool:
    """The last line that matches decides, even if it names nobody."""
    for line in reversed(codeowners.splitlines()):
        pattern, *owners = re.sub(r"(^|\s)#.*", "", line).split() or [""]
        if pattern and _covers(pattern, path):
            return any("@" in owner for owner in owners)
    return False


def _covers(pattern: str, path: str) -> bool:
    """As in .gitignore, except that `docs/*` does not reach into folders."""
    glob = pattern.strip("/") if "/" in pattern.rstrip("/") else f"**/{pattern.rstrip('/')}"
    itself = not pattern.endswith("/") and glob_matches(glob, path)
    return itself or (not pattern.endswith("/*") and glob_matches(f"{glob}/**", path))
