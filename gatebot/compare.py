"""The paired rule on results that already exist."""

import contextlib
import gc
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

from gatebot.errors import GateError
from gatebot.files import read_bytes
from gatebot.formats import READERS
from gatebot.formats.rows import Row, check_ids, collect
from gatebot.jsonl import as_id
from gatebot.judge.findings import findings
from gatebot.judge.terms import Terms
from gatebot.judge.trial import Trial
from gatebot.judge.verdict import coverage_of
from gatebot.model.base import Reason, status_of
from gatebot.model.metrics import Metric, with_built_ins
from gatebot.model.results import Pass
from gatebot.model.suite import Format
from gatebot.model.values import MAX_ROUNDS
from gatebot.model.verdict import Verdict
from gatebot.text import counted, first_few, printable

SUITE = "compare"
NO_FIELDS: Mapping[str, Any] = {}
ROW_ADVICE = 'Write rows such as {"id": "q1", "scores": {"f1": 1}}.'
FLAG_ADVICE = {
    "too-few-cases": "Add cases, or pass `--claim panel` to speak of this case alone.",
    "too-many-errors": "Fix those cases, or raise `--max-errors`.",
    "case-errors": "Fix those cases, or give them a score with `--worst`.",
}


@contextlib.contextmanager
def _collector_paused() -> Iterator[None]:
    """Rows hold no cycles, and the collector would walk them again and again as they pile up."""
    gc.disable()
    try:
        yield
    finally:
        gc.enable()


class ResultsFile:
    def __init__(self, path: Path, format: Format | None) -> None:
        self.name = printable(str(path))
        self.reader = READERS[format or ("csv" if path.suffix.lower() in (".csv", ".tsv") else "jsonl")]
        self.rounds: dict[str, list[Row]] = defaultdict(list)
        for row in self.reader.read(read_bytes(path), self.name):
            number = "1" if row.round is None else as_id(row.round)
            if number is None:
                raise GateError(
                    "invalid-results", f"{row.where(self.name)} has a round that is no whole number."
                )
            if format != "trec":
                row.fields = NO_FIELDS  # only graders read these, and they are most of the memory
            self.rounds[number].append(row)
        if not self.rounds:
            raise GateError("no-cases", f"{self.name} has no rows.")
        if len(self.rounds) > MAX_ROUNDS:
            raise GateError("too-large", f"{self.name} has more than the limit of {MAX_ROUNDS:,} rounds.")

    def rows(self) -> list[Row]:
        return [row for rows in self.rounds.values() for row in rows]

    def ids(self) -> dict[str, None]:
        return dict.fromkeys(row.id for row in self.rows())

    def metrics(self) -> list[str]:
        """Those judged by default."""
        found = self.reader.metrics or dict.fromkeys(name for row in self.rows() for name in row.scores)
        if found:
            return list(found)
        if errored := next((row for row in self.rows() if row.error is not None), None):
            said = printable(errored.error or "", 200)
            raise GateError("too-many-errors", f"{self.name} has no scores, only errors such as: {said}")
        raise GateError("missing-metric", f"{self.name} has no scores.", ROW_ADVICE)

    def as_pass(self, number: str, metrics: Sequence[str]) -> Pass:
        try:
            check_ids(self.rounds[number], self.name)
            return collect(self.rounds[number], metrics, self.name)
        except GateError as error:
            return Pass(failure=Reason.of(error))


@_collector_paused()
def compare(
    base_file: Path,
    candidate_file: Path,
    format: Format | None,
    names: Sequence[str],
    settings: Mapping[str, Any],
    alpha: float,
    max_errors: float,
    qrels: Path | None = None,
) -> Verdict:
    """Judge each named metric, or the base's default ones, with the same settings."""
    base, candidate = ResultsFile(base_file, format), ResultsFile(candidate_file, format)
    if base.rounds.keys() != candidate.rounds.keys():
        raise GateError(
            "round-mismatch",
            f"{base.name} has the rounds {first_few(base.rounds, 12)}, "
            f"and {candidate.name} has {first_few(candidate.rounds, 12)}.",
            "Rounds are paired by number, so both files need the same ones.",
        )
    names = list(dict.fromkeys(names)) or base.metrics()
    ids = _grade(qrels, base.rows() + candidate.rows(), names) if qrels else _population(base, candidate)
    suite_keys = {"format": base.reader.format, "grader": "ranking" if qrels else None}
    shown = {
        name: {"better": "lower"} for row in base.rows() + candidate.rows() for name in row.lower_is_better
    }
    stated = {name: {**shown.get(name, {}), **settings} for name in names}
    terms = Terms(
        suite=SUITE,
        metrics={name: Metric(**with_built_ins(name, suite_keys, stated[name])) for name in names},
        ids=ids,
        looks={len(base.rounds): 1.0},
        alpha=alpha,
        max_errors=max_errors,
        grading="base" if qrels else "self-reported",
        whole=True,
    )
    trial = Trial([terms])
    for number in sorted(base.rounds, key=lambda number: (len(number), number)):
        if suite := trial.next_suite():
            suite.add(base.as_pass(number, names), candidate.as_pass(number, names))
    found = findings(trial)
    return Verdict(
        status=status_of(found.reasons),
        reasons=[_advised(reason) for reason in found.reasons],
        metrics=found.metrics,
        suites=found.suites,
        coverage=coverage_of(found),
    )


def _advised(reason: Reason) -> Reason:
    """The judge's advice speaks of suites and pull requests, and here there are only flags."""
    return reason.replace(advice=FLAG_ADVICE.get(reason.code) or reason.advice)


def _population(base: ResultsFile, candidate: ResultsFile) -> list[str]:
    ids, theirs = base.ids(), candidate.ids()
    strangers = [case for case in theirs if case not in ids]
    # A few new cases are ignored, but this is no comparison.
    if len(strangers) > len(ids) or len(strangers) == len(theirs):
        raise GateError(
            "case-mismatch",
            f"{base.name} has {counted(len(ids), 'case')} ({first_few(ids, 2)}), "
            f"and lacks {len(strangers):,} that {candidate.name} has ({first_few(strangers, 2)}).",
            "Check that the base's file is whole, and that both name their cases alike.",
        )
    return list(ids)


def _grade(qrels: Path, rows: list[Row], metrics: Sequence[str]) -> list[str]:
    """Score each ranking. The population is the judged queries, whatever the runs answer."""
    from gatebot.formats.qrels import parse_qrels
    from gatebot.graders import ranking
    from gatebot.model.case import Case

    name = printable(str(qrels))
    judged = parse_qrels(read_bytes(qrels), name)
    cases = {query: Case(query, {"expected": grades}, "") for query, grades in judged.items()}
    for metric in metrics:
        if not any(ranking.applies(case, metric) for case in cases.values()):
            raise GateError("missing-metric", f"{printable(metric)} needs labels that {name} does not have.")
    for row in rows:
        if row.id in cases:
            ranking.grade(cases[row.id], row, metrics)
        else:
            row.error = "it is not judged"
    return list(cases)
