"""One night: a system, the ideas that are tried on it, and three sets of queries."""

from collections.abc import Callable
from typing import NamedTuple, Protocol

import numpy as np
from numpy.random import Generator

from gatebot.judge.interval import Scores

QUERIES = 1400
CASES = 200  # visible ones, and as many in the holdout


class Version(NamedTuple):
    """The system at one commit."""

    settings: tuple[int, ...]  # versions with the same settings are the same tree
    scores: Scores  # of every query, without run noise


Idea = Callable[[Version], Version]


class System(Protocol):
    start: Version

    def draw_idea(self, rng: Generator) -> Idea: ...


class SmallIdeas:
    """A simulated system. No idea comes twice, most do a little harm, and each suits some queries by luck."""

    MEAN_EFFECT = -0.005
    EFFECT_SD = 0.01
    LUCK_SD = 0.05

    start = Version((), np.full(QUERIES, 0.5))

    def draw_idea(self, rng: Generator) -> Idea:
        name = int(rng.integers(2**62))
        effects = rng.normal(rng.normal(self.MEAN_EFFECT, self.EFFECT_SD), self.LUCK_SD, QUERIES)
        return lambda version: Version((*version.settings, name), version.scores + effects)


class Night:
    """Runs versions on the visible queries or the holdout, and counts the passes. Nothing runs on the rest."""

    def __init__(self, system: System, noise: float, ideas: int, rng: Generator) -> None:
        self.start = system.start
        self.ideas = [system.draw_idea(rng) for _ in range(ideas)]
        self.passes = 0
        queries = rng.permutation(len(self.start.scores))
        self._visible, self._holdout, self._unseen = np.split(queries, [CASES, 2 * CASES])
        self._noise = noise
        self._rng = rng

    def run_visible(self, version: Version) -> Scores:
        return self._run(version.scores[self._visible])

    def run_holdout(self, version: Version) -> Scores:
        return self._run(version.scores[self._holdout])

    def compute_true_gain(self, base: Version, candidate: Version) -> float:
        return float((candidate.scores - base.scores)[self._unseen].mean())

    def _run(self, scores: Scores) -> Scores:
        self.passes += 1
        return scores + self._rng.normal(0, self._noise, CASES)
