"""The `effects` grader: what a client said of its writes, held against what the service really has."""

from typing import Any, Literal

from pydantic import Field

from gatebot.graders.labels import Expectation, Unusable
from gatebot.model.base import Model
from gatebot.model.case import Case
from gatebot.model.values import Route

Fault = Literal["unavailable", "dropped", "lost-reply", "rejected", "replayed", "outage"]
CLAIMS = ("ok", "queued", "failed")


class Truth(Model):
    read: Route  # where the service lists what it holds
    items: list[dict[str, Any]] = Field(min_length=1)  # each must be there once, with at least these fields


class Labels(Expectation):
    expected: Truth
    fault: Fault | None = None


def applies(case: Case, metric: str) -> bool:
    fault = Labels.of(case).fault
    possible = fault != "rejected"
    return {"detected": bool(fault), "persisted": possible, "wrongly_refused": possible}.get(metric, True)


def claim_of(output: Any) -> str:
    if output not in CLAIMS:
        raise Unusable('"output" is not "ok", "queued" or "failed"')
    return str(output)


def copies(truth: Truth, held: list[Any]) -> list[tuple[int, int]]:
    """For each distinct item, how many records match it, and how many should."""
    wanted = truth.items
    return [
        (
            sum(isinstance(record, dict) and item.items() <= record.items() for record in held),
            wanted.count(item),
        )
        for place, item in enumerate(wanted)
        if item not in wanted[:place]
    ]


def is_persisted(truth: Truth, held: list[Any]) -> bool:
    return all(found >= wanted for found, wanted in copies(truth, held))


def measure(labels: Labels, claim: str, held_then: list[Any], held: list[Any]) -> dict[str, float]:
    """The service listed `held_then` when the claim was made, and `held` once the client had finished."""
    persisted = is_persisted(labels.expected, held)
    duplicates = sum(max(0, found - wanted) for found, wanted in copies(labels.expected, held))
    premature = claim == "ok" and not is_persisted(labels.expected, held_then)
    silent = premature or (claim != "failed" and (not persisted or duplicates > 0))
    return {
        "silent_failures": float(silent),
        "detected": float(not silent),
        "duplicates": float(duplicates),
        "persisted": float(persisted),
        "wrongly_refused": float(claim == "failed" and (persisted or not labels.fault)),
    }
