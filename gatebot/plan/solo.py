"""The plan of one commit against itself, for measuring with no pull request."""

import secrets
from collections.abc import Iterable
from datetime import UTC, datetime

from gatebot.errors import GateError
from gatebot.exam.cases import population_of
from gatebot.exam.loader import visible_cases
from gatebot.git import Repository
from gatebot.model.config import CONFIG_FILE
from gatebot.model.plan import MAX_SEED, Plan
from gatebot.protect.policy import Policy, load_policy
from gatebot.run.materials import Materials
from gatebot.snapshot.configured import snapshot_digests


def policy_with_suites(repository: Repository, commit: str) -> Policy:
    policy = load_policy(repository, commit)
    if not (policy and policy.config.suites):
        raise GateError(
            "no-suites", f"The commit {commit[:12]} has no suite to run.", f"Commit one in {CONFIG_FILE}."
        )
    return policy


def solo_materials(repository: Repository, commit: str, policy: Policy, names: Iterable[str]) -> Materials:
    """The named suites, on their visible cases. One under the band rule needs no calibration here."""
    config = policy.config.replace(
        suites={name: policy.config.suites[name].replace(rule="paired") for name in names}
    )
    cases = {name: visible_cases(repository, commit, suite) for name, suite in config.suites.items()}
    plan = Plan(
        created_at=datetime.now(UTC),
        base=commit,
        head=commit,
        tree=repository.merge(commit, commit),
        seed=secrets.randbelow(MAX_SEED + 1),
        config=config,
        populations={name: population_of(each) for name, each in cases.items()},
        snapshots=snapshot_digests(repository, commit, config),
    )
    return Materials(repository, plan, policy, cases)
