"""Using a suite's grader: checking cases before a run, and turning a pass into scores."""

import json
from collections.abc import Sequence
from dataclasses import replace

from gatebot.arm.arm_pass import ArmPass
from gatebot.arm.exchange import blame_the_arm
from gatebot.errors import GateError
from gatebot.formats.rows import Row, collect_scores, orient_likelihoods
from gatebot.graders.table import find_grader
from gatebot.model.case import Case
from gatebot.model.groups import collect_field, list_group_fields
from gatebot.model.metrics import INSTRUCTIONS, MODEL_CALLS, MODEL_TOKENS, MODEL_USAGE, USAGE
from gatebot.model.results import Pass
from gatebot.model.suite import Suite
from gatebot.text import printable


def check_cases(suite: Suite, cases: Sequence[Case]) -> None:
    """Raise if a case cannot be graded, or a metric applies to none. Finding that out should not cost a run."""
    if not cases:
        return
    grader = find_grader(suite)
    for case in cases:
        grader.check_case(case)
    for metric in suite.scored_metrics():
        if not any(grader.applies(case, metric) for case in cases):
            raise GateError(
                "no-cases",
                f"No case has the labels that {printable(metric)} needs.",
                "Label some, or drop the metric.",
            )


def collect_answers(arm_pass: ArmPass, cases: Sequence[Case]) -> list[Row]:
    """Have the arm answer the cases. Raise `Failed` if the pass as a whole is of no use."""
    # Counting instructions slows a command, so anything else is measured in a run of its own.
    uncounted = [metric for metric in arm_pass.measured if metric != INSTRUCTIONS]
    rows = _collect_batches(replace(arm_pass, measured=uncounted) if uncounted else arm_pass, cases)
    if uncounted and INSTRUCTIONS in arm_pass.measured:
        counted = _collect_batches(replace(arm_pass, measured=[INSTRUCTIONS]), cases)
        _add_counts(arm_pass.suite, rows, counted)
    if arm_pass.gateways:
        usage = arm_pass.gateways.replies.count_arm_usage()
        totals = {MODEL_CALLS: float(usage.calls), MODEL_TOKENS: float(usage.tokens)}
        for row in rows:
            row.add_measured(totals)
    return rows


def _collect_batches(arm_pass: ArmPass, cases: Sequence[Case]) -> list[Row]:
    grader = find_grader(arm_pass.suite)
    return [
        row for batch in arm_pass.split_into_batches(cases) for row in grader.collect_answers(arm_pass, batch)
    ]


def _add_counts(suite: Suite, rows: list[Row], counted: list[Row]) -> None:
    """Give each row the count of the counted run. That run must answer alike, or it could skip the work."""
    counted_by_id = {row.id: row for row in counted}
    for row in rows:
        other = counted_by_id.get(row.id) or Row(row.id, error="missing")
        if row.error is not None:
            continue
        if other.error is not None:
            row.error = f"while its instructions were counted: {other.error}"
        elif suite.grader and _describe_answer(row) != _describe_answer(other):
            row.error = "it answered otherwise while its instructions were counted"
        else:
            assert other.measured
            row.add_measured({INSTRUCTIONS: other.measured[INSTRUCTIONS]})


def _describe_answer(row: Row) -> str:
    graded = {name: value for name, value in (row.measured or {}).items() if name not in USAGE}
    return json.dumps([row.fields.get("output"), row.later_outputs, graded], sort_keys=True)


def list_reported_metrics(arm_pass: ArmPass, cases: Sequence[Case]) -> set[str]:
    """Have the arm answer, and return the names of the scores that it or the grader gives."""
    rows = collect_answers(arm_pass, cases)
    _grade_answered(arm_pass, cases, rows)
    return {name for row in rows for name, score in row.scores.items() if score is not None}


def _grade_answered(arm_pass: ArmPass, cases: Sequence[Case], rows: list[Row]) -> None:
    answered = [row for row in rows if row.error is None]
    if answered:
        find_grader(arm_pass.suite).grade(arm_pass, {case.id: case for case in cases}, answered)


def score_answers(arm_pass: ArmPass, cases: Sequence[Case], rows: list[Row]) -> Pass:
    """Grade an arm's answers. Raise `Failed` if they are of no use, or `Outage` if the grader itself fails."""
    suite = arm_pass.suite
    grader = find_grader(suite)
    _grade_answered(arm_pass, cases, rows)
    for row in rows:
        if row.error:
            row.error = arm_pass.masks.apply(row.error)

    source = "the service's replies" if suite.request else "the output of `run`"
    with blame_the_arm():
        _require_known_directions(rows, suite)
        result = collect_scores(rows, suite.metrics, grader.scores_source or source)
    result = orient_likelihoods(result, suite.metrics, suite.format)
    exempt = {}
    for metric in suite.metrics:
        ids = [case.id for case in cases if not grader.applies(case, metric)]
        if ids:
            exempt[metric] = ids
    own = [metric for metric in suite.usage_metrics() if metric not in arm_pass.measured]
    self_reported = [name for name in (*suite.scored_metrics(), *own) if grader.is_self_reported(name, cases)]
    # A case's own field wins over what its row says.
    sources = [(case.id, case.fields) for case in cases] + [(row.id, row.metadata) for row in rows]
    fields = list_group_fields(suite.cluster, suite.metrics.values())
    groups = {field: collect_field(sources, field) for field in fields}
    totals = [metric for metric in MODEL_USAGE if suite.gateways and metric in suite.metrics]
    if not arm_pass.starts_for_each_case:
        totals += arm_pass.measured
    return result.replace(
        exempt=exempt,
        groups=groups,
        self_reported=self_reported,
        totals=totals,
        measured=list(arm_pass.measured),
    )


def _require_known_directions(rows: list[Row], suite: Suite) -> None:
    """Raise if the tool's file shows that a metric is better lower, and the suite would reward a higher one."""
    for name in sorted({name for row in rows for name in row.lower_is_better}):
        metric = suite.metrics.get(name)
        if metric and metric.better == "higher" and metric.goal != "watch":
            raise GateError(
                "invalid-config",
                f"its results show that {printable(name, 80)} is better lower, and the suite has it as higher.",
                'Give the metric `better = "lower"` and a `worst`.',
            )
