"""Simulate a campaign: an agent tries 200 ideas, of which 10 are real."""

import math
from dataclasses import dataclass
from typing import NamedTuple, Self

from numpy.random import Generator

from benchmarks.simulation.estimate import Estimate
from benchmarks.simulation.rules import TWO_SD, calibrate_band, run_judge
from benchmarks.simulation.scenarios import DEFAULTS, Continuous, Draw, NextRound, Settings
from gatebot.model.confirmation import Confirm

IDEAS = 200
REAL = 10
CONFIRM = Confirm()
ALONE = "gatebot alone"
FRESH_ROUNDS = "Confirmed on fresh rounds"
RULE_1 = "Confirmed on fresh rounds, rule 1"


@dataclass
class Campaign:
    """What one rule has merged so far."""

    settings: Settings = DEFAULTS
    merges: int = 0
    false_merges: int = 0
    real_ideas: int = 0  # that were merged
    confirmations: int = 0  # that count against the budget
    rounds: int = 0

    def merge(self, real_ideas: int) -> None:
        self.merges += 1
        if not real_ideas:
            self.false_merges += 1
        self.real_ideas += real_ideas

    def screen(self, next_round: NextRound) -> bool:
        """Return whether a candidate passes on the visible cases."""
        decision = run_judge(next_round, self.settings)
        self.rounds += decision.rounds
        return decision.accepted

    def confirm(self, next_round: NextRound) -> bool:
        """Spend a confirmation, and return whether it passed. A spent budget blocks, and is not renewed."""
        if self.confirmations == CONFIRM.budget:
            return False
        decision = run_judge(next_round, self.settings, attempts=CONFIRM.budget)
        self.rounds += decision.rounds
        is_given_back = decision.accepted and self.settings.rule > 1
        if not is_given_back:
            self.confirmations += 1
        return decision.accepted


class CampaignSummary(NamedTuple):
    """How one rule did over many campaigns."""

    merges: Estimate
    false_merges: Estimate
    any_false: Estimate
    power: Estimate
    rounds: Estimate

    @classmethod
    def of(cls, campaigns: list[Campaign]) -> Self:
        return cls(
            Estimate.mean([each.merges for each in campaigns]),
            Estimate.mean([each.false_merges for each in campaigns]),
            Estimate.percent([each.false_merges > 0 for each in campaigns]),
            Estimate.mean([100 * each.real_ideas / REAL for each in campaigns]),
            Estimate.mean([each.rounds for each in campaigns]),
        )


def compute_round_sd(suite: Continuous) -> float:
    """Return the SD of a round's mean difference."""
    return math.sqrt(2 * (suite.case_sd**2 / suite.cases + suite.run_sd**2))


def simulate_independent(
    suite: Draw, gain: float, rng: Generator, replicates: int
) -> dict[str, CampaignSummary]:
    """Simulate each idea as a candidate of its own. A real one has this gain."""
    rules = {TWO_SD: DEFAULTS, ALONE: DEFAULTS, FRESH_ROUNDS: DEFAULTS, RULE_1: Settings(rule=1)}
    by_rule = {rule: [Campaign(settings) for _ in range(replicates)] for rule, settings in rules.items()}
    for banded, alone, confirmed, by_rule_1 in zip(*by_rule.values(), strict=True):
        band = calibrate_band(suite(rng, 0))
        for real in draw_ideas(rng):
            next_round = suite(rng, gain * real).round
            banded.rounds += 1
            if measure_gain(next_round) > band:
                banded.merge(real)
            if alone.screen(next_round):
                alone.merge(real)
                if confirmed.confirm(next_round):
                    confirmed.merge(real)
            if by_rule_1.screen(next_round) and by_rule_1.confirm(next_round):
                by_rule_1.merge(real)
        confirmed.rounds += alone.rounds  # they share their screenings
    return {rule: CampaignSummary.of(campaigns) for rule, campaigns in by_rule.items()}


def draw_ideas(rng: Generator) -> list[bool]:
    """Return whether each idea is real, in the order in which they are tried."""
    return (rng.permutation(IDEAS) < REAL).tolist()


def measure_gain(next_round: NextRound) -> float:
    base, candidate = next_round()
    return float((candidate - base).mean())
