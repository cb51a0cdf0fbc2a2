"""The `ranking` grader. Its classic metrics equal trec_eval's: gain is the grade, and relevant means 1 or more."""

import math
from collections.abc import Collection, Iterable, Mapping, Sequence
from typing import Annotated, Any, Self

from pydantic import BeforeValidator, Field, model_validator

from gatebot.formats.rows import MAX_SCORE, Row
from gatebot.graders.labels import Expectation, Id, Unusable, split_metric_name
from gatebot.graders.protocol import LabelGrader
from gatebot.jsonl import as_id
from gatebot.model.case import Case
from gatebot.model.citation import Passage

RELEVANT = 1


def _read_truth_as_number(value: Any) -> Any:
    return int(value) if isinstance(value, bool) else value


Grade = Annotated[float, Field(ge=-MAX_SCORE, le=MAX_SCORE), BeforeValidator(_read_truth_as_number)]


class RankingLabels(Expectation):
    """What is known of a query's documents. Any id that none of these names is unjudged."""

    expected: dict[str, Grade]
    hard_negatives: list[Id] = []
    ignored: list[Id] = []
    token_budget: float | None = Field(default=None, ge=0)
    tokens: dict[str, Annotated[float, Field(ge=0)]] | None = None  # what each id costs

    @model_validator(mode="after")
    def _require_one_label_each(self) -> Self:
        groups = (self.positives(), set(self.hard_negatives), set(self.ignored))
        if sum(map(len, groups)) != len(set().union(*groups)):
            raise ValueError("an id is more than one of relevant, hard negative and ignored")
        return self

    def positives(self) -> set[str]:
        return {document for document, grade in self.expected.items() if grade >= RELEVANT}

    def negatives(self) -> set[str]:
        return {*self.expected, *self.hard_negatives} - self.positives() - set(self.ignored)


class RankingGrader(LabelGrader):
    labels = RankingLabels

    def is_supported(self, case: Case, passage: Passage) -> bool:
        positives = RankingLabels.read(case).positives()
        return not positives or any(map(passage.is_in_document, positives))

    def applies(self, case: Case, metric: str) -> bool:
        match split_metric_name(metric).kind:
            case "hard_negative_rate":
                return bool(RankingLabels.read(case).hard_negatives)
            case "pairwise_accuracy":
                labels = RankingLabels.read(case)
                return bool(labels.positives() and labels.negatives())
            case "budget_compliance":
                return RankingLabels.read(case).token_budget is not None
            case "candidate_misses":
                return bool(RankingLabels.read(case).positives())
        return True

    def is_self_reported(self, metric: str, cases: Sequence[Case]) -> bool:
        if metric == "budget_compliance":  # without prices in the case, the arm counts its own tokens
            every_label = map(RankingLabels.read, cases)
            return any(labels.token_budget is not None and labels.tokens is None for labels in every_label)
        return metric == "candidate_misses"

    def score(self, case: Case, row: Row, metrics: Collection[str]) -> dict[str, float]:
        labels = RankingLabels.read(case)
        reported = _find_reported(row)
        returned = _read_ids(reported, "output")
        return {metric: _measure(metric, returned, labels, reported) for metric in metrics}

    def list_ranked_ids(self, row: Row) -> list[str] | None:
        try:
            return _read_ids(_find_reported(row), "output")
        except Unusable:
            return None


def _find_reported(row: Row) -> Mapping[str, Any]:
    output = row.fields.get("output")
    if isinstance(output, dict):  # a service has only its reply to say more in
        return {**output, "output": output.get("ids")}
    return row.fields


def _read_ids(reported: Mapping[str, Any], key: str) -> list[str]:
    items = reported.get(key)
    if isinstance(items, list):
        ids = [each for each in map(as_id, items) if each is not None]
        if len(ids) == len(items):
            return ids
    raise Unusable(f'"{key}" is not a list of ids')


def _measure(metric: str, returned: list[str], labels: RankingLabels, reported: Mapping[str, Any]) -> float:
    kind, depth = split_metric_name(metric)
    ignored = set(labels.ignored)
    top = [document for document in returned if document not in ignored][:depth]
    match kind:
        case "hard_negative_rate":  # of those that exist, so that padding the list cannot dilute it
            return _share(set(labels.hard_negatives) & set(top), set(labels.hard_negatives))
        case "unjudged":
            return _share(set(top) - labels.positives() - labels.negatives(), set(top))
        case "pairwise_accuracy":
            return _measure_pairs(top, labels)
        case "budget_compliance":
            if labels.token_budget is None:
                return 1.0
            return float(_count_tokens(returned, labels, reported) <= labels.token_budget)
        case "candidate_misses":
            missed = labels.positives() - set(_read_ids(reported, "candidates"))
            return _share(missed, labels.positives())
    # A repeated id keeps its place, so padding a list with repeats costs rank and earns nothing.
    unseen = dict(labels.expected)
    gains = [unseen.pop(document, 0.0) for document in top]
    return _measure_classic(kind, depth, gains, labels.expected.values())


def _measure_classic(kind: str, depth: int | None, gains: list[float], grades: Collection[float]) -> float:
    """Compute one of trec_eval's metrics from the gain at each rank, and all the grades that the query has."""
    if kind == "ndcg":
        ideal = _sum_discounted(sorted(grades, reverse=True)[:depth])
        return _sum_discounted(gains) / ideal if ideal else 0.0
    ranks = [rank for rank, gain in enumerate(gains, 1) if gain >= RELEVANT]
    if not ranks:
        return 0.0
    relevant = sum(grade >= RELEVANT for grade in grades)
    return {
        "mrr": 1 / ranks[0],
        "map": sum(found / rank for found, rank in enumerate(ranks, 1)) / relevant,
        "precision": len(ranks) / (depth or 1),
        "recall": len(ranks) / relevant,
        "hit": 1.0,
    }[kind]


def _sum_discounted(gains: Iterable[float]) -> float:
    return sum(gain / math.log2(rank + 1) for rank, gain in enumerate(gains, 1) if gain > 0)


def _measure_pairs(top: list[str], labels: RankingLabels) -> float:
    """Return the share of pairs whose positive came ahead of its negative. Returning neither earns nothing."""
    positives = labels.positives()
    negatives_behind = labels.negatives()
    pairs = len(positives) * len(negatives_behind)
    right = 0
    for document in dict.fromkeys(top):
        negatives_behind.discard(document)
        if document in positives:
            right += len(negatives_behind)
    return right / pairs if pairs else 0.0


def _count_tokens(returned: list[str], labels: RankingLabels, reported: Mapping[str, Any]) -> float:
    if labels.tokens is not None:  # an id without a price cannot be shown to fit
        return sum(labels.tokens.get(document, math.inf) for document in returned)
    tokens = reported.get("tokens")
    if isinstance(tokens, bool) or not isinstance(tokens, int | float) or not 0 <= tokens <= MAX_SCORE:
        raise Unusable('"tokens" is not a count')
    return tokens


def _share(part: Collection[str], whole: Collection[str]) -> float:
    return len(part) / len(whole) if whole else 0.0
