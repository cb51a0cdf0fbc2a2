"""Running one suite of one commit alone, on its visible cases."""

from dataclasses import replace
from pathlib import Path

import numpy as np

from gatebot.errors import GateError
from gatebot.exam.cases import compute_population
from gatebot.exam.loader import load_exam
from gatebot.git import Repository
from gatebot.judge.interval import Scores
from gatebot.judge.suite_trial import SuiteTrial
from gatebot.judge.terms import build_suite_terms
from gatebot.model.base import digest_json
from gatebot.model.calibration import Binding, Noise
from gatebot.model.plan import new_seed
from gatebot.plan.bands import compute_binding
from gatebot.protect.policy import Policy
from gatebot.run.experiment import Experiment
from gatebot.run.one_commit import make_conditions
from gatebot.run.round_loop import open_round_loop
from gatebot.text import Announce


class Baseline:
    """One suite's passes with no change. Each suite has its own, so that what one lacks does not stop another."""

    def __init__(self, repository: Repository, commit: str, policy: Policy, name: str, folder: Path) -> None:
        """Load the suite's cases. Its logs will go into `folder`."""
        self.name = name
        self.suite = policy.config.suites[name]
        self.sides = load_exam(repository, commit, {name: self.suite})[name]
        self.sandboxed: bool | None = None
        self._conditions = make_conditions(repository, commit, policy, [name], folder)
        population = compute_population(self.sides.visible)
        self._binding = compute_binding(
            repository, commit, policy.config, name, population, self._conditions.snapshots
        )
        # The judge admits and scores each pass, so that a sample is what the gate would call the base's mean.
        self.trial = SuiteTrial(
            build_suite_terms(name, self.suite, self.suite.metrics, list(population) or None), 1
        )

    def run(self, passes: int, announce: Announce) -> None:
        """Run that many passes. Raise at the first that is of no use."""
        conditions = self._conditions
        cases = {self.name: self.sides.visible}
        experiment = Experiment([conditions.base], cases, new_seed(), conditions.folder / "logs", announce)
        terms = replace(self.trial.terms, looks={passes: 1.0}, whole=True, judged_arm="base")
        with open_round_loop(conditions) as loop:
            replay = loop.run_in_memory(experiment, [terms])
        (self.trial,) = replay.trial.suites
        failure = self.trial.failure
        if failure:
            raise GateError(failure.code, failure.message, failure.advice)
        self.sandboxed = replay.sandboxed

    def binding(self) -> Binding:
        """Return what the passes are valid for. A suite without `cases` has a population only once it has run."""
        if self._binding.population or not self.trial.ids:
            return self._binding
        return self._binding.replace(population=digest_json(sorted(self.trial.ids)))

    def scores(self) -> dict[str, Scores]:
        """Return each metric's scores, indexed [pass, case]."""
        return {each.name: np.array([paired.base for paired in each.rounds]) for each in self.trial.metrics}

    def noise(self) -> dict[str, Noise]:
        """Return how each metric's mean varied from pass to pass."""
        return {name: Noise.of([float(row.mean()) for row in rows]) for name, rows in self.scores().items()}
