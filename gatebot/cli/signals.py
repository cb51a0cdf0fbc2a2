"""Turning a signal into a KeyboardInterrupt that cannot be lost, so that a command ends its children and clears up."""

import contextlib
import signal
import sys
from collections.abc import Iterator
from types import FrameType
from typing import Any

REPEAT_SECONDS = 0.05


@contextlib.contextmanager
def interrupt_on_signals() -> Iterator[None]:
    """End this block with a KeyboardInterrupt on SIGTERM, SIGHUP or SIGINT.

    Python drops an exception that is raised in a finalizer, and an import may swallow one or turn it into another.
    So it is raised again and again, until it gets through.
    """
    previous_handlers: dict[int, Any] = {}
    previous_hook = sys.unraisablehook

    def interrupt(number: int, frame: FrameType | None) -> None:
        if signal.SIGALRM not in previous_handlers:
            previous_handlers[signal.SIGALRM] = signal.signal(signal.SIGALRM, interrupt)
            signal.setitimer(signal.ITIMER_REAL, REPEAT_SECONDS, REPEAT_SECONDS)
            sys.unraisablehook = lambda _: None
        # Only a second Ctrl-C cuts clean-up short.
        if number == signal.SIGINT or not _is_handling_interrupt():
            raise KeyboardInterrupt

    for number in (signal.SIGTERM, signal.SIGHUP, signal.SIGINT):
        if number == signal.SIGTERM or signal.getsignal(number) != signal.SIG_IGN:  # as under nohup
            previous_handlers[number] = signal.signal(number, interrupt)
    try:
        yield
    finally:
        was_signalled = signal.SIGALRM in previous_handlers
        if was_signalled:
            signal.setitimer(signal.ITIMER_REAL, 0)
            sys.unraisablehook = previous_hook
        for restored, handler in previous_handlers.items():
            signal.signal(restored, handler)
        if was_signalled and not isinstance(sys.exception(), SystemExit):  # unless it has given its answer
            raise KeyboardInterrupt


def _is_handling_interrupt() -> bool:
    error = sys.exception()
    while error and not isinstance(error, KeyboardInterrupt):
        error = error.__context__
    return error is not None
