"""Checking files one after another, each within a time limit, and adding up what is found."""

import signal
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from typing import Any, NoReturn

from gatebot.files import MIB
from gatebot.json_schema.document import Flaw, Unreadable, lines_of, parse
from gatebot.model.artifacts import ArtifactFinding, ArtifactReport
from gatebot.model.base import Reason
from gatebot.text import counted, printable, storable

MAX_FINDINGS = 100
SECONDS = 5.0  # of processor time for a file, and as much again for each MiB

Check = Callable[[Any], Iterable[Flaw]]


class _Overdue(BaseException):
    """Not an Exception, which a library might take for an answer."""


class Tally:
    def __init__(self) -> None:
        self.overdue = False  # the block is certain, and every further file could take as long
        self._files = 0
        self._total = 0
        self._findings: list[ArtifactFinding] = []
        self._unmatched: list[str] = []
        self._missing: list[Reason] = []

    def check(self, file: str, data: bytes, check: Check) -> None:
        try:
            value = parse(data)
        except Unreadable as error:
            self.add(file, [error.flaw])
            return
        flaws = self._within_limits(check, value, SECONDS * (1 + len(data) / MIB))
        shown = flaws[: MAX_FINDINGS - len(self._findings)]
        lines = lines_of(data, [flaw.pointer for flaw in shown]) if shown else {}
        self.add(file, [flaw._replace(line=lines.get(flaw.pointer)) for flaw in flaws])

    def add(self, file: str, flaws: list[Flaw]) -> None:
        """Count one file, and what is wrong with it."""
        self._files += 1
        self._total += len(flaws)
        self._findings += [
            ArtifactFinding(
                file=storable(file), pointer=storable(pointer[:1000]), message=printable(message), line=line
            )
            for pointer, message, line in flaws[: MAX_FINDINGS - len(self._findings)]
        ]

    def miss(self, pattern: str, required: bool) -> None:
        self._unmatched.append(pattern)
        if not required:
            return
        self._missing.append(
            Reason(
                code="missing-artifact",
                message=f"An artifact is required, and no file matches {printable(pattern, 200)}.",
                advice="Commit the artifact in the pull request.",
            )
        )

    def report(self) -> ArtifactReport:
        return ArtifactReport(
            files=self._files, total=self._total, findings=self._findings, unmatched=self._unmatched
        )

    def reasons(self) -> list[Reason]:
        if not self._findings:
            return self._missing
        first = self._findings[0]
        place = printable(first.file, 200) + (f" at {printable(first.pointer, 120)}" if first.pointer else "")
        more = f" ({counted(self._total - 1, 'more finding')})" if self._total > 1 else ""
        invalid = Reason(
            code="invalid-artifact",
            message=f"The artifact {place} {first.message}{more}.".replace("?.", "?"),
            advice="Fix each finding. `gatebot validate FILE` checks a file by hand.",
        )
        return [invalid, *self._missing]

    def _within_limits(self, check: Check, value: Any, seconds: float) -> list[Flaw]:
        try:
            with _time_limit(seconds):
                return list(dict.fromkeys(check(value)))
        except _Overdue:
            self.overdue = True
            cause = f"took over {seconds:.0f} s to check, perhaps in a pattern, so checking stopped here"
        except (ArithmeticError, RecursionError, ValueError):  # some formats' parsers give up in these ways
            cause = "holds a value that is too large, deep or odd to check"
        return [Flaw("", cause)]


@contextmanager
def _time_limit(seconds: float) -> Iterator[None]:
    """A signal stops patterns, formats and nested choices alike. Processor time ignores a busy machine."""

    def ring(*_: object) -> NoReturn:
        raise _Overdue

    previous = signal.signal(signal.SIGVTALRM, ring)
    signal.setitimer(signal.ITIMER_VIRTUAL, seconds)
    try:
        yield
    finally:
        signal.setitimer(signal.ITIMER_VIRTUAL, 0)
        signal.signal(signal.SIGVTALRM, previous)
