"""Running one suite of one commit alone, on its visible cases."""

from contextlib import AbstractContextManager
from dataclasses import replace
from pathlib import Path

import numpy as np

from gatebot.arm.trees import ArmSpec
from gatebot.errors import GateError
from gatebot.exam.cases import compute_population
from gatebot.exam.loader import load_exam
from gatebot.gateway.budget import Budget
from gatebot.git import Repository
from gatebot.judge.interval import Scores
from gatebot.judge.metric_trial import MetricTrial
from gatebot.judge.replay import Replay
from gatebot.judge.suite_trial import SuiteTrial
from gatebot.judge.terms import build_suite_terms
from gatebot.model.base import digest_json
from gatebot.model.calibration import Binding, Noise
from gatebot.model.gateway import Spend
from gatebot.model.plan import new_seed
from gatebot.plan.bands import compute_binding
from gatebot.protect.policy import Policy
from gatebot.run.experiment import Experiment
from gatebot.run.one_commit import make_conditions
from gatebot.run.round_loop import RoundLoop, open_round_loop
from gatebot.text import Announce


class Baseline:
    """One suite's passes with no change. Each suite has its own, so that what one lacks does not stop another."""

    def __init__(self, repository: Repository, commit: str, policy: Policy, name: str, folder: Path) -> None:
        """Load the suite's cases. Its logs will go into `folder`."""
        self.name = name
        self.suite = policy.config.suites[name]
        self.sides = load_exam(repository, commit, {name: self.suite})[name]
        self.sandboxed: bool | None = None
        self.spend_per_pass: dict[str, Spend] = {}  # by gateway, the grader's calls included
        self._budget = Budget()
        self._seed = new_seed()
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
        with self.open_loop() as loop:
            self.run_in(loop, passes, announce)

    def open_loop(self) -> AbstractContextManager[RoundLoop]:
        """Return a loop in which the commit is set up once, for its own passes and those of variants."""
        return open_round_loop(self._conditions)

    def run_in(self, loop: RoundLoop, passes: int, announce: Announce) -> None:
        """Do as `run` does, in a loop that is open."""
        replay = self._run_arm(loop, self._conditions.base, passes, announce, log_prefix="")
        (self.trial,) = replay.trial.suites
        _require_success(self.trial)
        self.sandboxed = replay.sandboxed
        for name, spend in self._budget.list_spent().items():
            self.spend_per_pass[name] = Spend(
                calls=round(spend.calls / passes), tokens=round(spend.tokens / passes)
            )

    def run_variant(
        self, loop: RoundLoop, arm: ArmSpec, passes: int, announce: Announce, name: str
    ) -> SuiteTrial:
        """Run another tree or environment on the same cases and seeds. Raise at the first pass that is of no use."""
        replay = self._run_arm(loop, arm, passes, announce, log_prefix=f"{name}/")
        (trial,) = replay.trial.suites
        _require_success(trial)
        return trial

    def _run_arm(
        self, loop: RoundLoop, arm: ArmSpec, passes: int, announce: Announce, log_prefix: str
    ) -> Replay:
        cases = {self.name: self.sides.visible}
        experiment = Experiment(
            [arm],
            cases,
            self._seed,
            self._conditions.folder / "logs",
            announce,
            log_prefix,
            budget=self._budget,
        )
        terms = replace(self.trial.terms, looks={passes: 1.0}, whole=True, judged_arm="base")
        return loop.run_in_memory(experiment, [terms])

    def binding(self) -> Binding:
        """Return what the passes are valid for. A suite without `cases` has a population only once it has run."""
        if self._binding.population or not self.trial.ids:
            return self._binding
        return self._binding.replace(population=digest_json(sorted(self.trial.ids)))

    def scores(self) -> dict[str, Scores]:
        """Return each metric's scores, indexed [pass, case]."""
        return {metric.name: stack_scores(metric) for metric in self.trial.metrics}

    def noise(self) -> dict[str, Noise]:
        """Return how each metric's mean varied from pass to pass."""
        return {name: Noise.of([float(row.mean()) for row in rows]) for name, rows in self.scores().items()}


def stack_scores(metric: MetricTrial) -> Scores:
    """Return the scores of an arm that ran alone, indexed [pass, case]."""
    return np.array([paired.base for paired in metric.rounds])


def _require_success(trial: SuiteTrial) -> None:
    failure = trial.failure
    if failure:
        raise GateError(failure.code, failure.message, failure.advice)
