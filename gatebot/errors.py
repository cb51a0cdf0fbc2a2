"""The errors that gatebot explains to its user.

A message is worded once. A caller that needs part of one reads the error's fields, and never edits or searches it.
"""

from gatebot.codes import Code


class GateError(Exception):
    """gatebot could not decide: exit code 2."""

    def __init__(self, code: Code, message: str, advice: str = "") -> None:
        super().__init__(message)
        self.code = code
        self.message = message
        self.advice = advice


class Blocked(GateError):
    """The pull request or the artifact is at fault: exit code 1."""


class Failed(GateError):
    """An arm's command failed. That is stored as the result of its pass, and the judge decides whom to blame."""


class Outage(GateError):
    """Something that is no arm's doing stopped a pass: a full disk, a grader's crash, a provider that is down.

    It is never stored as a result. The run ends with exit code 2, and `gatebot run` goes on from that pass.
    """


class GraderOutage(Outage):
    """The base's grader failed. The message may quote a case, so a confirmation must not give it out."""


class FileError(GateError):
    """A file, or one line of it, cannot be used. `problem` goes on from the file's name: "is not JSON"."""

    def __init__(
        self, code: Code, file: str, problem: str, advice: str = "", line: int | None = None
    ) -> None:
        place = f"{file}, line {line}," if line else file
        super().__init__(code, f"{place} {problem}.", advice)
        self.file = file
        self.line = line
        self.problem = problem


class ContentError(GateError):
    """A document or a case has a wrong key or value. `detail` is a sentence that names it."""

    def __init__(self, code: Code, subject: str, detail: str, advice: str = "") -> None:
        super().__init__(code, f"{subject}: {detail}", advice)
        self.subject = subject
        self.detail = detail
