"""The split of a suite's cases into those that are shown and those that are held out."""

import hashlib
import json
from collections.abc import Iterable
from typing import Any, Literal, NamedTuple

from gatebot.errors import FileError, GateError
from gatebot.files import decode
from gatebot.git import Repository
from gatebot.model.case import Case
from gatebot.model.sealed import SealedFile
from gatebot.text import counted, first_few, printable

Side = Literal["visible", "holdout"]
Split = dict[str, Side]
SHAPE = 'A split is one JSON object from each case\'s id to "visible" or "holdout".'


class Sides(NamedTuple):
    visible: list[Case]
    holdout: list[Case]
    sealed: SealedFile | None = None  # in place of `holdout`, and not yet opened


class SplitMismatchError(FileError):
    """A split and its cases differ. `ids` are those that only one of them has, which may be held out."""

    def __init__(self, file: str, problem: str, ids: list[str]) -> None:
        super().__init__("invalid-split", file, problem, "Give every case exactly one side.")
        self.ids = ids


def load_split(repository: Repository, tree: str, path: str) -> Split:
    data = repository.read(tree, path)
    if data is None:
        raise GateError("invalid-split", f"The split {printable(path)} is not in the commit.", "Commit it.")
    return parse_split(data, printable(path))


def parse_split(data: bytes, name: str) -> Split:
    """Read a split file. Its errors name no id, which could be a holdout's."""

    def check_entries(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
        split = {}
        for place, (case, side) in enumerate(pairs, 1):
            if case in split:
                raise GateError("invalid-split", f"{name}: entry {place} repeats an id.", SHAPE)
            if side not in ("visible", "holdout"):
                shown = printable(json.dumps(side), 40)
                raise GateError("invalid-split", f"{name}: entry {place} is {shown}.", SHAPE)
            split[case] = side
        return split

    try:
        split = json.loads(decode(data, name), object_pairs_hook=check_entries)
    except (ValueError, RecursionError) as error:
        raise FileError("invalid-split", name, f"is not JSON: {error}", SHAPE) from error
    if not isinstance(split, dict):
        raise FileError("invalid-split", name, "is not a JSON object", SHAPE)
    return split


def compute_split_fingerprint(split: Split) -> str:
    """Return the split's SHA-256, whatever the order of its entries."""
    return hashlib.sha256(json.dumps(split, sort_keys=True).encode()).hexdigest()


def list_ids(split: Split, side: Side) -> list[str]:
    return sorted(case for case in split if split[case] == side)


def require_whole_clusters(clusters: Iterable[list[str]], held_out: set[str]) -> None:
    """Raise if a cluster is on both sides: a fit to its visible cases would show on the others too."""
    cut = [
        cluster for cluster in clusters if not (held_out.isdisjoint(cluster) or held_out.issuperset(cluster))
    ]
    if cut:
        visible = [next(case for case in cluster if case not in held_out) for cluster in cut]
        raise GateError(
            "invalid-split",
            f"The holdout shares {counted(len(cut), 'cluster')} with visible cases, such as {first_few(visible)}.",
            "Put all the cases of a cluster on one side.",
        )


def divide(cases: list[Case], split: Split, name: str) -> Sides:
    """Put each case on its side. Raise unless the split names exactly these cases."""
    known = {case.id for case in cases}
    unplaced = [case.id for case in cases if case.id not in split]
    unknown = []
    for place, (case_id, side) in enumerate(split.items(), 1):
        if case_id not in known:
            unknown.append(case_id if side == "visible" else f"entry {place} (held out)")
    problems = []
    if unplaced:
        problems.append(f"lacks {first_few(unplaced)}")
    if unknown:
        problems.append(f"has ids that are not cases: {first_few(unknown)}")
    if problems:
        raise SplitMismatchError(name, ", and ".join(problems), sorted(known ^ split.keys()))

    visible = [case for case in cases if split[case.id] == "visible"]
    if not visible:
        raise FileError("no-cases", name, "leaves no visible case", "Move some out of the holdout.")
    return Sides(visible, [case for case in cases if split[case.id] == "holdout"])
