"""Reads the parts of a GitHub workflow that doctor checks.

A part of the wrong type reads as empty: actionlint is the tool that checks a workflow's syntax.
"""

import re
from collections.abc import Iterator
from typing import Any

import yaml

from gatebot.errors import FileError
from gatebot.text import printable

MAX_CHARACTERS = 1_000_000
ADVICE = "Correct it: GitHub runs no workflow that it cannot read."


class WorkflowFile:
    """A parsed workflow."""

    def __init__(self, document: dict[Any, Any]) -> None:
        self._document = document
        self.jobs = {name: _as_mapping(job) for name, job in _as_mapping(document.get("jobs")).items()}

    def list_triggers(self) -> list[str]:
        """Return the events that start it. `on` may be one name, a list or a mapping."""
        events = self._document.get("on", self._document.get(True))  # YAML reads an unquoted `on` as true
        if not isinstance(events, list | dict):
            events = [events]
        return [event for event in events if isinstance(event, str)]

    def list_actions(self) -> list[str]:
        """Return the `uses` of each step that has one."""
        return [step["uses"] for step in self._walk_steps() if isinstance(step.get("uses"), str)]

    def runs_action_step(self, name: str) -> bool:
        """Return whether a step gives an action the input `step: NAME`, which is how gatebot's is called."""
        return any(_as_mapping(step.get("with")).get("step") == name for step in self._walk_steps())

    def mentions(self, word: str) -> bool:
        """Return whether any key or value has this word."""
        pattern = re.compile(rf"\b{re.escape(word)}\b")
        pending: list[Any] = [self._document]
        seen = set()  # an alias can repeat a part any number of times, or put it inside itself
        while pending:
            value = pending.pop()
            if id(value) in seen:
                continue
            seen.add(id(value))
            if isinstance(value, dict):
                pending += [*value.keys(), *value.values()]
            elif isinstance(value, list):
                pending += value
            elif isinstance(value, str) and pattern.search(value):
                return True
        return False

    def split_off(self, job: str) -> tuple["WorkflowFile", "WorkflowFile"]:
        """Return a workflow of this job alone, and one of all the rest."""
        others = {name: each for name, each in self.jobs.items() if name != job}
        alone = WorkflowFile({"jobs": {job: self.jobs.get(job)}})
        return alone, WorkflowFile(self._document | {"jobs": others})

    def _walk_steps(self) -> Iterator[dict[Any, Any]]:
        for job in self.jobs.values():
            if isinstance(job.get("steps"), list):
                yield from map(_as_mapping, job["steps"])


def parse_workflow(text: str, path: str) -> WorkflowFile:
    """Parse a workflow. Raise FileError unless it is a YAML mapping."""
    if len(text) > MAX_CHARACTERS:
        raise _build_error(path, f"has more than {MAX_CHARACTERS:,} characters")
    try:
        document = yaml.safe_load(text)
    except yaml.MarkedYAMLError as error:
        problem = f"is not YAML: {printable(error.problem, 200)}"
        raise _build_error(path, problem, error.problem_mark.line + 1) from error
    except yaml.YAMLError as error:
        raise _build_error(path, "is not YAML: it has a control character, or is not UTF-8") from error
    except RecursionError as error:
        raise _build_error(path, "is nested too deeply") from error
    except (ValueError, LookupError, AttributeError) as error:  # PyYAML's, for 2030-13-01 or `!!bool maybe`
        raise _build_error(path, "has a date, number or tagged value that YAML cannot read") from error
    if not isinstance(document, dict):
        raise _build_error(path, "is not a workflow: it has no `on` and no `jobs`")
    return WorkflowFile(document)


def _build_error(path: str, problem: str, line: int | None = None) -> FileError:
    return FileError("invalid-workflow", printable(path), problem, ADVICE, line)


def _as_mapping(value: object) -> dict[Any, Any]:
    return value if isinstance(value, dict) else {}
