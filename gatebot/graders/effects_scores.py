"""The labels and scores of the `effects` grader: what a client said of its writes, against what the service has."""

from typing import Any, Literal, NamedTuple

from pydantic import Field

from gatebot.graders.labels import Expectation, Unusable
from gatebot.model.base import Model
from gatebot.model.values import Route

Fault = Literal["unavailable", "dropped", "lost-reply", "rejected", "replayed", "outage"]
CLAIMS = ("ok", "queued", "failed")


class Copies(NamedTuple):
    """How many of the service's records match one item, and how many should."""

    found: int
    wanted: int


class ExpectedItems(Model):
    read: Route  # where the service lists its records
    items: list[dict[str, Any]] = Field(min_length=1)  # each must be there once, with at least these fields

    def count_copies(self, records: list[Any]) -> list[Copies]:
        """Count the copies of each distinct item."""
        copies = []
        for place, item in enumerate(self.items):
            if item not in self.items[:place]:
                found = sum(isinstance(record, dict) and item.items() <= record.items() for record in records)
                copies.append(Copies(found, self.items.count(item)))
        return copies

    def are_among(self, records: list[Any]) -> bool:
        return all(copies.found >= copies.wanted for copies in self.count_copies(records))


class EffectLabels(Expectation):
    expected: ExpectedItems
    fault: Fault | None = None


def read_claim(output: Any) -> str:
    """Return what the client said became of its write."""
    if output not in CLAIMS:
        raise Unusable('"output" is not "ok", "queued" or "failed"')
    return str(output)


def measure(labels: EffectLabels, claim: str, at_claim: list[Any], at_end: list[Any]) -> dict[str, float]:
    """Score a claim against the service's records when it was made, and once the client had finished."""
    expected = labels.expected
    persisted = expected.are_among(at_end)
    duplicates = sum(max(0, copies.found - copies.wanted) for copies in expected.count_copies(at_end))
    premature = claim == "ok" and not expected.are_among(at_claim)
    went_wrong = not persisted or duplicates > 0
    silent = premature or (went_wrong and claim != "failed")
    return {
        "silent_failures": float(silent),
        "detected": float(not silent),
        "duplicates": float(duplicates),
        "persisted": float(persisted),
        "wrongly_refused": float(claim == "failed" and (persisted or not labels.fault)),
    }
