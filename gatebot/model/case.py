"""One case of a suite."""

import hashlib
import json
from collections.abc import Iterable, Mapping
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

    def format_input(self) -> str:
        """Return the input as text that is the same for equal inputs."""
        return json.dumps(self.fields.get("input"), sort_keys=True)


def compute_marks(names: Iterable[str]) -> list[str]:
    """Return a short hash of each name, sorted."""
    return sorted(hashlib.sha256(name.encode()).hexdigest()[:12] for name in names)


def mark_cases(cases: Iterable[Case]) -> list[str]:
    """Return a short hash of each case, sorted. One with a new tag or a corrected answer is still the same question."""
    return compute_marks(json.dumps(case.question(), sort_keys=True) for case in cases)
