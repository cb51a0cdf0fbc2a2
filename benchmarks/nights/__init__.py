"""Replay nights of 100 ideas under each policy, and rewrite their table in the docs. Seeded."""

import zlib
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

import numpy as np

from benchmarks.harness import Figure
from benchmarks.nights.code_search import CodeSearch
from benchmarks.nights.judging import Judge
from benchmarks.nights.night import CASES, Night, SmallIdeas, System
from benchmarks.nights.policies import POLICIES, TRY_THEN_GATE, UNGATED, Morning
from benchmarks.page import PAGE, format_markdown_table, write_tables
from benchmarks.simulation.estimate import Estimate

NIGHTS = 100
NOISY_NIGHTS = 40  # each takes many more rounds
IDEAS = 100
SEARCH = "Code search"
TUNED = "Code search, tuned"
HEADS = [
    "System",
    "Policy",
    "True gain",
    "Kept, %",
    "Claimed gain",
    "Merges, %",
    "Truth in interval",
    "Passes",
]

Mornings = dict[str, list[Morning]]  # by policy


class Scenario(NamedTuple):
    name: str
    system: System
    noise: float = 0.0  # the SD of one case's score from pass to pass

    @property
    def nights(self) -> int:
        return NOISY_NIGHTS if self.noise else NIGHTS

    def draw_night(self, number: int) -> Night:
        rng = np.random.default_rng([zlib.crc32(self.name.encode()), number])
        return Night(self.system, self.noise, IDEAS, rng)


def measure(scratch: Path) -> Iterator[Figure]:
    results = {each.name: replay(each, scratch / each.name, each.nights) for each in list_scenarios()}
    write_tables(PAGE, nights=format_table(results))
    return list_figures(results)


def list_scenarios() -> list[Scenario]:
    search = CodeSearch()
    tuned = search.tune()
    return [
        Scenario(SEARCH, search),
        Scenario(TUNED, tuned),
        Scenario("Code search, noisy", search, noise=0.1),
        Scenario("Code search, tuned, noisy", tuned, noise=0.1),
        Scenario("Small ideas, noisy", SmallIdeas(), noise=0.1),
        Scenario("Small ideas, very noisy", SmallIdeas(), noise=0.3),
    ]


def replay(scenario: Scenario, folder: Path, nights: int) -> Mornings:
    """Return how each night ended. In one night, all the policies get the same queries and the same ideas."""
    judge = Judge(folder, CASES, is_noisy=scenario.noise > 0)
    return {
        name: [policy(scenario.draw_night(number), judge) for number in range(nights)]
        for name, policy in POLICIES.items()
    }


def format_table(results: dict[str, Mornings]) -> str:
    """Return a row for each system and policy."""
    rows = []
    for name, by_policy in results.items():
        ungated = _estimate_gain(by_policy[UNGATED])
        has_gain = ungated.value > ungated.error
        for policy, mornings in by_policy.items():
            covered = _list_coverage(mornings)
            rows.append(
                [
                    name,
                    policy,
                    f"{_estimate_gain(mornings):.3f}",
                    f"{_compute_kept(by_policy, policy):.0f}" if has_gain else "",
                    f"{np.mean([each.claimed_gain for each in mornings]):.3f}",
                    f"{_compute_merges(mornings):.0f}",
                    f"{sum(covered)} of {len(covered)}" if covered else "",
                    f"{np.mean([each.passes for each in mornings]):.0f}",
                ]
            )
    return format_markdown_table(HEADS, rows)


def list_figures(results: dict[str, Mornings]) -> Iterator[Figure]:
    """Yield the targets, which are set for the real scores."""
    kept = _compute_kept(results[SEARCH], TRY_THEN_GATE)
    yield Figure("share of the ungated loop's true gain, in %", kept, "at least", 90)
    covered = _list_coverage(results[SEARCH][TRY_THEN_GATE])
    yield Figure("claims whose interval holds the truth, in %", 100 * float(np.mean(covered)), "at least", 95)
    merges = _compute_merges(results[TUNED][TRY_THEN_GATE])
    yield Figure("nights that merge on a tuned system, in %", merges, "at most", 5)


def _estimate_gain(mornings: list[Morning]) -> Estimate:
    return Estimate.mean([each.true_gain for each in mornings])


def _compute_kept(by_policy: Mornings, policy: str) -> float:
    return 100 * _estimate_gain(by_policy[policy]).value / _estimate_gain(by_policy[UNGATED]).value


def _compute_merges(mornings: list[Morning]) -> float:
    return 100 * float(np.mean([each.has_merged for each in mornings]))


def _list_coverage(mornings: list[Morning]) -> list[bool]:
    return [is_covered for each in mornings for is_covered in each.covered]
