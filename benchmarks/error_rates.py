"""Measure how often the judge and other rules are wrong, and rewrite their tables in the docs. Seeded."""

import zlib
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

import numpy as np

from benchmarks.harness import Figure
from benchmarks.page import PAGE, write_tables
from benchmarks.simulation.adaptive import ON_HOLDOUT, REPLAYING, AdaptiveSummary, simulate_adaptive
from benchmarks.simulation.campaigns import (
    FRESH_ROUNDS,
    RULE_1,
    CampaignSummary,
    compute_round_sd,
    simulate_independent,
)
from benchmarks.simulation.candidates import Rates, simulate_rates
from benchmarks.simulation.estimate import Estimate
from benchmarks.simulation.plot import draw_plot
from benchmarks.simulation.rules import GATEBOT
from benchmarks.simulation.scenarios import NOISY, SCENARIOS, STEADY, build_binary_suite
from benchmarks.simulation.tables import (
    format_adaptive_table,
    format_campaigns_table,
    format_rates_table,
)

PLOT = "error-rates.svg"
CANDIDATES = 2_000
CAMPAIGNS = 100
LOOPS = 40
CAMPAIGN_POWER = 85  # the target, in percent
# Each campaign's suite, and the gain of a real idea.
SUITES = {
    "Steady runs": (STEADY, compute_round_sd(STEADY)),
    "Noisy runs": (NOISY, compute_round_sd(NOISY)),
    "50 binary cases": (build_binary_suite(50), 0.06),
}
LOOP = "Adaptive loop"


class SimulationResults(NamedTuple):
    rates: dict[str, Rates]  # by scenario
    campaigns: dict[str, dict[str, CampaignSummary]]  # by campaign, then by rule
    adaptive: dict[str, AdaptiveSummary]  # by policy


def measure(_: Path) -> Iterator[Figure]:
    results = simulate(CANDIDATES, CAMPAIGNS, LOOPS)
    publish(results, PAGE)
    return list_figures(results)


def simulate(candidates: int, campaigns: int, loops: int) -> SimulationResults:
    """Simulate every scenario and campaign, each this many times."""
    rates = {each.name: simulate_rates(each, _create_rng(each.name), candidates) for each in SCENARIOS}
    summaries = {}
    for name, (suite, gain) in SUITES.items():
        summaries[name] = simulate_independent(suite, gain, _create_rng(f"{name} campaign"), campaigns)
    return SimulationResults(rates, summaries, simulate_adaptive(_create_rng(LOOP), loops))


def _create_rng(name: str) -> np.random.Generator:
    """Return a random stream seeded by the name, so that adding a scenario changes no other's figures."""
    return np.random.default_rng(zlib.crc32(name.encode()))


def publish(results: SimulationResults, page: Path) -> None:
    """Rewrite the page's tables, and the plot beside it."""
    write_tables(
        page,
        candidates=format_rates_table(results.rates),
        campaigns=format_campaigns_table(results.campaigns),
        adaptive=format_adaptive_table(results.adaptive),
    )
    page.with_name(PLOT).write_text(draw_plot(results.rates), "utf-8")


def list_figures(results: SimulationResults) -> Iterator[Figure]:
    """Yield each of gatebot's results that has a target."""
    for scenario in SCENARIOS:
        name = scenario.name
        rates = results.rates[name]
        yield _expect_at_most(f"false accepts in %, {name}", rates.false_accepts[GATEBOT], 5)
        if scenario.power:
            yield _expect_at_least(f"power in %, {name}", rates.power[GATEBOT], scenario.power - 3)
            yield _expect_at_most(f"rounds for an empty candidate, {name}", rates.empty_rounds, 5)
    for name in SUITES:
        confirmed = results.campaigns[name][FRESH_ROUNDS]
        most_rounds = round(1.1 * results.campaigns[name][RULE_1].rounds.value)
        yield _expect_at_most(f"campaigns with a false merge in %, {name}", confirmed.any_false, 5)
        yield _expect_at_least(f"power in a campaign in %, {name}", confirmed.power, CAMPAIGN_POWER)
        yield _expect_at_most(f"rounds in a campaign, {name}", confirmed.rounds, most_rounds)
    for policy in (ON_HOLDOUT, REPLAYING):
        any_false = results.adaptive[policy].any_false
        yield _expect_at_most(f"campaigns with a false merge in %, {LOOP}: {policy}", any_false, 5)


def _expect_at_most(name: str, estimate: Estimate, target: float) -> Figure:
    """Return a figure that fails only if it is above the target by more than the simulation error."""
    allowed = round(target + estimate.error, 2)
    return Figure(name, estimate.value, "at most", allowed, _describe_target(target, estimate))


def _expect_at_least(name: str, estimate: Estimate, target: float) -> Figure:
    """Return a figure that fails only if it is below the target by more than the simulation error."""
    allowed = round(target - estimate.error, 2)
    return Figure(name, estimate.value, "at least", allowed, _describe_target(target, estimate))


def _describe_target(target: float, estimate: Estimate) -> str:
    return f"{target}, within a simulation error of {estimate.error:.2f}"
