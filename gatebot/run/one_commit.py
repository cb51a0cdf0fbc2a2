"""Running one commit under its own exam, with no pull request: for an ablation, a calibration or the canary."""

from collections.abc import Iterable
from pathlib import Path

from gatebot.arm.trees import ArmSpec
from gatebot.errors import GateError
from gatebot.git import Repository
from gatebot.model.config import CONFIG_FILE
from gatebot.protect.policy import Policy, load_policy
from gatebot.run.experiment import Conditions
from gatebot.snapshot.configured import compute_snapshot_digests


def load_policy_with_suites(repository: Repository, commit: str) -> Policy:
    """Load a commit's policy. Raise if it has no suite to run."""
    policy = load_policy(repository, commit)
    if not (policy and policy.config.suites):
        raise GateError(
            "no-suites", f"The commit {commit[:12]} has no suite to run.", f"Commit one in {CONFIG_FILE}."
        )
    return policy


def make_conditions(
    repository: Repository, commit: str, policy: Policy, suites: Iterable[str], folder: Path
) -> Conditions:
    """Return the conditions for running these suites with the commit as the base."""
    config = policy.config.replace(suites={name: policy.config.suites[name] for name in suites})
    snapshots = compute_snapshot_digests(repository, commit, config)
    return Conditions(repository, commit, policy, ArmSpec("base", commit), snapshots, folder)
