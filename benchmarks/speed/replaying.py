"""Putting recorded rounds before the judge, as many gates."""

import math
import random
import statistics
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from benchmarks.speed.library import BENCHMARKS, FASTER_BENCHMARK
from benchmarks.speed.recording import FASTER, NO_OP, Passes
from gatebot.judge.summary import summarise_trial
from gatebot.judge.terms import build_suite_terms
from gatebot.judge.trial import Trial
from gatebot.model.metrics import INSTRUCTIONS, Goal
from gatebot.model.results import Pass
from gatebot.model.suite import Suite

GATES = 400
Gate = Sequence[tuple[Pass, Pass]]  # the base's and the candidate's pass in each round that it may use


class Rates(NamedTuple):
    """How one clock did. The first four are percentages."""

    no_ops_passed: float
    no_ops_blocked: float  # under --hold
    gains_passed: float
    gain: float  # in the faster benchmark, as this clock saw it
    rounds: int  # that were recorded


def replay_gates(suite: Suite, clock: str, rounds: Sequence[Passes]) -> Rates:
    """Return how often gates that are made of these rounds go wrong."""
    chance = random.Random(clock)
    if clock == INSTRUCTIONS:
        suite = suite.replace(rounds=1)
    drawn = [chance.sample(rounds, min(suite.rounds, len(rounds))) for _ in range(GATES)]
    suite = suite.replace(rounds=len(drawn[0]))
    gains = [[(each["base"], each[FASTER]) for each in gate] for gate in drawn]
    # Either of two equally fast arms could be the base. Otherwise the luck of one recording would be in every gate.
    no_ops = [[_shuffle(each["base"], each[NO_OP], chance) for each in gate] for gate in drawn]
    return Rates(
        no_ops_passed=_find_pass_rate(suite, clock, "improve", no_ops),
        no_ops_blocked=100 - _find_pass_rate(suite, clock, "hold", no_ops),
        gains_passed=_find_pass_rate(suite, clock, "improve", gains),
        gain=_measure_gain(clock, rounds),
        rounds=len(rounds),
    )


def _shuffle(first: Pass, second: Pass, chance: random.Random) -> tuple[Pass, Pass]:
    return (first, second) if chance.random() < 0.5 else (second, first)


def _find_pass_rate(suite: Suite, clock: str, goal: Goal, gates: Iterable[Gate]) -> float:
    metrics = {clock: suite.metrics[clock].replace(goal=goal), "same": suite.metrics["same"]}
    terms = build_suite_terms("speed", suite, metrics, BENCHMARKS)
    passed = []
    for gate in gates:
        trial = Trial([terms])
        while running := trial.next_suite():
            running.add(*gate[running.rounds])
        passed.append(not summarise_trial(trial).reasons)
    return 100 * statistics.fmean(passed)


def _measure_gain(clock: str, rounds: Sequence[Passes]) -> float:
    def read(result: Pass) -> float:
        return result.scores[clock][result.ids.index(FASTER_BENCHMARK)] or math.nan

    return 100 * (1 - statistics.median(read(each[FASTER]) / read(each["base"]) for each in rounds))
