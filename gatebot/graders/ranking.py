"""The `ranking` grader. Its classic metrics equal trec_eval's: gain is the grade, and relevant means 1 or more."""

import math
from collections.abc import Collection, Iterable, Mapping
from typing import Annotated, Any

from pydantic import BeforeValidator, Field, model_validator

from gatebot.formats.rows import MAX_SCORE, Row
from gatebot.graders.labels import Expectation, Id, Unusable, depth_of
from gatebot.jsonl import as_id
from gatebot.model.case import Case

RELEVANT = 1
Grade = Annotated[
    float, Field(ge=-MAX_SCORE, le=MAX_SCORE), BeforeValidator(lambda v: int(v) if v in (0, 1) else v)
]


class Labels(Expectation):
    """Any id that none of these names is unjudged."""

    expected: dict[str, Grade]
    hard_negatives: list[Id] = []
    ignored: list[Id] = []
    token_budget: float | None = Field(default=None, ge=0)
    tokens: dict[str, Annotated[float, Field(ge=0)]] | None = None  # what each id costs

    @model_validator(mode="after")
    def _unambiguous(self) -> "Labels":
        groups = (self.positives(), set(self.hard_negatives), set(self.ignored))
        if sum(map(len, groups)) != len(set().union(*groups)):
            raise ValueError("an id is more than one of relevant, hard negative and ignored")
        return self

    def positives(self) -> set[str]:
        return {document for document, grade in self.expected.items() if grade >= RELEVANT}

    def negatives(self) -> set[str]:
        return {*self.expected, *self.hard_negatives} - self.positives() - set(self.ignored)


def applies(case: Case, metric: str) -> bool:
    labels = Labels.of(case)
    return {
        "hard_negative_rate": bool(labels.hard_negatives),
        "pairwise_accuracy": bool(labels.positives() and labels.negatives()),
        "budget_compliance": labels.token_budget is not None,
        "candidate_misses": bool(labels.positives()),
    }.get(depth_of(metric)[0], True)


def self_reported(case: Case, metric: str) -> bool:
    labels = Labels.of(case)
    counts_itself = labels.token_budget is not None and labels.tokens is None
    return metric == "candidate_misses" or (metric == "budget_compliance" and counts_itself)


def grade(case: Case, row: Row, metrics: Collection[str]) -> None:
    """Give the row its scores, or an error if its output is no ranking."""
    labels, output = Labels.of(case), row.fields.get("output")
    # A service has only its reply to say more in.
    said = {**output, "output": output.get("ids")} if isinstance(output, dict) else row.fields
    try:
        returned = _ids(said, "output")
        row.scores = {metric: _measure(metric, returned, labels, said) for metric in metrics}
    except Unusable as fault:
        row.error = str(fault)


def _ids(said: Mapping[str, Any], key: str) -> list[str]:
    items = said.get(key)
    if isinstance(items, list):
        ids = [found for item in items if (found := as_id(item)) is not None]
        if len(ids) == len(items):
            return ids
    raise Unusable(f'"{key}" is not a list of ids')


def _measure(metric: str, returned: list[str], labels: Labels, said: Mapping[str, Any]) -> float:
    name, k = depth_of(metric)
    ignored = set(labels.ignored)
    top = [document for document in returned if document not in ignored][:k]
    match name:
        case "hard_negative_rate":  # of those that exist, so that padding the list cannot dilute it
            return _share(set(labels.hard_negatives) & set(top), set(labels.hard_negatives))
        case "unjudged":
            return _share(set(top) - labels.positives() - labels.negatives(), set(top))
        case "pairwise_accuracy":
            return _pairwise(top, labels)
        case "budget_compliance":
            return float(labels.token_budget is None or _cost(returned, labels, said) <= labels.token_budget)
        case "candidate_misses":
            return _share(labels.positives() - set(_ids(said, "candidates")), labels.positives())
    # A repeated id keeps its place, so padding a list with repeats costs rank and earns nothing.
    unseen = dict(labels.expected)
    return _classic(name, k, [unseen.pop(document, 0.0) for document in top], labels.expected.values())


def _classic(name: str, k: int | None, gains: list[float], grades: Collection[float]) -> float:
    ranks = [rank for rank, gain in enumerate(gains, 1) if gain >= RELEVANT]
    relevant = sum(grade >= RELEVANT for grade in grades)
    if name == "ndcg":
        ideal = _discounted(sorted(grades, reverse=True)[:k])
        return _discounted(gains) / ideal if ideal else 0.0
    if not ranks:
        return 0.0
    return {
        "mrr": 1 / ranks[0],
        "map": sum(found / rank for found, rank in enumerate(ranks, 1)) / relevant,
        "precision": len(ranks) / (k or 1),
        "recall": len(ranks) / relevant,
        "hit": 1.0,
    }[name]


def _discounted(gains: Iterable[float]) -> float:
    return sum(gain / math.log2(rank + 1) for rank, gain in enumerate(gains, 1) if gain > 0)


def _pairwise(top: list[str], labels: Labels) -> float:
    """A pair is right if its positive was returned, and ahead of its negative. Returning neither earns nothing."""
    positives, behind = labels.positives(), labels.negatives()
    pairs, right = len(positives) * len(behind), 0
    for document in dict.fromkeys(top):
        behind.discard(document)
        right += len(behind) * (document in positives)
    return right / pairs if pairs else 0.0


def _cost(returned: list[str], labels: Labels, said: Mapping[str, Any]) -> float:
    if labels.tokens is not None:  # an id without a price cannot be shown to fit
        return sum(labels.tokens.get(document, math.inf) for document in returned)
    tokens = said.get("tokens")
    if isinstance(tokens, bool) or not isinstance(tokens, int | float) or not 0 <= tokens <= MAX_SCORE:
        raise Unusable('"tokens" is not a count')
    return tokens


def _share(part: Collection[str], whole: Collection[str]) -> float:
    return len(part) / len(whole) if whole else 0.0
