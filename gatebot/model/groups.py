"""Group cases by the fields that `cluster` and `each` name."""

import json
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from gatebot.model.base import digest_bytes
from gatebot.model.case import Case
from gatebot.model.metrics import Metric
from gatebot.text import storable

ID_FIELD = "id"  # puts each case in a group of its own
NESTED_FIELDS = ("metadata", "input")  # where a field is looked for if the case itself lacks it
MAX_VALUE_LENGTH = 200

FieldValues = dict[str, list[str]]  # one field's values, by case. A case without any is left out


def list_group_fields(cluster: str | None, metrics: Iterable[Metric]) -> list[str]:
    """List the fields whose values the judge needs. It knows the ids already."""
    named = dict.fromkeys([cluster, *(metric.each for metric in metrics)])
    return [name for name in named if name and name != ID_FIELD]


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
    """Return a value as text. A long one, such as a whole document, ends in a digest that keeps it distinct."""
    text = storable(value if isinstance(value, str) else json.dumps(value, sort_keys=True))
    if len(text) <= MAX_VALUE_LENGTH:
        return text
    return f"{text[:MAX_VALUE_LENGTH]}… {digest_bytes(text.encode())[-12:]}"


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


def cluster_cases(cases: Sequence[Case], field: str | None) -> list[list[str]]:
    """Return the ids of each cluster of several cases, by a field of their own."""
    if not field:
        return []
    values = collect_field(((case.id, case.fields) for case in cases), field)
    return [cluster for cluster in find_clusters((case.id for case in cases), values) if len(cluster) > 1]
