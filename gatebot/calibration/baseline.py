"""One suite of one commit, run alone on its visible cases."""

from pathlib import Path

import numpy as np

from gatebot.errors import GateError
from gatebot.git import Repository
from gatebot.judge.interval import Scores
from gatebot.judge.shards import joined
from gatebot.judge.suite import SuiteTrial
from gatebot.judge.terms import suite_terms
from gatebot.model.base import digest_bytes, digest_json
from gatebot.model.calibration import Binding, Noise
from gatebot.model.results import Pass, Round
from gatebot.plan.bands import binding_of
from gatebot.plan.solo import solo_materials
from gatebot.protect.policy import Policy
from gatebot.run.runner import Announce, Runner, open_runner


class Baseline:
    """Each suite has its own plan and workspace, so that what one lacks does not stop another."""

    def __init__(self, repository: Repository, commit: str, policy: Policy, name: str) -> None:
        self.name, self.suite = name, policy.config.suites[name]
        self.sandboxed: bool | None = None
        self._materials = solo_materials(repository, commit, policy, [name])
        plan, alone = self._materials.plan, policy.config.replace(suites={name: self.suite})
        population = plan.populations[name]
        self._binding = binding_of(repository, commit, alone, name, population, plan.snapshots)
        self._plan_digest = digest_bytes(plan.to_json().encode())
        # The judge admits and scores each pass, so that a sample is what the gate would call the base's mean.
        self.trial = SuiteTrial(
            suite_terms(name, self.suite, self.suite.metrics, list(population) or None), 1
        )

    def run(self, passes: int, folder: Path, announce: Announce) -> None:
        """Raises at the first pass that is of no use. Logs go into `folder`."""
        with open_runner(self._materials, folder / "logs", announce) as runner:
            for number in range(1, passes + 1):
                result = self._pass(runner, number)
                self.trial.add(result, result)
                if failure := self.trial.failure:
                    raise GateError(failure.code, failure.message, failure.advice)
            self.sandboxed = runner.sandboxed

    def _pass(self, runner: Runner, number: int) -> Pass:
        """Shard by shard, as in the gate: time limits and noise both depend on that."""
        shards = self._materials.plan.shards(self.name)
        parts = [
            Round(
                plan=self._plan_digest,
                suite=self.name,
                round=number,
                sandboxed=runner.sandboxed,
                base=runner.run_pass(self.name, "base", number, ids or None, shard if shards[1:] else None),
                candidate=Pass(),
            )
            for shard, ids in enumerate(shards, 1)
        ]
        return joined(parts, shards)[0]

    def binding(self) -> Binding:
        if self._binding.population or not self.trial.ids:
            return self._binding
        return self._binding.replace(population=digest_json(sorted(self.trial.ids)))

    def scores(self) -> dict[str, Scores]:
        """For each metric, indexed [pass, case]."""
        return {each.name: np.array([paired.base for paired in each.rounds]) for each in self.trial.metrics}

    def noise(self) -> dict[str, Noise]:
        return {name: Noise.of([float(row.mean()) for row in rows]) for name, rows in self.scores().items()}
