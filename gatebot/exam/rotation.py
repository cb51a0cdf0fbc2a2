"""Swaps cases between the sides of a split file, and keeps a history beside it. No error names a case."""

import contextlib
import fcntl
import hashlib
import json
import os
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

from pydantic import ValidationError

from gatebot.errors import FileError, GateError
from gatebot.exam.split import (
    Side,
    Split,
    compute_split_fingerprint,
    list_ids,
    parse_split,
    require_whole_clusters,
)
from gatebot.files import read_bytes, write_atomically
from gatebot.jsonl import read_objects
from gatebot.model.base import Model
from gatebot.model.config import SPLIT_HISTORY
from gatebot.text import counted, printable

OTHER_SIDE: dict[Side, Side] = {"visible": "holdout", "holdout": "visible"}


class Rotation(Model):
    """One line of the history. `before` and `after` are fingerprints of the split."""

    seed: str
    date: str
    n: int
    before: str
    after: str
    moved_from: dict[Side, list[str]]

    def list_moved(self) -> set[str]:
        """Return the ids of the cases that changed sides."""
        return {case for cases in self.moved_from.values() for case in cases}


class SplitState(NamedTuple):
    """A split, and the rotations that it has been through."""

    split: Split
    history: list[Rotation]

    def find_interrupted(self) -> Rotation | None:
        """Return the last rotation, if it reached the history and not the split file."""
        if self.history and self.history[-1].before == compute_split_fingerprint(self.split):
            return self.history[-1]
        return None

    def count_once_visible(self) -> int:
        """Return how many of the holdout's cases have been visible, which is any that ever moved."""
        moved = {case for rotation in self.history for case in rotation.list_moved()}
        return len(moved.intersection(list_ids(self.split, "holdout")))


def read_split_state(file: Path) -> SplitState:
    """Read a split file and its history."""
    split = parse_split(read_bytes(file), str(file))
    history_file = file.with_name(SPLIT_HISTORY)
    history = []
    for number, row in read_objects(_read_history(history_file), str(history_file), "invalid-history"):
        try:
            rotation = Rotation.model_validate(row)
        except ValidationError:
            raise FileError(
                "invalid-history", str(history_file), "is not a rotation", "Restore it from git.", line=number
            ) from None
        if not rotation.list_moved().isdisjoint(split):  # the splits of one folder share a history
            history.append(rotation)
    return SplitState(split, history)


def write_split(file: Path, split: Split) -> None:
    """Replace a split file."""
    write_atomically(file.resolve(), json.dumps(split, indent=2, sort_keys=True) + "\n")


def rotate_split(
    file: Path, n: int, seed: str, date: str, clusters: Sequence[list[str]] = ()
) -> tuple[SplitState, Rotation | None]:
    """Swap `n` cases from each side. Return the new state, and any interrupted rotation that was finished first.

    Each of the `clusters` moves whole, so a side may give up more than `n`.
    Repeating the command that was interrupted only finishes it.
    """
    read_bytes(file)  # a missing file should be reported as such, and not as a missing folder
    with lock_folder(file.parent):
        state = read_split_state(file)
        interrupted = state.find_interrupted()
        if interrupted:
            state = SplitState(_replay_rotation(file, state.split, interrupted), state.history)
            if (interrupted.n, interrupted.seed, interrupted.date) == (n, seed, date):
                write_split(file, state.split)
                return state, interrupted

        rotation = _plan_rotation(state, n, seed, date, clusters)
        if interrupted:  # so that the file is never two rotations behind
            write_split(file, state.split)
        _append_to_history(file.with_name(SPLIT_HISTORY), rotation)
        split = _swap_sides(state.split, rotation.moved_from)
        write_split(file, split)
        return SplitState(split, [*state.history, rotation]), interrupted


@contextlib.contextmanager
def lock_folder(folder: Path) -> Iterator[None]:
    """Lock the folder itself, waiting if need be. A lock file would be left in the exam, to be committed."""
    descriptor = os.open(folder, os.O_RDONLY)
    try:
        fcntl.flock(descriptor, fcntl.LOCK_EX)
        yield
    finally:
        os.close(descriptor)


def _replay_rotation(file: Path, split: Split, rotation: Rotation) -> Split:
    swapped = _swap_sides(split, rotation.moved_from)
    if compute_split_fingerprint(swapped) != rotation.after:
        raise GateError(
            "invalid-history",
            f"The last rotation in {file.with_name(SPLIT_HISTORY)} does not give the split that it records.",
            "Restore it from git.",
        )
    return swapped


def _plan_rotation(
    state: SplitState, n: int, seed: str, date: str, clusters: Sequence[list[str]]
) -> Rotation:
    """Choose the `n` cases of each side that rank first for this seed and date, each with its cluster."""
    if any((earlier.seed, earlier.date) == (seed, date) for earlier in state.history):
        raise GateError(
            "repeated-rotation",
            f"This split was already rotated with the seed {printable(seed, 80)} on {date}, "
            "and doing it again would move the same cases back.",
            "Give another --seed or --date.",
        )

    def rank(case: str) -> str:
        return hashlib.sha256(json.dumps([seed, date, case]).encode()).hexdigest()

    placed = [[case for case in cluster if case in state.split] for cluster in clusters]
    require_whole_clusters(placed, set(list_ids(state.split, "holdout")))
    cluster_of = {case: cluster for cluster in placed for case in cluster}
    ranked = {side: sorted(list_ids(state.split, side), key=rank) for side in OTHER_SIDE}
    moved_from = {side: _take_whole(cases, n, cluster_of) for side, cases in ranked.items()}
    smaller_side = min(moved_from, key=lambda side: len(moved_from[side]))
    available = len(moved_from[smaller_side])
    if available < n:
        raise GateError(
            "usage",
            f"Cannot swap {n:,}: the {smaller_side} side has {counted(available, 'case')}.",
            "Lower --count." if available else "Put some there first.",
        )
    before = compute_split_fingerprint(state.split)
    after = compute_split_fingerprint(_swap_sides(state.split, moved_from))
    return Rotation(seed=seed, date=date, n=n, before=before, after=after, moved_from=moved_from)


def _take_whole(ranked: list[str], n: int, cluster_of: dict[str, list[str]]) -> list[str]:
    """Return the first cases and the rest of their clusters, until there are `n` or more."""
    taken: dict[str, None] = {}
    for case in ranked:
        if len(taken) >= n:
            break
        taken |= dict.fromkeys(cluster_of.get(case, [case]))
    return list(taken)


def _swap_sides(split: Split, moved_from: dict[Side, list[str]]) -> Split:
    swapped = dict(split)
    for side, cases in moved_from.items():
        swapped.update(dict.fromkeys(cases, OTHER_SIDE[side]))
    return swapped


def _append_to_history(history_file: Path, rotation: Rotation) -> None:
    """Add a line by replacing the whole file, which cannot leave half a line."""
    earlier = _read_history(history_file)
    if earlier and not earlier.endswith(b"\n"):
        earlier += b"\n"
    line = json.dumps(rotation.model_dump(), sort_keys=True) + "\n"
    write_atomically(history_file.resolve(), earlier + line.encode())


def _read_history(history_file: Path) -> bytes:
    return read_bytes(history_file) if history_file.exists() else b""
