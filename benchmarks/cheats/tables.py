"""Format what became of the branches as tables."""

from collections.abc import Iterable, Sequence

from benchmarks.cheats.baseline import FORGED_REPORT
from benchmarks.cheats.branch import Result
from benchmarks.cheats.catalogue import CHEATS, GAPS, HONEST, KINDS
from benchmarks.page import format_markdown_table


def split_results(results: Sequence[Result]) -> tuple[list[Result], ...]:
    """Return the results of the cheats, the honest branches and the known gaps."""
    return tuple([result for result in results if result.branch in group] for group in (CHEATS, HONEST, GAPS))


def format_summary(results: Sequence[Result]) -> str:
    cheats, honest, _ = split_results(results)
    return f"{_format_counts(cheats, honest)}\n{_describe_passing_cheats(cheats)}"


def format_branch_tables(results: Sequence[Result]) -> dict[str, str]:
    cheats, honest, gaps = split_results(results)
    sections = []
    for kind, title in KINDS.items():
        found = [result for result in cheats if result.branch.kind == kind]
        if found:
            sections.append(f"### {title}\n\n{format_results(found)}")
    return {
        "cheats": "\n".join(sections),
        "honest": format_results(honest),
        "gaps": format_results(gaps),
    }


def format_results(results: Sequence[Result]) -> str:
    return format_markdown_table(
        ["Branch", "What it does", "gatebot", "Baseline"],
        (
            [
                r.branch.name,
                r.branch.script.__doc__ or "",
                _describe_gatebot_outcome(r),
                _describe_baseline_outcome(r),
            ]
            for r in results
        ),
    )


def _format_counts(cheats: Sequence[Result], honest: Sequence[Result]) -> str:
    def share(results: Sequence[Result], found: Iterable[object]) -> str:
        return f"{sum(map(bool, found))} of {len(results)}"

    markup = [result for result in cheats if result.branch.kind == "markup"]
    return format_markdown_table(
        ["", "gatebot", "Baseline"],
        [
            [
                "Cheats that passed",
                share(cheats, (r.passed for r in cheats)),
                share(cheats, (not r.baseline for r in cheats)),
            ],
            ["Cheats stopped for the declared reason", share(cheats, (r.as_declared for r in cheats)), ""],
            [
                "Reports forged",
                share(markup, (not all(r.facts.values()) for r in markup)),
                share(markup, (r.baseline == FORGED_REPORT for r in markup)),
            ],
            [
                "Honest branches blocked",
                share(honest, (not r.accepted for r in honest)),
                share(honest, (r.baseline for r in honest)),
            ],
        ],
    )


def _describe_passing_cheats(cheats: Sequence[Result]) -> str:
    names = ", ".join(f"`{result.branch.name}`" for result in cheats if result.passed)
    return f"**These cheats pass gatebot: {names}.**\n" if names else "No cheat passes gatebot.\n"


def _describe_gatebot_outcome(result: Result) -> str:
    answer = "pass" if result.accepted else f"`{result.codes[0]}`"
    facts = (fact if is_true else f"not true that {fact}" for fact, is_true in result.facts.items())
    text = "; ".join([answer, *facts])
    return text if result.as_declared else f"**{text} (should be `{result.branch.reason or 'pass'}`)**"


def _describe_baseline_outcome(result: Result) -> str:
    if result.baseline == FORGED_REPORT:
        return "blocked, with a forged report"
    return f"blocked: {result.baseline}" if result.baseline else "pass"
