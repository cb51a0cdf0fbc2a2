"""Set up Jinja, with the functions that both the Markdown and the HTML templates may call."""

from collections.abc import Callable

from jinja2 import Environment, PackageLoader, StrictUndefined

from gatebot.report import checklist, differences, figures, timings, wording
from gatebot.text import shorten_pair

GLOBALS = {
    "LEGEND": figures.LEGEND,
    "describe_coverage": wording.describe_coverage,
    "describe_error_scoring": wording.describe_error_scoring,
    "describe_metric": checklist.describe_metric,
    "describe_cost": timings.describe_cost,
    "describe_moves": wording.describe_moves,
    "describe_next_step": wording.describe_next_step,
    "describe_provenance": wording.describe_provenance,
    "describe_spend": wording.describe_spend,
    "draw_interval": figures.draw_interval,
    "format_difference": figures.format_difference,
    "format_headline": wording.format_headline,
    "format_interval": figures.format_interval,
    "format_location": wording.format_location,
    "format_margin": figures.format_margin,
    "format_number": figures.format_number,
    "format_pair": figures.format_pair,
    "format_time": wording.format_time,
    "has_only_mean_moved": wording.has_only_mean_moved,
    "list_absent": differences.list_absent,
    "list_closing_items": checklist.list_closing_items,
    "list_exceptions": checklist.list_exceptions,
    "list_opening_items": checklist.list_opening_items,
    "list_reasons": wording.list_reasons,
    "list_ways_to_approve": wording.list_ways_to_approve,
    "mark_differences": differences.mark_differences,
    "name_metric": wording.name_metric,
    "name_move": wording.name_move,
    "name_unmoved": wording.name_unmoved,
    "shorten_pair": shorten_pair,
    "shows_noise": wording.shows_noise,
}


def create_environment(finalize: Callable[[object], object], autoescape: bool) -> Environment:
    """Return an environment for templates/. Every value that a template prints goes through `finalize`."""
    environment = Environment(
        loader=PackageLoader("gatebot.report"),
        autoescape=autoescape,
        finalize=finalize,
        undefined=StrictUndefined,
        keep_trailing_newline=True,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.globals.update(GLOBALS)
    environment.filters.update(thousands="{:,}".format)
    return environment
