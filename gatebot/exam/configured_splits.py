"""Reads what HEAD's suites say about their split files."""

from collections import defaultdict
from pathlib import Path

from gatebot.errors import GateError
from gatebot.exam.loader import read_cases
from gatebot.git import Repository
from gatebot.model.groups import cluster_cases, find_clusters
from gatebot.protect.policy import load_policy


def find_configured_splits(folder: Path) -> list[Path]:
    """Return each split file that HEAD's suites name, once. `folder` is in the repository."""
    repository = Repository.open(folder)
    policy = load_policy(repository, repository.resolve("HEAD"))
    suites = policy.config.suites if policy else {}
    paths = [suite.split for suite in suites.values() if suite.split]
    if not paths:
        advice = "Name a split file with --file."
        if policy and policy.config.list_holdout_keys():
            advice = "A sealed holdout has none. `gatebot cases validate` checks it, given the key."
        raise GateError("usage", "No suite in HEAD has a `split`.", advice)
    return [repository.root / path for path in dict.fromkeys(paths)]


def find_split_clusters(file: Path) -> list[list[str]]:
    """Return the clusters that HEAD's suites make of a split file's cases. Outside a repository there are none."""
    try:
        repository = Repository.open(file.resolve().parent)
        head = repository.resolve("HEAD")
    except GateError:
        return []
    policy = load_policy(repository, head)
    suites = policy.config.suites if policy else {}

    # Suites that share the split may name different fields, and each one's clusters must stay whole.
    memberships = defaultdict(list)
    for name, suite in suites.items():
        if suite.cluster and suite.split and (repository.root / suite.split).resolve() == file.resolve():
            clusters = cluster_cases(read_cases(repository, head, suite), suite.cluster)
            for number, cluster in enumerate(clusters):
                for case in cluster:
                    memberships[case].append(f"{name}/{number}")
    return find_clusters(memberships, memberships)
