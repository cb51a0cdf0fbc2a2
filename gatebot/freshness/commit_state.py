"""The exam as one commit sets it today."""

import functools
from collections.abc import Callable
from typing import Any, Concatenate, NamedTuple, ParamSpec, TypeVar, cast

from gatebot.errors import GateError
from gatebot.exam.cases import population_of
from gatebot.exam.loader import suite_cases
from gatebot.exam.split import load_split
from gatebot.git import Repository
from gatebot.judge.verdict import population_digest, snapshot_digest
from gatebot.model.base import digest_json
from gatebot.model.config import Config, Freshness
from gatebot.model.plan import Population
from gatebot.model.suite import Suite
from gatebot.model.values import Command
from gatebot.protect.exam import exam_digest
from gatebot.protect.policy import Policy, load_policy
from gatebot.snapshot.configured import snapshot_digests

P = ParamSpec("P")
T = TypeVar("T")


class Planned(NamedTuple):
    """Cases by suite, with the digests that a plan of them would have."""

    visible: dict[str, Population]
    holdouts: dict[str, Population]
    holdout_digests: dict[str, str]
    digest: str


def _once(load: Callable[Concatenate["Current", P], T]) -> Callable[Concatenate["Current", P], T]:
    """Remember the answer, and a failure too: a store that is down is not asked 200 times."""

    @functools.wraps(load)
    def remembered(self: "Current", /, *arguments: P.args, **named: P.kwargs) -> T:
        key = (load, *arguments, *named.items())
        if key not in self._answers:
            try:
                self._answers[key] = load(self, *arguments, **named)
            except GateError as error:
                self._answers[key] = error
        if isinstance(answer := self._answers[key], GateError):
            raise answer
        return cast(T, answer)

    return remembered


class Current:
    """Each part is loaded when it is first needed. Share one between checks against the same commit."""

    def __init__(self, repository: Repository, commit: str) -> None:
        self.repository = repository
        self.commit = commit
        self._answers: dict[object, Any] = {}
        self._others = {commit: self}

    def at(self, commit: str) -> "Current":
        """The same for another commit or tree. Many pull requests share a base."""
        return self._others.setdefault(commit, Current(self.repository, commit))

    @_once
    def policy(self) -> Policy | None:
        return load_policy(self.repository, self.commit)

    def config(self) -> Config | None:
        return policy.config if (policy := self.policy()) else None

    def settings(self) -> Freshness:
        return config.freshness if (config := self.config()) else Freshness()

    def suites(self) -> dict[str, Suite]:
        return config.suites if (config := self.config()) else {}

    @_once
    def exam(self) -> str | None:
        return exam_digest(self.repository, self.commit, policy) if (policy := self.policy()) else None

    @_once
    def snapshot(self) -> str | None:
        config = self.config()
        return snapshot_digest(snapshot_digests(self.repository, self.commit, config)) if config else None

    @_once
    def merged(self, head: str) -> str:
        return self.repository.merge(self.commit, head)

    def stores(self) -> list[str]:
        """The suites whose cases are exported."""
        return [name for name, suite in self.suites().items() if isinstance(suite.cases, Command)]

    @_once
    def committed(self) -> dict[str, Population]:
        """The cases of the suites that keep them in the commit, on both sides of any split."""
        return self._populations(
            [n for n, s in self.suites().items() if s.has_cases() and n not in self.stores()]
        )

    @_once
    def exported(self) -> dict[str, Population]:
        """Those whose cases are in a store. This runs the commit's commands."""
        return self._populations(self.stores())

    def _populations(self, names: list[str]) -> dict[str, Population]:
        suites = self.suites()
        return {
            name: population_of(suite_cases(self.repository, self.commit, suites[name])) for name in names
        }

    @_once
    def as_planned_at(self, then: "Current") -> Planned:
        """Today's stores and an earlier commit's files, under its splits. A case that they lack is left out."""
        visible = then.committed() | {name: self.exported().get(name, {}) for name in then.stores()}
        holdouts = {}
        for name, suite in then.suites().items():
            if suite.split:
                split = load_split(self.repository, then.commit, suite.split)
                visible[name], holdouts[name] = (
                    {case: digest for case, digest in visible[name].items() if split.get(case) == side}
                    for side in ("visible", "holdout")
                )
        digests = {name: digest_json(cases) for name, cases in holdouts.items()}
        return Planned(visible, holdouts, digests, population_digest(visible, digests))
