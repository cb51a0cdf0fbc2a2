"""Decides which base branches and which heads can be trusted.

An author can open a pull request against a branch of their own, whose configuration they wrote.
"""

from collections.abc import Sequence
from typing import Protocol

from gatebot.errors import Blocked, GateError
from gatebot.model.config import Config
from gatebot.model.plan import Demand
from gatebot.model.values import Command
from gatebot.policy.scope import PullRequest, find_commit_demand
from gatebot.text import printable

REQUIRED_CHECK = "gatebot"


class BranchFacts(Protocol):
    """The facts about a repository's branches. Each is asked for only if the decision depends on it."""

    @property
    def default_branch(self) -> str:
        """Return the name of the default branch."""

    def list_required_checks(self, branch: str) -> Sequence[str]:
        """Return the checks that must pass before a merge into a branch."""


def is_trusted_base(branches: BranchFacts, branch: str) -> bool:
    """Return whether a branch is the default one, or requires gatebot's check.

    Being protected is not enough: so is the ledger's branch, to which an agent can push.
    """
    return branch == branches.default_branch or REQUIRED_CHECK in branches.list_required_checks(branch)


def require_trusted_base(branches: BranchFacts, branch: str, consequence: str) -> None:
    """Raise an error that ends with `consequence` unless the branch is trusted."""
    if not is_trusted_base(branches, branch):
        raise GateError(
            "untrusted-base",
            f"The branch {printable(branch)} does not require the {REQUIRED_CHECK} check, so {consequence}.",
            "Require it there, or change the pull request's base.",
        )


def exports_cases(config: Config) -> bool:
    """Return whether a suite's cases come from a command, which runs unsandboxed in the job's environment."""
    return any(isinstance(suite.cases, Command) for suite in config.suites.values())


def reaches_ledger_key(
    config: Config, demand: Demand, *, key_is_set: bool, in_merge_queue: bool = False
) -> bool:
    """Return whether this configuration would write to the ledger, or run a command that can read its key."""
    has_holdout = any(suite.has_holdout() for suite in config.suites.values())
    holds_on_holdout = demand == "hold" and has_holdout and not in_merge_queue
    if config.confirm and (demand == "improve" or holds_on_holdout):
        return True
    return key_is_set and exports_cases(config)


def require_same_base(planned: str, current: str) -> None:
    """Raise an error unless the pull request still has the base branch that the run was planned against.

    A pass against a branch of the author's own must not be replayed against another.
    """
    if current != planned:
        raise GateError(
            "retargeted",
            f"This run was planned against {printable(planned)}, and the base is now {printable(current)}.",
            "Re-run all jobs.",
        )


def require_out_of_scope(other: PullRequest, config_of_its_base: Config | None) -> None:
    """Block unless another pull request, with the same head and another base, is out of scope there.

    A pass against this run's base, which the author may have written, would turn its check green too.
    """
    if find_commit_demand(config_of_its_base, [other]):
        raise Blocked(
            "shared-head",
            f"Pull request #{other.number} has the same head and another base, "
            f"{printable(other.base_branch)}. One check cannot answer for both.",
            "Close one of the two, or give it a commit of its own. Then re-run all jobs.",
        )


def require_runnable_head(pull: PullRequest, *, forks_get_secrets: bool) -> None:
    """Block a fork's pull request in a workflow that would give its code the repository's secrets."""
    if pull.fork and forks_get_secrets:
        raise Blocked(
            "fork-not-run",
            "This workflow has the repository's secrets, so it never runs a fork's code.",
            "Review the change, then open a pull request for it from a branch of this repository.",
        )


def require_signable_base(base: str | None, default_tip: str | None) -> None:
    """Raise an error unless a pull request's base is the tip of the default branch, whose exam is trusted."""
    if base != default_tip:
        raise GateError(
            "untrusted-base",
            "A pull request is signed only if its base is still the tip of the default branch.",
            "Re-run all jobs, or sign a tag.",
        )
