"""The split of a suite's cases into those that are shown and those that are held out."""

import hashlib
import json
from typing import Any, Literal, NamedTuple

from gatebot.errors import GateError
from gatebot.files import decode
from gatebot.git import Repository
from gatebot.model.case import Case
from gatebot.text import first_few, printable

Side = Literal["visible", "holdout"]
Split = dict[str, Side]
SHAPE = 'A split is one JSON object from each case\'s id to "visible" or "holdout".'


class Sides(NamedTuple):
    visible: list[Case]
    holdout: list[Case]


def parse_split(data: bytes, name: str) -> Split:
    """Its errors name no id, which could be a holdout's."""

    def flat(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
        seen = set()
        for place, (case, side) in enumerate(pairs, 1):
            if case in seen or side not in ("visible", "holdout"):
                fault = "repeats an id" if case in seen else f"is {printable(json.dumps(side), 40)}"
                raise GateError("invalid-split", f"{name}: entry {place} {fault}.", SHAPE)
            seen.add(case)
        return dict(pairs)

    try:
        split = json.loads(decode(data, name), object_pairs_hook=flat)
    except (ValueError, RecursionError) as error:
        raise GateError("invalid-split", f"{name} is not JSON: {error}.", SHAPE) from error
    if not isinstance(split, dict):
        raise GateError("invalid-split", f"{name} is not a JSON object.", SHAPE)
    return split


def fingerprint(split: Split) -> str:
    return hashlib.sha256(json.dumps(split, sort_keys=True).encode()).hexdigest()


def ids_on(split: Split, side: Side) -> list[str]:
    return sorted(case for case in split if split[case] == side)


def divide(cases: list[Case], split: Split, name: str) -> Sides:
    unplaced = [case.id for case in cases if case.id not in split]
    known = {case.id for case in cases}
    strangers = [
        case if side == "visible" else f"entry {place} (held out)"
        for place, (case, side) in enumerate(split.items(), 1)
        if case not in known
    ]
    if unplaced or strangers:
        faults = [f"lacks {first_few(unplaced)}"] * bool(unplaced)
        faults += [f"has ids that are not cases: {first_few(strangers)}"] * bool(strangers)
        raise GateError(
            "invalid-split", f"{name} {', and '.join(faults)}.", "Give every case exactly one side."
        )
    sides = Sides(*([case for case in cases if split[case.id] == side] for side in ("visible", "holdout")))
    if not sides.visible:
        raise GateError("no-cases", f"{name} leaves no visible case.", "Move some out of the holdout.")
    return sides


def load_split(repository: Repository, tree: str, path: str) -> Split:
    data = repository.read(tree, path)
    if data is None:
        raise GateError("invalid-split", f"The split {printable(path)} is not in the commit.", "Commit it.")
    return parse_split(data, printable(path))
