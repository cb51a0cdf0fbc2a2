"""Chooses the cases to seal. No I/O."""

import random
from collections.abc import Collection, Sequence
from typing import NamedTuple

from gatebot.model.case import Case, compute_marks
from gatebot.model.groups import find_clusters, read_field
from gatebot.model.sealed import SealedContent


class Choice(NamedTuple):
    """The ids of the cases to seal."""

    drawn: set[str]  # the share of the fresh cases
    tied: set[str]  # those that share a cluster or an input with a case that is sealed already
    fresh: int  # how many cases there were to draw from


def mark_input(case: Case) -> str | None:
    """Return a short hash of a case's input, if it has one."""
    if case.fields.get("input") is None:
        return None
    return compute_marks([case.format_input()])[0]


def choose_cases(
    offered: Sequence[Case],
    elsewhere: Sequence[Case],
    sealed: Sequence[Case],
    earlier: SealedContent,
    cluster_fields: Collection[str],
    share: float,
    unjudged: Collection[str],
) -> Choice:
    """Choose among `offered`. The cases `elsewhere` stay visible, and `earlier` lists those that were left so.

    A case is fresh unless it, its input or a case of its cluster has been visible or is sealed. The gate leaves out
    the `unjudged` queries, so one is sealed only to keep its cluster whole.
    """
    visible_ids = {*earlier.visible_ids, *(case.id for case in elsewhere)}
    visible_inputs = set(earlier.visible_inputs)
    cases = {case.id: case for case in (*elsewhere, *offered, *sealed)}
    offered_ids = {case.id for case in offered}
    sealed_ids = {case.id for case in sealed}

    tied: set[str] = set()
    fresh_groups = []
    for group in _group_cases(cases.values(), cluster_fields):
        if not sealed_ids.isdisjoint(group):
            tied |= offered_ids.intersection(group)
        elif all(each in unjudged for each in group):
            continue
        elif not any(each in visible_ids or mark_input(cases[each]) in visible_inputs for each in group):
            fresh_groups.append(group)
    return Choice(_draw(fresh_groups, share), tied, fresh=sum(map(len, fresh_groups)))


def _group_cases(cases: Collection[Case], cluster_fields: Collection[str]) -> list[list[str]]:
    """Return the ids that must be on one side: those of a cluster, and those with one input."""
    ties = {}
    for case in cases:
        ties[case.id] = [
            f"{field}={value}" for field in cluster_fields for value in read_field(case.fields, field)
        ]
        mark = mark_input(case)
        if mark:
            ties[case.id].append(mark)
    return find_clusters(ties, ties)


def _draw(groups: list[list[str]], share: float) -> set[str]:
    """Return whole groups, at least one, that come near to `share` of the cases. Nobody can repeat the draw."""
    wanted = share * sum(map(len, groups))
    drawn: set[str] = set()
    for group in random.SystemRandom().sample(groups, len(groups)):
        if len(drawn) + len(group) / 2 <= wanted:  # the count gets no further from the wanted one
            drawn.update(group)
    if groups and not drawn:
        smallest = min(groups, key=len)
        return set(smallest)
    return drawn
