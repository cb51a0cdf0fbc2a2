"""Simulate one candidate at a time: how often each rule accepts an empty one, and a real one."""

from typing import NamedTuple

from numpy.random import Generator

from benchmarks.simulation.estimate import Estimate
from benchmarks.simulation.rules import GATEBOT, apply_rival_rules, run_judge
from benchmarks.simulation.scenarios import Scenario


class Rates(NamedTuple):
    """How the rules did in one scenario."""

    false_accepts: dict[str, Estimate]  # by rule
    power: dict[str, Estimate]
    empty_rounds: Estimate  # how many gatebot spends on an empty candidate


def simulate_rates(scenario: Scenario, rng: Generator, replicates: int) -> Rates:
    """Try every rule on `replicates` empty candidates, and on as many with the scenario's gain."""
    false_accepts, empty_rounds = _simulate_candidates(scenario, rng, replicates, gain=0)
    power, _ = _simulate_candidates(scenario, rng, replicates, gain=scenario.gain)
    return Rates(false_accepts, power, empty_rounds)


def _simulate_candidates(
    scenario: Scenario, rng: Generator, replicates: int, gain: float
) -> tuple[dict[str, Estimate], Estimate]:
    """Return the percentage that each rule accepts, and the rounds that gatebot takes."""
    answers = []
    rounds = []
    for _ in range(replicates):
        experiment = scenario.draw(rng, gain)
        decision = run_judge(experiment.round, scenario.settings)
        answers.append({GATEBOT: decision.accepted} | apply_rival_rules(experiment))
        rounds.append(decision.rounds)
    accepted = {rule: Estimate.percent([answer[rule] for answer in answers]) for rule in answers[0]}
    return accepted, Estimate.mean(rounds)
