"""Draw false accepts and power side by side, as an SVG. It has its own background, so any page can show it."""

from collections.abc import Iterator
from html import escape
from typing import NamedTuple

from benchmarks.simulation.candidates import Rates
from benchmarks.simulation.estimate import Estimate
from benchmarks.simulation.rules import ALPHA


class Chart(NamedTuple):
    """One of the two charts. Its axis is in percent."""

    title: str
    left: int
    axis_end: int
    tick_step: int
    shows_alpha: bool = False


FALSE_ACCEPTS = Chart("False accepts", left=140, axis_end=70, tick_step=10, shows_alpha=True)
POWER = Chart("Power", left=455, axis_end=100, tick_step=20)

WIDTH = 760
TOP = 78
ROW_HEIGHT = 30
CHART_WIDTH = 280
MARK_OFFSETS = (15, 7, 11, 19, 23)  # the rules are staggered within a row, so that equal rates stay visible
# A shape for each rule as well as a colour, for readers who cannot tell the colours apart.
MARKS = (
    '<circle r="5" fill="#2f81f7"/>',
    '<rect x="-3.5" y="-3.5" width="7" height="7" fill="#e0661a"/>',
    '<path d="M0-4.5 4.5 3.5H-4.5Z" fill="#848d97"/>',
    '<path d="M0-5 4 0 0 5-4 0Z" fill="#1a9e77"/>',
    '<path d="M-3.5-3.5l7 7m0-7-7 7" stroke="#c566b0" stroke-width="2"/>',
)
STYLE = (
    "text{font:13px system-ui,sans-serif;fill:#1f2328}.paper{fill:#fff}.stripe{fill:#f3f5f7}"
    "line{stroke:#d1d9e0}.alpha{stroke:#1f2328;stroke-dasharray:3 3}"
    "@media(prefers-color-scheme:dark){text{fill:#e6edf3}.paper{fill:#0d1117}.stripe{fill:#181e26}"
    "line{stroke:#30363d}.alpha{stroke:#e6edf3}}"
)


def draw_plot(scenarios: dict[str, Rates]) -> str:
    """Return the SVG, with a row for each scenario."""
    all_rates = list(scenarios.values())
    bottom = TOP + ROW_HEIGHT * len(scenarios)
    height = bottom + 28
    marks = "".join(f'<g id="m{number}">{mark}</g>' for number, mark in enumerate(MARKS))
    lines = [
        f'<svg xmlns="http://www.w3.org/2000/svg" width="{WIDTH}" viewBox="0 0 {WIDTH} {height}">',
        f"<style>{STYLE}</style>",
        f"<defs>{marks}</defs>",
        f'<rect class="paper" width="{WIDTH}" height="{height}" rx="6"/>',
        *_draw_legend(list(all_rates[0].power)),
        *_draw_rows(list(scenarios)),
        *_draw_chart(FALSE_ACCEPTS, [rates.false_accepts for rates in all_rates], bottom),
        *_draw_chart(POWER, [rates.power for rates in all_rates], bottom),
        "</svg>\n",
    ]
    return "\n".join(lines)


def _draw_legend(rules: list[str]) -> Iterator[str]:
    left = 20
    for number, rule in enumerate(rules):
        yield _draw_mark(number, left, 20)
        yield _draw_text(rule, left + 11, 24.5, "start")
        left += 55 + 7 * len(rule)


def _draw_rows(names: list[str]) -> Iterator[str]:
    for row, name in enumerate(names):
        if row % 2 == 0:
            yield f'<rect class="stripe" y="{TOP + ROW_HEIGHT * row}" width="{WIDTH}" height="{ROW_HEIGHT}"/>'
        yield _draw_text(name, 128, TOP + ROW_HEIGHT * (row + 0.5) + 4.5, "end")


def _draw_chart(chart: Chart, rows: list[dict[str, Estimate]], bottom: int) -> Iterator[str]:
    scale = CHART_WIDTH / chart.axis_end
    yield _draw_text(chart.title, chart.left + CHART_WIDTH / 2, TOP - 22)
    for tick in range(0, chart.axis_end + 1, chart.tick_step):
        x = chart.left + tick * scale
        yield _draw_line(x, bottom)
        yield _draw_text(f"{tick}%", x, bottom + 18)
    if chart.shows_alpha:
        x = chart.left + 100 * ALPHA * scale
        yield _draw_line(x, bottom, "alpha")
        yield _draw_text("alpha", x, TOP - 6)
    for row, rate_by_rule in enumerate(rows):
        for number, rate in enumerate(rate_by_rule.values()):
            y = TOP + ROW_HEIGHT * row + MARK_OFFSETS[number]
            yield _draw_mark(number, chart.left + rate.value * scale, y)


def _draw_mark(number: int, x: float, y: float) -> str:
    return f'<use href="#m{number}" x="{x:.1f}" y="{y:g}"/>'


def _draw_text(words: str, x: float, y: float, anchor: str = "middle") -> str:
    return f'<text x="{x:g}" y="{y:g}" text-anchor="{anchor}">{escape(words)}</text>'


def _draw_line(x: float, bottom: int, kind: str = "grid") -> str:
    return f'<line class="{kind}" x1="{x:g}" x2="{x:g}" y1="{TOP}" y2="{bottom}"/>'
