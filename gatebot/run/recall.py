"""Deciding when a remembered pass may stand in for running one."""

import os
from collections.abc import Sequence
from datetime import timedelta
from functools import cache, cached_property

from gatebot.arm.trees import ArmSpec
from gatebot.cache import locate_cache_folder
from gatebot.graders.table import find_grader
from gatebot.judge.replay import Slot
from gatebot.model.base import digest_json, parse_duration
from gatebot.model.case import Case
from gatebot.model.results import Pass
from gatebot.protect.exam_digest import compute_exam_digest
from gatebot.run.experiment import Conditions, Experiment, draw_round
from gatebot.run.pass_cache import REPEATS, PassCache
from gatebot.text import storable


class PassMemory:
    """The pass cache as one runner sees it: by arm, suite and cases."""

    def __init__(self, conditions: Conditions, machine: str) -> None:
        self._conditions = conditions
        self._config = conditions.policy.config
        self._machine = machine
        max_age = timedelta(seconds=parse_duration(self._config.freshness.max_age))
        self._cache = PassCache(locate_cache_folder() / "passes", max_age)
        self._find_tree = cache(conditions.repository.resolve_as_tree)
        # By key and seed. These ran in this process, for this very round, so using one again remembers nothing.
        self._just_run: dict[tuple[str, str, int], Pass] = {}

    def recall(self, experiment: Experiment, arm: ArmSpec, slot: Slot, cases: Sequence[Case]) -> Pass | None:
        """Return the pass that the arm would give in this round, if that is known."""
        if not self._may_remember(experiment, slot.suite):
            return None
        key = self._compute_key(arm, slot.suite, cases)
        seed = draw_round(experiment.seed, slot.suite, slot.round).seed
        if (key, arm.name, seed) in self._just_run:
            return self._just_run[key, arm.name, seed]
        entry = None if experiment.recall == "none" else self._cache.read(key)
        if not (entry and entry.result):
            return None
        remembered = entry.result.replace(remembered=True)
        if self.find_repeated(arm, slot.suite, cases):
            return remembered
        for other in (experiment.arms[0], self._conditions.base):
            repeated = self.find_repeated(other, slot.suite, cases)
            # Matching a tree that has no noise, score for score, is as good as a repeat.
            if repeated and (experiment.recall == "any" or repeated.has_same_scores(remembered)):
                return remembered
        return None

    def remember(
        self, experiment: Experiment, arm: ArmSpec, slot: Slot, cases: Sequence[Case], result: Pass
    ) -> None:
        """Take note of a pass that has just run."""
        if not self._may_remember(experiment, slot.suite):
            return
        key = self._compute_key(arm, slot.suite, cases)
        seed = draw_round(experiment.seed, slot.suite, slot.round).seed
        if slot.round <= REPEATS:  # only these are ever asked for twice
            self._just_run[key, arm.name, seed] = result
        if not result.failure:  # which may not happen again
            self._cache.add(key, seed, result)

    def find_repeated(self, arm: ArmSpec, suite: str, cases: Sequence[Case]) -> Pass | None:
        """Return the arm's remembered pass if it has been the same twice, or the suite is declared deterministic."""
        if not (self._conditions.use_cache and self._config.suites[suite].may_be_remembered()):
            return None
        entry = self._cache.read(self._compute_key(arm, suite, cases))
        if entry and (len(entry.seeds) >= REPEATS or self._config.suites[suite].is_deterministic()):
            return entry.result
        return None

    def _may_remember(self, experiment: Experiment, suite: str) -> bool:
        is_wanted = self._conditions.use_cache and experiment.recall is not None
        return is_wanted and self._config.suites[suite].may_be_remembered()

    def _compute_key(self, arm: ArmSpec, name: str, cases: Sequence[Case]) -> str:
        """Return a digest of everything that can change the pass."""
        suite = self._config.suites[name]
        variables = {name: os.environ.get(name, "") for name in (*suite.env, *self._config.sandbox.setup_env)}
        return digest_json(
            {
                "tree": self._find_tree(arm.tree),
                "own_tests": sorted(arm.own_tests),
                "exam": self._exam_digest,  # it covers gatebot.toml
                "suite": name,
                "cases": [case.digest for case in cases],
                "snapshot": self._conditions.snapshots.get(suite.replica or ""),
                "grader": self._find_tree(self._conditions.base.tree)
                if find_grader(suite).needs_base
                else None,
                "variables": {name: storable(value) for name, value in (variables | dict(arm.env)).items()},
                "machine": self._machine,
            }
        )

    @cached_property
    def _exam_digest(self) -> str:
        conditions = self._conditions
        return compute_exam_digest(conditions.repository, conditions.exam_commit, conditions.policy)
