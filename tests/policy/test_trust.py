from types import SimpleNamespace

import pytest

from gatebot.errors import Blocked, GateError
from gatebot.policy import trust
from gatebot.policy.scope import PullRequest

CHECKS = {"release": ["lint", "gatebot"], "ledger": ["lint"]}
BRANCHES = SimpleNamespace(default_branch="main", list_required_checks=lambda branch: CHECKS.get(branch, []))
PULL = PullRequest(7, "someone", "fix", "a" * 40, "main")


@pytest.mark.parametrize(
    ("branch", "expected"), [("main", True), ("release", True), ("ledger", False), ("evolve/own", False)]
)
def test_a_base_is_trusted_if_it_is_the_default_or_requires_the_check(branch, expected):
    assert trust.is_trusted_base(BRANCHES, branch) == expected


def test_an_untrusted_base_is_explained():
    with pytest.raises(GateError, match="ledger does not require the gatebot check, so nothing runs"):
        trust.require_trusted_base(BRANCHES, "ledger", "nothing runs")


def test_a_shared_head_blocks_only_if_the_other_pull_request_is_in_scope():
    trust.require_out_of_scope(PULL, None)
    with pytest.raises(Blocked, match="#7 has the same head"):
        trust.require_out_of_scope(PULL._replace(branch="evolve/a"), None)


def test_a_fork_never_runs_with_secrets():
    fork = PULL._replace(fork=True)
    trust.require_runnable_head(PULL, forks_get_secrets=True)
    trust.require_runnable_head(fork, forks_get_secrets=False)
    with pytest.raises(Blocked, match="never runs a fork's code"):
        trust.require_runnable_head(fork, forks_get_secrets=True)


def test_a_pass_counts_only_for_the_planned_base():
    trust.require_same_base("main", "main")
    with pytest.raises(GateError, match="planned against own, and the base is now main"):
        trust.require_same_base("own", "main")
