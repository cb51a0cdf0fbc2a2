"""The Actions job that gatebot runs in: what the runner tells it, and what it tells the runner."""

import secrets
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal, NamedTuple, TextIO

from gatebot.errors import GateError
from gatebot.text import printable

Level = Literal["error", "warning", "notice"]


class App(NamedTuple):
    """A GitHub App that posts the statuses in the workflow's place."""

    slug: str
    token: str


@dataclass(frozen=True)
class Job:
    variables: Mapping[str, str] = field(repr=False)
    token: str = field(repr=False)
    app: App | None = field(default=None, repr=False)
    _annotations: list[str] = field(default_factory=list)

    def variable(self, name: str) -> str:
        if not self.variables.get(name):
            raise GateError(
                "usage",
                f"{name} is not set: `gatebot github` runs only as a step of gatebot's action.",
                "On your own machine, use `gatebot gate BASE HEAD`.",
            )
        return self.variables[name]

    @property
    def run_url(self) -> str:
        server, repository = self.variable("GITHUB_SERVER_URL"), self.variable("GITHUB_REPOSITORY")
        return f"{server}/{repository}/actions/runs/{self.variable('GITHUB_RUN_ID')}"

    @property
    def run_attempt(self) -> str:
        """Counts from 1, and goes up with every re-run, of all jobs or of some."""
        return self.variable("GITHUB_RUN_ATTEMPT")

    def set_outputs(self, **outputs: str) -> None:
        end = secrets.token_hex(16)
        self._append("GITHUB_OUTPUT", "".join(f"{k}<<{end}\n{v}\n{end}\n" for k, v in outputs.items()))

    def summarise(self, markdown: str) -> None:
        self._append("GITHUB_STEP_SUMMARY", markdown + "\n")

    def annotate(self, level: Level, message: str, file: str = "", line: int | None = None) -> None:
        """Show a line on the run's page, and beside `file` in the diff, once the fence is lifted."""
        place = f",file={_escaped(file).replace(':', '%3A').replace(',', '%2C')}" if file else ""
        place += f",line={line}" if line else ""
        self._annotations.append(f"::{level} title=gatebot{place}::{_escaped(message)}")

    @contextmanager
    def fence(self, log: TextIO) -> Iterator[None]:
        """The runner obeys nothing that is printed inside, where a candidate's text may start a line."""
        key = secrets.token_hex(16)
        print(f"::stop-commands::{key}", file=log, flush=True)
        try:
            yield
        finally:
            print(f"::{key}::", *self._annotations, sep="\n", file=log, flush=True)

    def _append(self, variable: str, text: str) -> None:
        with Path(self.variable(variable)).open("a", encoding="utf-8") as file:
            file.write(text)


def _escaped(text: str) -> str:
    return printable(text).replace("%", "%25")
