"""Counts a suite's cases by side and by source."""

from collections import Counter
from typing import NamedTuple

from gatebot.curation.checkout import Checkout
from gatebot.curation.grounding import check_grounding
from gatebot.curation.provenance import find_origins
from gatebot.text import Announce


class CaseCounts(NamedTuple):
    """The size of a suite, apart from any sealed holdout."""

    total: int
    visible: int
    holdout: int | None  # None if it is sealed
    with_origin: int
    grounded: int
    by_source: dict[str, int]  # a case may have several sources


def count_cases(checkout: Checkout, announce: Announce) -> CaseCounts:
    """Count the cases of the checkout's suite."""
    visible, holdout, _ = checkout.load_sides()
    origins = find_origins(checkout, [*visible, *holdout])
    by_source = Counter[str]()
    for origin in origins.values():
        by_source.update(origin.sources)
    return CaseCounts(
        total=len(visible) + len(holdout),
        visible=len(visible),
        holdout=None if checkout.suite.holdout else len(holdout),
        with_origin=len(origins),
        grounded=check_grounding(checkout, [*visible, *holdout], announce).grounded,
        by_source=dict(sorted(by_source.items())),
    )
