"""Choose the cases whose answers the comment and the page show."""

from collections import defaultdict
from collections.abc import Iterator
from typing import NamedTuple

from gatebot.graders.labels import split_metric_name
from gatebot.judge.moves import find_moves
from gatebot.model.metrics import TIMINGS
from gatebot.model.outputs import CaseOutput
from gatebot.model.results import Pass, Round
from gatebot.model.verdict import MetricVerdict
from gatebot.report.judged_rounds import JudgedMetric, JudgedRounds

MAX_WITHIN_NOISE = 20


class ArmAnswer(NamedTuple):
    score: float  # in the round that is shown
    texts: CaseOutput
    error: str | None


class CaseAnswers(NamedTuple):
    """Both arms' answers to one case, in the round that shows its move best."""

    id: str
    metric: MetricVerdict
    is_worse: bool
    has_moved: bool  # by more than its noise
    round: int
    base: ArmAnswer
    candidate: ArmAnswer

    @property
    def move(self) -> str:
        direction = "worse" if self.is_worse else "better"
        return direction if self.has_moved else f"{direction}, within noise"

    @property
    def question(self) -> CaseOutput:
        """The texts that have the input and the expected value: the base's, unless it left none."""
        return self.candidate.texts if self.base.texts == CaseOutput() else self.base.texts

    @property
    def rankings(self) -> tuple[list[str], list[str]] | None:
        """Both arms' ids, as deep as the metric looks, if the answers are rankings."""
        base, candidate = self.base.texts.ranked, self.candidate.texts.ranked
        if base is None and candidate is None:
            return None
        depth = split_metric_name(self.metric.metric).depth
        return (base or [])[:depth], (candidate or [])[:depth]


def list_answers(judged: JudgedRounds) -> list[CaseAnswers]:
    """Return each case that moved, losses first, and then a few that differ within their noise."""
    by_metric = [answers for metric in judged.metrics for answers in _list_for_metric(metric, judged.rounds)]
    by_metric.sort(key=lambda answers: (not answers.has_moved, not answers.is_worse))
    by_case: dict[tuple[str, str], CaseAnswers] = {}
    for answers in by_metric:
        by_case.setdefault((answers.metric.suite, answers.id), answers)
    moved = sum(answers.has_moved for answers in by_case.values())
    return list(by_case.values())[: moved + MAX_WITHIN_NOISE]


def _list_for_metric(metric: JudgedMetric, rounds: list[Round]) -> Iterator[CaseAnswers]:
    """Yield the cases that differ on one metric and have outputs, the largest difference first."""
    row, _, trial = metric
    rounds_by_case: dict[str, list[Round]] = defaultdict(list)
    for stored in rounds:
        is_of_answers = row.metric not in (*stored.base.totals, *stored.base.measured)
        if stored.suite == row.suite and stored.round <= row.rounds and is_of_answers:
            for case in stored.base.outputs.keys() | stored.candidate.outputs.keys():
                rounds_by_case[case].append(stored)
    if not rounds_by_case:
        return
    moves = find_moves(trial, row.rounds)
    tolerance = trial.compute_tolerance()
    within_noise = [] if row.metric in TIMINGS else moves.rank(0)  # no two timings are equal
    for index in moves.rank(-1) + moves.rank(1) + within_noise:
        case = trial.ids[index]
        if case not in rounds_by_case or not (moves.direction[index] or abs(moves.gain[index]) > tolerance):
            continue
        gains = [each.difference[index] * moves.gain[index] for each in trial.rounds]
        stored = max(rounds_by_case[case], key=lambda each: gains[each.round - 1])
        paired = trial.rounds[stored.round - 1]
        yield CaseAnswers(
            id=case,
            metric=row,
            is_worse=bool(moves.gain[index] < 0),
            has_moved=bool(moves.direction[index]),
            round=stored.round,
            base=_find_answer(stored.base, case, float(paired.base[index])),
            candidate=_find_answer(stored.candidate, case, float(paired.candidate[index])),
        )


def _find_answer(result: Pass, case: str, score: float) -> ArmAnswer:
    return ArmAnswer(score, result.outputs.get(case, CaseOutput()), result.errors.get(case))
