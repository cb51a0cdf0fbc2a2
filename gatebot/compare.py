"""Read two files of results that already exist, and have the judge compare them."""

import contextlib
import gc
import itertools
import operator
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import cached_property
from pathlib import Path
from typing import Any

from pydantic import ValidationError

from gatebot.errors import FileError, GateError
from gatebot.files import read_bytes
from gatebot.formats import READERS
from gatebot.formats.folders import join_reports
from gatebot.formats.rows import (
    Row,
    check_ids,
    collect_scores,
    describe_unit,
    list_full_ids,
    orient_likelihoods,
)
from gatebot.jsonl import as_id
from gatebot.judge.comparison import judge_comparison
from gatebot.judge.identity import find_renames, require_same_unit
from gatebot.judge.terms import Terms
from gatebot.model.base import Reason
from gatebot.model.catalog import QRELS_GRADER
from gatebot.model.groups import FieldValues, collect_field, list_group_fields, read_field
from gatebot.model.metrics import Metric, add_built_in_keys
from gatebot.model.parse import explain_invalid
from gatebot.model.results import Pass
from gatebot.model.suite import Format
from gatebot.model.values import MAX_ROUNDS
from gatebot.model.verdict import Verdict
from gatebot.text import counted, first_few, printable

SUITE = "compare"
NO_FIELDS: Mapping[str, Any] = {}
ROW_ADVICE = 'Write rows such as {"id": "q1", "scores": {"f1": 1}}.'


class ResultsFile:
    """One arm's file, read into rows and grouped by round."""

    def __init__(self, path: Path, format: Format | None, group_fields: Sequence[str]) -> None:
        """Read the file. `group_fields` are those that `--cluster` and `--each` name."""
        if format is None:
            format = "csv" if path.suffix.lower() in (".csv", ".tsv") else "jsonl"
        self.name = printable(str(path))
        self.reader = READERS[format]
        self.group_fields = group_fields
        self.rounds: dict[str, list[Row]] = defaultdict(list)
        self._add_rows(self._read_rows(path))
        if not self.rounds:
            raise FileError("no-cases", self.name, "has no rows")
        if len(self.rounds) > MAX_ROUNDS:
            raise FileError("too-large", self.name, f"has more than the limit of {MAX_ROUNDS:,} rounds")

    def _read_rows(self, path: Path) -> Iterator[Row]:
        is_folder = self.reader.reads_folders and path.is_dir()
        data = join_reports(path, self.name) if is_folder else read_bytes(path)
        return self.reader.read(data, self.name, details=bool(self.group_fields))

    def _add_rows(self, rows: Iterable[Row]) -> None:
        """Sort the rows into rounds, and drop what a comparison does not read, which is most of their memory."""
        keeps_fields = self.reader.format == "trec"  # for its grader
        for stated, same_round in itertools.groupby(rows, operator.attrgetter("round")):
            number = "1" if stated is None else as_id(stated)
            for row in same_round:
                if number is None:
                    raise GateError(
                        "invalid-results", f"{row.where(self.name)} has a round that is no whole number."
                    )
                if not keeps_fields:
                    row.fields = NO_FIELDS
                row.metadata = self._pick_group_fields(row) if self.group_fields else NO_FIELDS
                row.texts = None
                self.rounds[number].append(row)

    def _pick_group_fields(self, row: Row) -> dict[str, list[str]]:
        return {name: read_field(row.metadata, name) for name in self.group_fields}

    @cached_property
    def rows(self) -> list[Row]:
        return list(itertools.chain.from_iterable(self.rounds.values()))

    def list_ids(self) -> list[str]:
        """Return each case's id once, in order of appearance."""
        return list(dict.fromkeys([row.id for row in self.rows]))

    def list_default_metrics(self) -> list[str]:
        """Return the format's main metrics, or else all that the file has. Raise if it has none."""
        if self.reader.metrics:
            return list(self.reader.metrics)
        rows = self.rows
        grouping = {name.lower() for name in self.group_fields}  # in CSV these are columns too
        reported = dict.fromkeys(itertools.chain.from_iterable([row.scores for row in rows]))
        names = [name for name in reported if name not in grouping]
        if names:
            return names
        for row in rows:
            if row.error is not None:
                example = printable(row.error, 200)
                raise GateError(
                    "too-many-errors", f"{self.name} has no scores, only errors such as: {example}"
                )
        raise FileError("missing-metric", self.name, "has no scores", ROW_ADVICE)

    def build_pass(self, number: str, metrics: Mapping[str, Metric]) -> Pass:
        """Return one round's rows as a pass. Unusable rows make a failed pass, for the judge to blame on an arm."""
        try:
            check_ids(self.rounds[number], self.name)
            result = collect_scores(self.rounds[number], metrics, self.name)
            return orient_likelihoods(result, metrics, self.reader.format).replace(groups=self._groups)
        except GateError as error:
            return Pass(failure=Reason.of(error))

    @cached_property
    def _groups(self) -> dict[str, FieldValues]:
        """Each grouping field's values. Any round may give them, since a row that errored often has none."""
        rows = self.rows
        return {
            name: collect_field(((row.id, row.metadata) for row in rows), name) for name in self.group_fields
        }


@contextlib.contextmanager
def _pause_garbage_collection() -> Iterator[None]:
    """Turn the cycle collector off. Rows have no cycles, and it would walk them again and again as they pile up."""
    gc.disable()
    try:
        yield
    finally:
        gc.enable()


@_pause_garbage_collection()
def compare_files(
    base_file: Path,
    candidate_file: Path,
    format: Format | None,
    names: Sequence[str],
    settings: Mapping[str, Any],
    alpha: float,
    max_errors: float,
    qrels: Path | None = None,
    cluster: str | None = None,
) -> Verdict:
    """Return the verdict on the named metrics, or on the base's default ones. All get the same `settings`."""
    group_fields = list_group_fields(cluster, [Metric(**settings)])
    base = ResultsFile(base_file, format, group_fields)
    candidate = ResultsFile(candidate_file, format, [])  # it has no say in how cases are grouped
    require_same_unit(describe_unit(base.rows), describe_unit(candidate.rows))
    _require_same_rounds(base, candidate)
    names = list(dict.fromkeys(names)) or base.list_default_metrics()
    rows = base.rows + candidate.rows
    ids = _grade_rankings(qrels, rows, names) if qrels else _find_population(base, candidate)
    suite_keys = {"format": base.reader.format, "grader": QRELS_GRADER if qrels else None}
    metrics = _build_metrics(names, settings, suite_keys, rows)
    terms = Terms(
        suite=SUITE,
        metrics=metrics,
        ids=ids,
        looks={len(base.rounds): 1.0},  # all the rounds exist already, so one look gets the whole of alpha
        alpha=alpha,
        max_errors=max_errors,
        grading="base" if qrels else "self-reported",
        whole=True,
        cluster=cluster,
    )
    numbers = sorted(base.rounds, key=lambda number: (len(number), number))  # "9" comes before "10"
    rounds = ((base.build_pass(number, metrics), candidate.build_pass(number, metrics)) for number in numbers)
    return judge_comparison(terms, rounds)


def _require_same_rounds(base: ResultsFile, candidate: ResultsFile) -> None:
    if base.rounds.keys() != candidate.rounds.keys():
        raise GateError(
            "round-mismatch",
            f"{base.name} has the rounds {first_few(base.rounds, 12)}, "
            f"and {candidate.name} has {first_few(candidate.rounds, 12)}.",
            "Rounds are paired by number, so both files need the same ones.",
        )


def _build_metrics(
    names: Sequence[str], settings: Mapping[str, Any], suite_keys: Mapping[str, Any], rows: list[Row]
) -> dict[str, Metric]:
    """Return each metric's settings: the user's flags, over what the files say, over what gatebot knows."""
    lower_is_better = {name for row in rows for name in row.lower_is_better}
    metrics = {}
    for name in names:
        stated = dict(settings)
        if name in lower_is_better:
            stated.setdefault("better", "lower")
        try:
            metrics[name] = Metric(**add_built_in_keys(name, suite_keys, stated))
        except ValidationError as error:  # flags can be at odds with a direction that only the files give
            raise GateError("usage", f"{printable(name, 80)}: {explain_invalid(error, Metric)}") from error
    return metrics


def _find_population(base: ResultsFile, candidate: ResultsFile) -> list[str]:
    """Return the base's cases. A few others in the candidate's file are ignored; raise if there are too many."""
    base_ids = base.list_ids()
    candidate_ids = candidate.list_ids()
    rows = candidate.rows
    renames = find_renames(list_full_ids(base.rows), list_full_ids(rows), rows[0].numbered)
    # The judge blocks for a failure among the others.
    known = {*base_ids, *(row.id for row in rows if row.failed)}
    unknown = [case for case in candidate_ids if renames.get(case, case) not in known]
    if len(unknown) > len(base_ids) or len(unknown) == len(candidate_ids):
        raise GateError(
            "case-mismatch",
            f"{base.name} has {counted(len(base_ids), 'case')} ({first_few(base_ids, 2)}), "
            f"and lacks {len(unknown):,} that {candidate.name} has ({first_few(unknown, 2)}).",
            "Check that the base's file is whole, and that both name their cases alike.",
        )
    return base_ids


def _grade_rankings(qrels: Path, rows: list[Row], metrics: Sequence[str]) -> list[str]:
    """Score each row's ranking, and return the population: the judged queries, whatever the runs answer."""
    # Only the trec format needs the graders, and start-up is most of a small comparison's time.
    from gatebot.graders.trec_runs import grade_against_qrels

    return grade_against_qrels(read_bytes(qrels), printable(str(qrels)), rows, metrics)
