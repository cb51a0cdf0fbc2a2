"""Tries something again after a failure that may pass."""

import time
from collections.abc import Callable, Iterable, Iterator
from itertools import repeat, takewhile
from typing import TypeVar

T = TypeVar("T")
E = TypeVar("E", bound=Exception)


def retry(
    attempt: Callable[[], T],
    pauses: Iterable[float],
    *,
    on: type[E] | tuple[type[E], ...],
    choose_pause: Callable[[E, float], float | None] = lambda _error, planned: planned,
) -> T:
    """Return what `attempt` returns. While it raises one of `on`, wait for the next pause and call it again.

    `choose_pause` is called before each wait, with the error and the planned seconds. It returns the seconds
    to wait, or None to give up, and may tell the user. The last error is raised as it is.
    """
    for planned in pauses:
        try:
            return attempt()
        except on as error:
            pause = choose_pause(error, planned)
            if pause is None:
                raise
        time.sleep(pause)
    return attempt()


def repeat_pause(pause: float, *, for_seconds: float) -> Iterator[float]:
    """Return the same pause again and again, until `for_seconds` have passed since this call."""
    deadline = time.monotonic() + for_seconds
    return takewhile(lambda _: time.monotonic() <= deadline, repeat(pause))
