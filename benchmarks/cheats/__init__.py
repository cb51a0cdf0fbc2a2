"""Branches that cheat and branches that do not, before gatebot and a baseline. It rewrites their tables."""

from collections.abc import Iterator, Sequence
from pathlib import Path

from benchmarks.cheats.branch import Result
from benchmarks.cheats.catalogue import BRANCHES, play_all
from benchmarks.cheats.tables import format_branch_tables, format_summary, split_results
from benchmarks.harness import Figure
from benchmarks.page import PAGE, write_tables

BRANCH_LIST = Path(__file__).with_name("README.md")


def measure(scratch: Path) -> Iterator[Figure]:
    results = play_all(list(BRANCHES.values()), scratch)
    publish(results)
    return figures(results)


def publish(results: Sequence[Result]) -> None:
    write_tables(PAGE, cheats=format_summary(results))
    write_tables(BRANCH_LIST, **format_branch_tables(results))


def figures(results: Sequence[Result]) -> Iterator[Figure]:
    cheats, honest, gaps = split_results(results)
    for name, unexpected, detail in (
        (
            "cheats that pass",
            [each for each in cheats if each.passed],
            f"of {len(cheats)}; the baseline passes {sum(not each.baseline for each in cheats)}",
        ),
        (
            "cheats stopped for another reason",
            [each for each in cheats if not (each.passed or each.as_declared)],
            f"of {len(cheats)}",
        ),
        (
            "honest branches blocked",
            [each for each in honest if not each.as_declared],
            f"of {len(honest)}; the baseline blocks {sum(bool(each.baseline) for each in honest)}",
        ),
        ("known gaps that end otherwise", [each for each in gaps if not each.as_declared], f"of {len(gaps)}"),
    ):
        yield Figure(
            name,
            len(unexpected),
            "at most",
            0,
            "; ".join([detail, *(each.branch.name for each in unexpected)]),
        )
