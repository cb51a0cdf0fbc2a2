"""Format the simulation's results as tables."""

from benchmarks.page import format_markdown_table
from benchmarks.simulation.adaptive import AdaptiveSummary
from benchmarks.simulation.campaigns import CampaignSummary
from benchmarks.simulation.candidates import Rates


def format_rates_table(scenarios: dict[str, Rates]) -> str:
    """Return a row for each scenario, with "false accepts / power" for each rule."""
    rows = []
    for name, rates in scenarios.items():
        row = [name]
        for rule, false_accepts in rates.false_accepts.items():
            row.append(f"{false_accepts.value:.1f} / {rates.power[rule].value:.0f}")
        row.append(f"{rates.empty_rounds.value:.1f}")
        rows.append(row)
    rules = next(iter(scenarios.values())).power
    return format_markdown_table(["Scenario", *rules, "Rounds"], rows)


def format_campaigns_table(campaigns: dict[str, dict[str, CampaignSummary]]) -> str:
    """Return a row for each campaign and rule."""
    rows = []
    for name, summaries in campaigns.items():
        for rule, (merges, false_merges, any_false, power, rounds) in summaries.items():
            figures = [f"{merges.value:.1f}", f"{false_merges:.2f}", f"{any_false:.1f}", f"{power:.0f}"]
            rows.append([name, rule, *figures, f"{rounds.value:,.0f}"])
    header = ["Campaign", "Rule", "Merges", "False merges", "Any false merge, %", "Power, %", "Rounds"]
    return format_markdown_table(header, rows)


def format_adaptive_table(policies: dict[str, AdaptiveSummary]) -> str:
    """Return a row for each policy of the adaptive loop."""
    rows = []
    for name, (merges, any_false, power, spent, overfit, overstated) in policies.items():
        figures = [f"{merges.value:.1f}", f"{any_false:.1f}", f"{power:.0f}", f"{spent.value:.1f}"]
        rows.append(
            [name, *figures, f"{overfit.value:.2f}", "" if overstated is None else f"{overstated:+.3f}"]
        )
    header = [
        "Rule",
        "Merges",
        "Any false merge, %",
        "Power, %",
        "Attempts spent",
        "`overfit`",
        "Overstated by",
    ]
    return format_markdown_table(header, rows)
