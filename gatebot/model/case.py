"""One case of a suite."""

from collections.abc import Mapping
from typing import Any, NamedTuple

# What the folder of a task has in it.
TASK_FILE = "task.json"
FIXTURES = ("fixture", "repo_fixture")
HIDDEN = "hidden"
SOLUTION = "solution"

Question = Mapping[str, Any]  # an id and an input


class Case(NamedTuple):
    id: str
    fields: dict[str, Any]  # the whole row, which only graders see
    digest: str

    def question(self) -> Question:
        """Return all that an arm is told about the case."""
        return {"id": self.id, "input": self.fields.get("input")}
