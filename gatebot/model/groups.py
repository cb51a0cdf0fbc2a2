"""Group cases by the fields that `cluster` and `each` name."""

import heapq
import json
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

ID_FIELD = "id"  # puts each case in a group of its own
NESTED_FIELDS = ("metadata", "input")  # where a field is looked for if the case itself lacks it

FieldValues = dict[str, list[str]]  # one field's values, by case. A case without any is left out


def read_field(fields: Mapping[str, Any], name: str) -> list[str]:
    """Return the distinct values of a case's or a row's field, as text. A list gives several."""
    for source in (fields, *(fields.get(key) for key in NESTED_FIELDS)):
        if not isinstance(source, Mapping):
            continue
        found = source.get(name, source.get(name.lower()))  # a spreadsheet's headers have no letter case
        values = found if isinstance(found, list | tuple) else [found]
        texts = [_format_value(value) for value in values if value not in (None, "")]
        if texts:
            return list(dict.fromkeys(texts))
    return []


def _format_value(value: Any) -> str:
    return value if isinstance(value, str) else json.dumps(value, sort_keys=True)


def collect_field(sources: Iterable[tuple[str, Mapping[str, Any]]], name: str) -> FieldValues:
    """Return a field's values from pairs of an id and its fields. The first pair that has any wins."""
    collected: FieldValues = {}
    for case, fields in sources:
        values = read_field(fields, name)
        if values:
            collected.setdefault(case, values)
    return collected


def find_clusters(ids: Iterable[str], values: FieldValues) -> list[list[str]]:
    """Return the ids in clusters. Cases are in one if they share a value, directly or through other cases."""
    ids = list(ids)
    leaders = {case: case for case in ids}

    def find_leader(case: str) -> str:
        while leaders[case] != case:
            leaders[case] = leaders[leaders[case]]
            case = leaders[case]
        return case

    first_with_value: dict[str, str] = {}
    for case in ids:
        for value in values.get(case, ()):
            leaders[find_leader(case)] = find_leader(first_with_value.setdefault(value, case))
    clusters = defaultdict(list)
    for case in ids:
        clusters[find_leader(case)].append(case)
    return list(clusters.values())


def deal_clusters(clusters: Sequence[list[str]], most: int) -> list[list[str]]:
    """Deal whole clusters into at most `most` shards, the largest first and each to the smallest shard."""
    shards: list[list[str]] = [[] for _ in range(max(1, min(most, len(clusters))))]
    sizes = [(0, number) for number in range(len(shards))]
    for cluster in sorted(clusters, key=len, reverse=True):
        size, number = sizes[0]
        shards[number] += cluster
        heapq.heapreplace(sizes, (size + len(cluster), number))
    return shards
