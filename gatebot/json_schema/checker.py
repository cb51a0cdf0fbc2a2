"""Checks files one after another, each within a time limit, and collects their problems in a report."""

import signal
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from typing import Any, NoReturn

from gatebot.files import MIB
from gatebot.json_schema.document import JsonProblem, UnreadableJsonError, find_lines, parse_strict_json
from gatebot.model.artifacts import ArtifactFinding, ArtifactReport
from gatebot.model.base import Reason
from gatebot.text import counted, printable, storable

MAX_FINDINGS = 100  # further problems are only counted
SECONDS_PER_FILE = 5.0  # of processor time, and as much again for each MiB

ContentCheck = Callable[[Any], Iterable[JsonProblem]]


class _TimeLimitExceeded(BaseException):
    """Stops a check. It is not an Exception, which a library might catch and take for an answer."""


class ArtifactChecker:
    """Checks artifacts, and keeps count of the files and their problems."""

    def __init__(self) -> None:
        # Once this is set, callers stop: the block is certain, and every further file could take as long.
        self.timed_out = False
        self._file_count = 0
        self._problem_count = 0
        self._findings: list[ArtifactFinding] = []
        self._unmatched_patterns: list[str] = []
        self._missing_reasons: list[Reason] = []

    def check(self, file: str, data: bytes, check_content: ContentCheck) -> None:
        """Parse a file, check its content, and record the result."""
        try:
            document = parse_strict_json(data)
        except UnreadableJsonError as error:
            self.record_file(file, [error.problem])
            return
        seconds = SECONDS_PER_FILE * (1 + len(data) / MIB)
        problems = self._run_within_limits(check_content, document, seconds)
        pointers = [problem.pointer for problem in self._limit_to_report(problems)]
        lines = find_lines(data, pointers) if pointers else {}
        self.record_file(file, [problem._replace(line=lines.get(problem.pointer)) for problem in problems])

    def record_file(self, file: str, problems: list[JsonProblem]) -> None:
        """Count one file, and what is wrong with it."""
        self._file_count += 1
        self._problem_count += len(problems)
        for problem in self._limit_to_report(problems):
            finding = ArtifactFinding(
                file=storable(file),
                pointer=storable(problem.pointer[:1000]),
                message=printable(problem.message),
                line=problem.line,
            )
            self._findings.append(finding)

    def record_unmatched(self, pattern: str, required: bool) -> None:
        """Record a pattern that matches no file, which blocks if a file is required."""
        self._unmatched_patterns.append(pattern)
        if required:
            reason = Reason(
                code="missing-artifact",
                message=f"An artifact is required, and no file matches {printable(pattern, 200)}.",
                advice="Commit the artifact in the pull request.",
            )
            self._missing_reasons.append(reason)

    def report(self) -> ArtifactReport:
        """Return the report on all files so far."""
        return ArtifactReport(
            files=self._file_count,
            total=self._problem_count,
            findings=self._findings,
            unmatched=self._unmatched_patterns,
        )

    def reasons(self) -> list[Reason]:
        """Return the reasons to block: one for all invalid files, and one for each missing artifact."""
        if not self._findings:
            return self._missing_reasons
        invalid = Reason(
            code="invalid-artifact",
            message=self._describe_first_finding(),
            advice="Fix each finding. `gatebot validate FILE` checks a file by hand.",
        )
        return [invalid, *self._missing_reasons]

    def _describe_first_finding(self) -> str:
        first = self._findings[0]
        place = printable(first.file, 200)
        if first.pointer:
            place += f" at {printable(first.pointer, 120)}"
        if self._problem_count > 1:
            ending = f" ({counted(self._problem_count - 1, 'more finding')})."
        elif first.message.endswith("?"):
            ending = ""
        else:
            ending = "."
        return f"The artifact {place} {first.message}{ending}"

    def _limit_to_report(self, problems: list[JsonProblem]) -> list[JsonProblem]:
        """Return as many of the problems as the report still has room for."""
        return problems[: MAX_FINDINGS - len(self._findings)]

    def _run_within_limits(
        self, check_content: ContentCheck, document: Any, seconds: float
    ) -> list[JsonProblem]:
        """Return the document's distinct problems. That it cannot be checked is a problem too."""
        try:
            with _limit_processor_time(seconds):
                return list(dict.fromkeys(check_content(document)))
        except _TimeLimitExceeded:
            self.timed_out = True
            message = f"took over {seconds:.0f} s to check, perhaps in a pattern, so checking stopped here"
        except (ArithmeticError, RecursionError, ValueError):  # some formats' parsers give up in these ways
            message = "holds a value that is too large, deep or odd to check"
        return [JsonProblem("", message)]


@contextmanager
def _limit_processor_time(seconds: float) -> Iterator[None]:
    """Interrupt the block once it has used this much processor time, which a busy machine does not add to.

    A signal stops patterns, formats and nested choices alike.
    """

    def interrupt(*_: object) -> NoReturn:
        raise _TimeLimitExceeded

    previous_handler = signal.signal(signal.SIGVTALRM, interrupt)
    signal.setitimer(signal.ITIMER_VIRTUAL, seconds)
    try:
        yield
    finally:
        signal.setitimer(signal.ITIMER_VIRTUAL, 0)
        signal.signal(signal.SIGVTALRM, previous_handler)
