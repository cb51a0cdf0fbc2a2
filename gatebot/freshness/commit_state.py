"""The exam, the snapshot and the cases that one commit gives today."""

import functools
from collections.abc import Callable
from typing import Any, Concatenate, NamedTuple, ParamSpec, TypeVar, cast

from gatebot.errors import GateError
from gatebot.exam.cases import compute_population
from gatebot.exam.citations import Citations, collect_citations, find_outdated
from gatebot.exam.loader import read_cases
from gatebot.exam.split import load_split
from gatebot.git import Repository
from gatebot.judge.verdict import combine_snapshot_digests, compute_population_digest
from gatebot.model.base import digest_json
from gatebot.model.config import Freshness
from gatebot.model.plan import Population
from gatebot.model.suite import Suite
from gatebot.model.values import Command
from gatebot.protect.exam_digest import compute_exam_digest
from gatebot.protect.policy import Policy, load_policy
from gatebot.snapshot.configured import compute_snapshot_digests

P = ParamSpec("P")
T = TypeVar("T")


class PlannedCases(NamedTuple):
    """Cases by suite, with the digests that a plan of them would have."""

    visible: dict[str, Population]
    holdouts: dict[str, Population]
    holdout_digests: dict[str, str]
    digest: str


def _cached(method: Callable[Concatenate["CommitState", P], T]) -> Callable[Concatenate["CommitState", P], T]:
    """Cache a method's result, and its GateError too, so that a store that is down is not asked 200 times."""

    @functools.wraps(method)
    def cached_method(self: "CommitState", /, *arguments: P.args, **keywords: P.kwargs) -> T:
        key = (method, *arguments, *keywords.items())
        if key not in self._cache:
            try:
                self._cache[key] = method(self, *arguments, **keywords)
            except GateError as error:
                self._cache[key] = error
        result = self._cache[key]
        if isinstance(result, GateError):
            raise result
        return cast(T, result)

    return cached_method


class CommitState:
    """What freshness needs to know of one commit or tree.

    Each part is loaded when it is first needed, and only once. Share one between checks against the same commit.
    """

    def __init__(self, repository: Repository, commit: str) -> None:
        self.repository = repository
        self.commit = commit
        self._cache: dict[object, Any] = {}
        self._states = {commit: self}

    def state_at(self, commit: str) -> "CommitState":
        """Return the state of another commit or tree. It is kept, since many pull requests share a base."""
        if commit not in self._states:
            self._states[commit] = CommitState(self.repository, commit)
        return self._states[commit]

    @_cached
    def read_policy(self) -> Policy | None:
        """Return the commit's policy, or None if it has no gatebot.toml."""
        return load_policy(self.repository, self.commit)

    def read_settings(self) -> Freshness:
        """Return the commit's [freshness] table, or the defaults."""
        policy = self.read_policy()
        return policy.config.freshness if policy else Freshness()

    @_cached
    def digest_exam(self) -> str | None:
        """Return the digest of the commit's exam."""
        policy = self.read_policy()
        if policy is None:
            return None
        return compute_exam_digest(self.repository, self.commit, policy)

    @_cached
    def digest_snapshots(self) -> str | None:
        """Return one digest of the snapshots that the commit's suites would run on."""
        policy = self.read_policy()
        if policy is None:
            return None
        return combine_snapshot_digests(compute_snapshot_digests(self.repository, self.commit, policy.config))

    @_cached
    def merge_head(self, head: str) -> str:
        """Return the tree that merging `head` into the commit gives."""
        return self.repository.merge(self.commit, head)

    def list_exported_suites(self) -> list[str]:
        """Return the names of the suites whose cases a command exports from a store."""
        return [name for name, suite in self._read_suites().items() if isinstance(suite.cases, Command)]

    @_cached
    def load_committed_populations(self) -> dict[str, Population]:
        """Return the cases of the suites that keep them in the commit, on both sides of any split."""
        exported = self.list_exported_suites()
        return {
            name: self._load_population(name)
            for name, suite in self._read_suites().items()
            if suite.has_cases() and name not in exported
        }

    @_cached
    def load_exported_populations(self) -> dict[str, Population]:
        """Run the commit's export commands, and return their cases, on both sides of any split."""
        return {name: self._load_population(name) for name in self.list_exported_suites()}

    @_cached
    def plan_cases_as(self, earlier: "CommitState") -> PlannedCases:
        """Return the cases that a plan on `earlier` would have if its stores gave what this commit's give today.

        A case that the earlier split does not list is left out.
        """
        visible = dict(earlier.load_committed_populations())
        for name in earlier.list_exported_suites():
            visible[name] = self.load_exported_populations().get(name, {})
        holdouts = {}
        for name, suite in earlier._read_suites().items():
            if suite.split:
                sides = load_split(self.repository, earlier.commit, suite.split)
                cases = visible[name].items()
                visible[name] = {case: digest for case, digest in cases if sides.get(case) == "visible"}
                holdouts[name] = {case: digest for case, digest in cases if sides.get(case) == "holdout"}
        holdout_digests = {name: digest_json(population) for name, population in holdouts.items()}
        return PlannedCases(
            visible, holdouts, holdout_digests, compute_population_digest(visible, holdout_digests)
        )

    def _read_suites(self) -> dict[str, Suite]:
        policy = self.read_policy()
        return policy.config.suites if policy else {}

    @_cached
    def find_outdated_at(self, tree: str) -> set[tuple[str, str]]:
        """Return the suite and id of each of this commit's cases whose quote is not in `tree`.

        A snapshot outside the base is not fetched: it cannot change without changing its digest.
        """
        policy = self.state_at(tree).read_policy()
        replicas = policy.config.replicas if policy else {}
        outdated = set()
        for name, suite in self._read_suites().items():
            replica = replicas.get(suite.replica or "")
            if suite.has_cases() and (replica is None or replica.in_base()):
                _, citations = self._read_suite(name)
                ids = find_outdated(self.repository, tree, replica, citations, lambda _: None)
                outdated |= {(name, case_id) for case_id in ids}
        return outdated

    def _load_population(self, name: str) -> Population:
        population, _ = self._read_suite(name)
        return population

    @_cached
    def _read_suite(self, name: str) -> tuple[Population, Citations]:
        cases = read_cases(self.repository, self.commit, self._read_suites()[name])
        return compute_population(cases), collect_citations(cases)
