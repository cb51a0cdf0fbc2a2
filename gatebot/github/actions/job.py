"""The Actions job that gatebot runs in: what the runner tells it, and what it tells the runner."""

import secrets
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal, NamedTuple, TextIO

from gatebot.errors import GateError
from gatebot.text import printable

AnnotationLevel = Literal["error", "warning", "notice"]


class GitHubApp(NamedTuple):
    """A GitHub App that posts the statuses in the workflow's place."""

    slug: str
    token: str


@dataclass(frozen=True)
class Job:
    """A running job, with its environment and its tokens."""

    variables: Mapping[str, str] = field(repr=False)
    token: str = field(repr=False)
    app: GitHubApp | None = field(default=None, repr=False)
    _annotations: list[str] = field(default_factory=list)

    def require_variable(self, name: str) -> str:
        """Return one of the runner's variables, or raise an error if it is not set."""
        return _require_variable(self.variables, name)

    @property
    def repository_url(self) -> str:
        """Return the address of the repository's page, which git can also fetch from."""
        return f"{self.require_variable('GITHUB_SERVER_URL')}/{self.require_variable('GITHUB_REPOSITORY')}"

    @property
    def run_url(self) -> str:
        """Return the address of the workflow run's page."""
        return f"{self.repository_url}/actions/runs/{self.require_variable('GITHUB_RUN_ID')}"

    @property
    def run_attempt(self) -> str:
        """Return the run's attempt. It counts from 1, and goes up with every re-run, of all jobs or of some."""
        return self.require_variable("GITHUB_RUN_ATTEMPT")

    def set_outputs(self, **outputs: str) -> None:
        """Set outputs of the step."""
        delimiter = secrets.token_hex(16)  # random, so that no value can end itself early
        entries = [f"{name}<<{delimiter}\n{value}\n{delimiter}\n" for name, value in outputs.items()]
        self._append("GITHUB_OUTPUT", "".join(entries))

    def add_summary(self, markdown: str) -> None:
        """Add text to the job's summary."""
        self._append("GITHUB_STEP_SUMMARY", markdown + "\n")

    def annotate(self, level: AnnotationLevel, message: str, file: str = "", line: int | None = None) -> None:
        """Show a line on the run's page, and beside `file` in the diff, once `suspend_commands` has ended."""
        properties = ["title=gatebot"]
        if file:
            properties.append(f"file={_escape_property(file)}")
        if line:
            properties.append(f"line={line}")
        self._annotations.append(f"::{level} {','.join(properties)}::{_escape_message(message)}")

    def warn(self, message: str) -> None:
        """Show a warning on the run's page."""
        self.annotate("warning", message)

    @contextmanager
    def suspend_commands(self, log: TextIO) -> Iterator[None]:
        """Make the runner obey nothing that is printed inside, where a candidate's text may start a line."""
        key = secrets.token_hex(16)
        print(f"::stop-commands::{key}", file=log, flush=True)
        try:
            yield
        finally:
            print(f"::{key}::", *self._annotations, sep="\n", file=log, flush=True)

    def _append(self, variable: str, text: str) -> None:
        with Path(self.require_variable(variable)).open("a", encoding="utf-8") as file:
            file.write(text)


def read_job(variables: Mapping[str, str], stdin: TextIO) -> Job:
    """Return the job, with the tokens from the first line of `stdin`: the workflow's, then an App's if any.

    They do not come in the environment, where a child process could read them in /proc.
    """
    _require_variable(variables, "GITHUB_ACTIONS")  # before it waits for a token that will never come
    token, _, app_token = stdin.readline().strip().partition(" ")
    app = GitHubApp(variables.get("GATEBOT_APP_SLUG", ""), app_token) if app_token else None
    return Job(variables, token, app)


def _require_variable(variables: Mapping[str, str], name: str) -> str:
    if not variables.get(name):
        raise GateError(
            "usage",
            f"{name} is not set: `gatebot github` runs only as a step of gatebot's action.",
            "On your own machine, use `gatebot gate BASE HEAD`.",
        )
    return variables[name]


def _escape_message(text: str) -> str:
    return printable(text).replace("%", "%25")


def _escape_property(text: str) -> str:
    return _escape_message(text).replace(":", "%3A").replace(",", "%2C")
