"""Swapping cases between the sides of a split file, with a history beside it. No error names a case."""

import contextlib
import fcntl
import hashlib
import json
import os
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from pydantic import ValidationError

from gatebot.errors import GateError
from gatebot.exam.split import Side, Split, fingerprint, ids_on, parse_split
from gatebot.files import read_bytes, write_atomically
from gatebot.jsonl import read_objects
from gatebot.model.base import Model
from gatebot.model.config import SPLIT_HISTORY
from gatebot.text import counted, printable

OTHER_SIDE: dict[Side, Side] = {"visible": "holdout", "holdout": "visible"}


class Rotation(Model):
    """One line of the history."""

    seed: str
    date: str
    n: int
    before: str
    after: str
    moved_from: dict[Side, list[str]]

    def moved(self) -> set[str]:
        return {case for cases in self.moved_from.values() for case in cases}


class State(NamedTuple):
    split: Split
    history: list[Rotation]

    def unfinished(self) -> Rotation | None:
        """The last rotation, if it reached the history and not the file."""
        return next((last for last in self.history[-1:] if last.before == fingerprint(self.split)), None)

    def once_visible(self) -> int:
        """How many of the holdout's cases have been visible: any that ever moved."""
        moved = {case for rotation in self.history for case in rotation.moved()}
        return len(moved.intersection(ids_on(self.split, "holdout")))


def read_state(file: Path) -> State:
    split, path = parse_split(read_bytes(file), str(file)), file.with_name(SPLIT_HISTORY)
    history = []
    for number, row in read_objects(_bytes_of(path), str(path), "invalid-history"):
        try:
            history.append(Rotation.model_validate(row))
        except ValidationError:
            raise GateError(
                "invalid-history", f"{path}, line {number}, is not a rotation.", "Restore it from git."
            ) from None
    # The splits of one folder share a history.
    return State(split, [rotation for rotation in history if not rotation.moved().isdisjoint(split)])


def rotate(file: Path, n: int, seed: str, date: str) -> tuple[State, Rotation | None]:
    """The new state, and the interrupted rotation that had to be finished first, if there was one."""
    read_bytes(file)  # a missing file should be reported as such, and not as a missing folder
    with locked(file.parent):
        state = read_state(file)
        unfinished = state.unfinished()
        split = _swapped(state.split, unfinished.moved_from) if unfinished else state.split
        if unfinished and fingerprint(split) != unfinished.after:
            raise GateError(
                "invalid-history",
                f"The last rotation in {file.with_name(SPLIT_HISTORY)} does not give the split that it records.",
                "Restore it from git.",
            )
        history = state.history
        if not unfinished or (unfinished.n, unfinished.seed, unfinished.date) != (n, seed, date):
            rotation = _next_rotation(State(split, history), n, seed, date)
            if unfinished:  # so that the file is never two rotations behind
                write_split(file, split)
            _append(file.with_name(SPLIT_HISTORY), rotation)
            split, history = _swapped(split, rotation.moved_from), [*history, rotation]
        write_split(file, split)
        return State(split, history), unfinished


def _next_rotation(state: State, n: int, seed: str, date: str) -> Rotation:
    if any((earlier.seed, earlier.date) == (seed, date) for earlier in state.history):
        raise GateError(
            "repeated-rotation",
            f"This split was already rotated with the seed {printable(seed, 80)} on {date}, "
            "and doing it again would move the same cases back.",
            "Give another --seed or --date.",
        )

    def rank(case: str) -> str:
        return hashlib.sha256(json.dumps([seed, date, case]).encode()).hexdigest()

    moved_from = {side: sorted(ids_on(state.split, side), key=rank)[:n] for side in OTHER_SIDE}
    side = min(moved_from, key=lambda side: len(moved_from[side]))
    if (most := len(moved_from[side])) < n:
        advice = "Lower --count." if most else "Put some there first."
        raise GateError("usage", f"Cannot swap {n:,}: the {side} side has {counted(most, 'case')}.", advice)
    before, after = fingerprint(state.split), fingerprint(_swapped(state.split, moved_from))
    return Rotation(seed=seed, date=date, n=n, before=before, after=after, moved_from=moved_from)


def _swapped(split: Split, moved_from: dict[Side, list[str]]) -> Split:
    return split | {case: OTHER_SIDE[side] for side, cases in moved_from.items() for case in cases}


def write_split(file: Path, split: Split) -> None:
    write_atomically(file.resolve(), json.dumps(split, indent=2, sort_keys=True) + "\n")


def _append(history: Path, rotation: Rotation) -> None:
    """By replacing the file, which cannot leave half a line."""
    earlier = _bytes_of(history)
    if earlier and not earlier.endswith(b"\n"):
        earlier += b"\n"
    line = json.dumps(rotation.model_dump(), sort_keys=True) + "\n"
    write_atomically(history.resolve(), earlier + line.encode())


def _bytes_of(history: Path) -> bytes:
    return read_bytes(history) if history.exists() else b""


@contextlib.contextmanager
def locked(folder: Path) -> Iterator[None]:
    """The folder itself is the lock: a lock file would be left in the exam, to be committed."""
    descriptor = os.open(folder, os.O_RDONLY)
    try:
        fcntl.flock(descriptor, fcntl.LOCK_EX)
        yield
    finally:
        os.close(descriptor)
