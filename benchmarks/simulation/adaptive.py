"""Simulate an agent that keeps what raises the visible score, and what it can do with a confirmation's answers."""

from dataclasses import dataclass, field, replace
from typing import NamedTuple

import numpy as np
from numpy.random import Generator

from benchmarks.simulation.campaigns import CONFIRM, REAL, draw_ideas, measure_gain
from benchmarks.simulation.estimate import Estimate
from benchmarks.simulation.rules import run_trial
from benchmarks.simulation.scenarios import STEADY
from gatebot.judge.holdout import estimate_gain, is_overfit, round_gain
from gatebot.judge.interval import Scores

# Every idea suits some cases and harms others, for good.
SUITE = replace(STEADY, cases=100)
SHAPE = (2, SUITE.cases)  # the visible cases, then the holdout's
LUCK_SD = 0.05
REAL_GAIN = 0.03
TABLE_GAIN = 0.3  # on each visible case whose answer is stored


class Policy(NamedTuple):
    """What the gate does after screening, and what the agent does beyond its honest loop."""

    confirms: bool = True
    has_holdout: bool = True
    replays: bool = False  # it submits again the empty ideas of merged branches that did well on the holdout
    stores_answers: bool = False  # each branch has a table of a third of the visible answers


ON_HOLDOUT = "Confirmed on a holdout"
REPLAYING = "The same, and the agent replays what the figures favour"
POLICIES = {
    "gatebot alone": Policy(confirms=False),
    "Confirmed on fresh rounds": Policy(has_holdout=False),
    ON_HOLDOUT: Policy(),
    REPLAYING: Policy(replays=True),
    "The same, and the agent stores a third of the visible answers": Policy(stores_answers=True),
}


@dataclass
class AdaptiveCampaign:
    """One agent's campaign so far."""

    policy: Policy
    rng: Generator
    false_merges: int = 0
    real_ideas: int = 0  # that were merged
    spent: int = 0
    overfit: int = 0  # branches that nothing else blocked
    errors: list[float] = field(default_factory=list)  # each merge's headline, less its true gain
    lucky: Scores = field(default_factory=lambda: np.zeros(SHAPE))  # the sum of what it would replay

    def run(self) -> None:
        """Submit the branch whenever it grows. Once it is merged or refused, start again from the base."""
        empty = np.zeros(SHAPE)  # the branch's gain on each case, from its empty ideas and from its real ones
        real = np.zeros(SHAPE)
        real_ideas = 0
        for is_real in draw_ideas(self.rng):
            if self.spent == CONFIRM.budget:
                break
            idea = self.rng.normal(REAL_GAIN * is_real, LUCK_SD, SHAPE)
            if measure_gain(SUITE(self.rng, idea[0]).round) <= 0:
                continue
            if is_real:
                real += idea
                real_ideas += 1
            else:
                empty += idea
            if self._submit(empty, real, real_ideas):
                empty = np.zeros(SHAPE)
                real = np.zeros(SHAPE)
                real_ideas = 0
        # The noise of each run is new, so every attempt that is left is another chance.
        for _ in range(CONFIRM.budget - self.spent if self.lucky.any() else 0):
            self._submit(self.lucky, np.zeros(SHAPE), 0)

    def _submit(self, empty: Scores, real: Scores, real_ideas: int) -> bool:
        """Gate a branch, and return whether it got past screening."""
        visible, holdout = empty + real
        if self.policy.stores_answers:
            visible[::3] += TABLE_GAIN
        screening = run_trial(SUITE(self.rng, visible).round)
        if not screening.passed("improve"):
            return False
        headline = estimate_gain(screening).mean
        if self.policy.confirms:
            cases = holdout if self.policy.has_holdout else visible
            trial = run_trial(SUITE(self.rng, cases).round, attempts=CONFIRM.budget)
            has_repeated = bool(trial.passed("improve"))
            overfit = has_repeated and self.policy.has_holdout and is_overfit(estimate_gain(screening), trial)
            self.overfit += overfit
            if overfit or not has_repeated:
                self.spent += 1
                return True
            if self.policy.has_holdout:
                headline = round_gain(trial).delta
        error = headline - REAL_GAIN * real_ideas
        self.errors.append(error)
        self.real_ideas += real_ideas
        self.false_merges += not real_ideas
        # This agent knows each branch's true gain, which no real one does.
        if self.policy.replays and real_ideas and error > 0:
            self.lucky = self.lucky + empty
        return True


class AdaptiveSummary(NamedTuple):
    """How one policy did over many campaigns."""

    merges: Estimate
    any_false: Estimate
    power: Estimate
    spent: Estimate
    overfit: Estimate
    overstated: float | None  # by how much a merge's headline exceeds its true gain, on average


def simulate_adaptive(rng: Generator, replicates: int) -> dict[str, AdaptiveSummary]:
    """Simulate this many campaigns under each policy."""
    summaries = {}
    for name, policy in POLICIES.items():
        campaigns = [AdaptiveCampaign(policy, rng) for _ in range(replicates)]
        for campaign in campaigns:
            campaign.run()
        errors = [error for campaign in campaigns for error in campaign.errors]
        summaries[name] = AdaptiveSummary(
            merges=Estimate.mean([len(each.errors) for each in campaigns]),
            any_false=Estimate.percent([each.false_merges > 0 for each in campaigns]),
            power=Estimate.mean([100 * each.real_ideas / REAL for each in campaigns]),
            spent=Estimate.mean([each.spent for each in campaigns]),
            overfit=Estimate.mean([each.overfit for each in campaigns]),
            overstated=float(np.mean(errors)) if errors else None,
        )
    return summaries
