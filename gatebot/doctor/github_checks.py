"""Checks what GitHub enforces. Without these settings a verdict stops nothing."""

from collections.abc import Iterator, Mapping
from typing import TYPE_CHECKING

from gatebot.doctor.code_owners import has_owner
from gatebot.doctor.observations import Checkup, Observation, Unchecked
from gatebot.doctor.repository_address import locate_repository
from gatebot.doctor.workflow_run_checks import check_workflows_can_run
from gatebot.errors import GateError
from gatebot.git.remote import read_origin_url
from gatebot.github.api.rulesets import BranchRules
from gatebot.github.api.statuses import GATE
from gatebot.init.tree import FileTree
from gatebot.init.workflow_settings import WORKFLOWS_FOLDER
from gatebot.model.base import Reason
from gatebot.model.config import Config
from gatebot.protect.exam_digest import CODE_OWNERS_FILES
from gatebot.text import first_few, printable

if TYPE_CHECKING:
    from gatebot.github.api.settings import SettingsReader

NOT_ADMIN = Unchecked("only an administrator's token can read the branch's protection rule")


def check_github_settings(tree: FileTree, config: Config, env: Mapping[str, str]) -> Checkup:
    """Run the checks that ask GitHub, or say for each why it could not be made."""
    token = (env.get("GITHUB_TOKEN") or env.get("GH_TOKEN") or "").strip()
    if not token:
        return _leave_unchecked(config, Unchecked("it needs GITHUB_TOKEN or GH_TOKEN"))
    address = locate_repository(env, read_origin_url(tree.repository))
    if isinstance(address, Unchecked):
        return _leave_unchecked(config, address)
    from gatebot.github.api.settings import SettingsReader  # PyGithub is slow to import

    try:
        return _check_branches(tree, config, SettingsReader(address.api, address.name, token))
    except GateError as error:  # what was found without GitHub is still worth showing
        checkup = _leave_unchecked(config, Unchecked("GitHub could not be read"))
        checkup["required check"].append(Reason.of(error))
        return checkup


def _leave_unchecked(config: Config, cause: Unchecked) -> Checkup:
    checkup: Checkup = {"required check": [cause], "code owners": [cause]}
    if config.confirm:
        checkup["ledger"] = [cause]
    return checkup


def _check_branches(tree: FileTree, config: Config, reader: "SettingsReader") -> Checkup:
    branch = reader.read_default_branch()
    rules = reader.read_branch_rules(branch)
    checkup = {
        "required check": list(_check_gate_is_required(branch, rules)),
        "code owners": [*_check_owners_file(tree), *_check_owner_review(branch, rules)],
        "workflow runs": list(check_workflows_can_run(tree, reader)),
    }
    if config.confirm:
        ledger_branch = config.confirm.branch
        checkup["ledger"] = list(_check_ledger(ledger_branch, reader.read_branch_rules(ledger_branch)))
    return checkup


def _check_gate_is_required(branch: str, rules: BranchRules) -> Iterator[Observation]:
    if GATE not in rules.checks:
        yield Reason(
            code="check-not-required",
            message=f"{printable(branch)} does not require the {GATE} check, so a blocked pull request can merge.",
            advice=f"In Settings > Rules > Rulesets, require the status check `{GATE}` on that branch.",
        )


def _check_owners_file(tree: FileTree) -> Iterator[Observation]:
    preferred_file = CODE_OWNERS_FILES[0]
    file = tree.find_first(CODE_OWNERS_FILES) or preferred_file
    codeowners = tree.read_text(file)
    # A new workflow can pose as the check, and a new owners file can displace the old.
    paths = [*tree.list_beneath(WORKFLOWS_FOLDER), f"{WORKFLOWS_FOLDER}/*.yml", file, preferred_file]
    unowned = [path for path in dict.fromkeys(paths) if not has_owner(codeowners, path)]
    if not unowned:
        return
    lines_to_add = "`/.github/ @LOGIN`"
    if file != preferred_file:
        lines_to_add += f" and `/{file} @LOGIN`"
    yield Reason(
        code="no-code-owner",
        message=f"No code owner reviews {first_few(unowned)}. A pull request runs its own copy of the workflows.",
        advice=f"End {file} with {lines_to_add}, naming a maintainer.",
    )


def _check_owner_review(branch: str, rules: BranchRules) -> Iterator[Observation]:
    if rules.owner_review is None:
        yield NOT_ADMIN
    elif not rules.owner_review:
        yield Reason(
            code="owner-review-not-required",
            message=f"{printable(branch)} takes changes to the workflows without a code owner's review.",
            advice='In that branch\'s ruleset, require a pull request with "Require review from Code Owners".',
        )


def _check_ledger(branch: str, rules: BranchRules) -> Iterator[Observation]:
    if rules.append_only is None:
        yield NOT_ADMIN
    elif not rules.append_only:
        yield Reason(
            code="ledger-unprotected",
            message=f"{printable(branch)} can be force-pushed or deleted, which would renew the budget unnoticed.",
            advice='Add a ruleset for that branch with only "Restrict deletions" and "Block force pushes".',
        )
