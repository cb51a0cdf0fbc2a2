"""How well each clock tells a real speed-up from none, on a busy machine. It rewrites its table in the docs."""

from collections.abc import Iterator, Mapping
from pathlib import Path

from benchmarks.harness import Figure
from benchmarks.page import PAGE, format_markdown_table, write_tables
from benchmarks.speed import library
from benchmarks.speed.recording import record
from benchmarks.speed.replaying import Rates, replay_gates

TIMED_ROUNDS = 30
COUNTED_ROUNDS = 3
HEADS = [
    "Clock",
    "No-ops that pass",
    "No-ops blocked under `--hold`",
    "Gains that pass",
    "The gain",
    "Rounds",
]


def measure(scratch: Path) -> Iterator[Figure]:
    rates = measure_clocks(scratch, TIMED_ROUNDS, COUNTED_ROUNDS)
    publish(rates)
    reached = list_good_clocks(rates)
    yield Figure("clocks that reach all three targets", len(reached), "at least", 1, ", ".join(reached))


def measure_clocks(folder: Path, timed_rounds: int, counted_rounds: int) -> dict[str, Rates]:
    """Record the rounds that `folder` lacks, and return how each clock does on them."""
    if not (folder / "repo/.git/refs/heads/faster").exists():
        library.build(folder)
    recordings = [record(folder, "clocks", timed_rounds), record(folder, "counts", counted_rounds)]
    return {
        clock: replay_gates(suite, clock, rounds)
        for suite, rounds in recordings
        for clock in suite.usage_metrics()
    }


def list_good_clocks(rates: Mapping[str, Rates]) -> list[str]:
    return [
        clock
        for clock, each in rates.items()
        if each.no_ops_passed <= 5 and each.no_ops_blocked <= 10 and each.gains_passed >= 90
    ]


def format_rates(rates: Mapping[str, Rates]) -> str:
    rows = [["Target", "at most 5%", "at most 10%", "at least 90%", "", ""]]
    for clock, each in rates.items():
        shares = (each.no_ops_passed, each.no_ops_blocked, each.gains_passed, each.gain)
        rows.append([f"`{clock}`", *(f"{share:.1f}%" for share in shares), str(each.rounds)])
    return format_markdown_table(HEADS, rows)


def publish(rates: Mapping[str, Rates]) -> None:
    write_tables(PAGE, clocks=format_rates(rates))
