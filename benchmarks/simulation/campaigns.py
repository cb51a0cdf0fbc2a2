"""Simulate a campaign: an agent tries 200 ideas, of which 10 are real."""

import math
from dataclasses import dataclass, replace
from typing import NamedTuple, Self

import numpy as np
from numpy.random import Generator

from benchmarks.simulation.estimate import Estimate
from benchmarks.simulation.rules import TWO_SD, calibrate_band, run_judge
from benchmarks.simulation.scenarios import STEADY, Continuous, NextRound
from gatebot.model.confirmation import Confirm

IDEAS = 200
REAL = 10
CONFIRM = Confirm()
ALONE = "gatebot alone"
FRESH_ROUNDS = "Confirmed on fresh rounds"
HOLDOUT = "Confirmed on a holdout"

# In the adaptive loop every idea suits some cases and harms others, for good.
LOOP_SUITE = replace(STEADY, cases=100)
LUCK_SD = 0.05
LOOP_GAIN = 0.03


@dataclass
class Campaign:
    """What one rule has merged so far."""

    merges: int = 0
    false_merges: int = 0
    real_ideas: int = 0  # that were merged
    confirmations: int = 0

    def merge(self, real_ideas: int) -> None:
        self.merges += 1
        if not real_ideas:
            self.false_merges += 1
        self.real_ideas += real_ideas

    def confirm(self, next_round: NextRound) -> bool:
        """Spend a confirmation, and return whether it passed. A spent budget blocks, and is not renewed."""
        if self.confirmations == CONFIRM.budget:
            return False
        self.confirmations += 1
        return run_judge(next_round, CONFIRM.rounds, attempts=CONFIRM.budget).accepted


class CampaignSummary(NamedTuple):
    """How one rule did over many campaigns."""

    merges: Estimate
    false_merges: Estimate
    any_false: Estimate
    power: Estimate

    @classmethod
    def of(cls, campaigns: list[Campaign]) -> Self:
        return cls(
            Estimate.mean([each.merges for each in campaigns]),
            Estimate.mean([each.false_merges for each in campaigns]),
            Estimate.percent([each.false_merges > 0 for each in campaigns]),
            Estimate.mean([100 * each.real_ideas / REAL for each in campaigns]),
        )


def simulate_independent(suite: Continuous, rng: Generator, replicates: int) -> dict[str, CampaignSummary]:
    """Simulate each idea as a candidate of its own. A real one gains one SD of a round's mean difference."""
    gain = math.sqrt(2 * (suite.case_sd**2 / suite.cases + suite.run_sd**2))
    by_rule = {rule: [Campaign() for _ in range(replicates)] for rule in (TWO_SD, ALONE, FRESH_ROUNDS)}
    for banded, alone, confirmed in zip(*by_rule.values(), strict=True):
        band = calibrate_band(suite(rng, 0))
        for real in _draw_ideas(rng):
            next_round = suite(rng, gain * real).round
            if _measure_gain(next_round) > band:
                banded.merge(real)
            if run_judge(next_round).accepted:
                alone.merge(real)
                if confirmed.confirm(next_round):
                    confirmed.merge(real)
    return {rule: CampaignSummary.of(campaigns) for rule, campaigns in by_rule.items()}


def simulate_adaptive(rng: Generator, replicates: int) -> dict[str, CampaignSummary]:
    """Simulate a branch that keeps each idea that raises the visible score, and is submitted whenever it grows."""
    rules = (ALONE, FRESH_ROUNDS, HOLDOUT)
    return {
        rule: CampaignSummary.of([_simulate_loop(rule, rng) for _ in range(replicates)]) for rule in rules
    }


def _simulate_loop(rule: str, rng: Generator) -> Campaign:
    campaign = Campaign()
    shape = (2, LOOP_SUITE.cases)  # the visible cases, then the holdout's
    branch = np.zeros(shape)  # its gain on each case
    real_ideas = 0
    for real in _draw_ideas(rng):
        idea = rng.normal(LOOP_GAIN * real, LUCK_SD, shape)
        if _measure_gain(LOOP_SUITE(rng, idea[0]).round) <= 0:
            continue
        branch = branch + idea
        real_ideas += real
        visible, holdout = (LOOP_SUITE(rng, gains).round for gains in branch)
        if run_judge(visible).accepted:
            if rule == ALONE or campaign.confirm(holdout if rule == HOLDOUT else visible):
                campaign.merge(real_ideas)
            # Merged or refused, it starts again from the base.
            branch = np.zeros(shape)
            real_ideas = 0
    return campaign


def _draw_ideas(rng: Generator) -> list[bool]:
    """Return whether each idea is real, in the order in which they are tried."""
    return (rng.permutation(IDEAS) < REAL).tolist()


def _measure_gain(next_round: NextRound) -> float:
    base, candidate = next_round()
    return float((candidate - base).mean())
