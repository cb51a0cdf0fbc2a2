"""Put stored scores before gatebot's judge, on the terms that `try`, `gate` and a confirmation really get."""

from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

from benchmarks.nights.night import Night, Version
from gatebot.git import Repository
from gatebot.judge.confirmation import build_confirmation_terms
from gatebot.judge.holdout import decide_confirmation, estimate_gain
from gatebot.judge.interval import Scores
from gatebot.judge.summary import summarise_trial
from gatebot.judge.terms import Terms, build_plan_terms
from gatebot.judge.trial import Trial
from gatebot.model.confirmation import HoldoutGain
from gatebot.model.ledger import Screening
from gatebot.model.results import Pass
from gatebot.plan.freeze import PlanOptions, make_plan
from tests.support.project import commit_base
from tests.support.repository import Repo

SUITE = "main"
METRIC = "score"


class GateResult(NamedTuple):
    gain: HoldoutGain | None  # None if it was blocked
    has_spent_attempt: bool = False


class Judge:
    """The plans come from a real repository, whose suite has one metric and the default settings."""

    def __init__(self, folder: Path, cases: int, *, is_noisy: bool) -> None:
        repo = Repo(folder)
        metrics = {METRIC: {"goal": "improve", "margin": 0.01}}
        commit_base(repo, cases=cases, top="[confirm]", metrics=metrics, rounds=None if is_noisy else 1)
        repo.commit("night", {"idea": ""})
        repository = Repository.open(folder)
        self._plan = make_plan(repository, "main", "night", PlanOptions())
        self._gate_terms = build_plan_terms(self._plan)
        self._step_terms = build_plan_terms(make_plan(repository, "main", "night", PlanOptions(is_step=True)))
        self._ids = list(self._plan.populations[SUITE])

    def keeps(self, night: Night, parent: Version, step: Version) -> bool:
        """Return whether `try` keeps a step."""
        return not self._run_trial(self._step_terms, night.run_visible, parent, step).cannot_pass()

    def gate(self, night: Night, base: Version, candidate: Version) -> GateResult:
        """Screen a candidate and, if it passes, confirm it on the holdout."""
        screened = self._run_trial(self._gate_terms, night.run_visible, base, candidate)
        if screened.cannot_pass():
            return GateResult(None)
        # The terms depend on nothing else of a screening.
        screening = Screening.model_construct(metrics=summarise_trial(screened).metrics)
        terms = build_confirmation_terms(self._plan, screening, {SUITE: self._ids})
        confirmed = self._run_trial(terms, night.run_holdout, base, candidate)
        (target,) = screened.targets
        outcome, findings = decide_confirmation(confirmed, {target.label: estimate_gain(target)}, [SUITE])
        return GateResult(findings.gains.get(target.label), has_spent_attempt=outcome != "pass")

    def _run_trial(
        self, terms: list[Terms], run: Callable[[Version], Scores], base: Version, candidate: Version
    ) -> Trial:
        trial = Trial(terms)
        while suite := trial.next_suite():
            passes = {"base": self._make_pass(run(base)), "candidate": self._make_pass(run(candidate))}
            trial.add_round(suite, passes)
        return trial

    def _make_pass(self, scores: Scores) -> Pass:
        return Pass(ids=self._ids, scores={METRIC: scores.tolist()})
