"""Using a suite's grader: checking cases before a run, and turning a pass into scores."""

from collections.abc import Sequence

from gatebot.arm.arm_pass import ArmPass
from gatebot.arm.exchange import blame_the_arm
from gatebot.errors import GateError
from gatebot.formats.rows import Row, collect_scores
from gatebot.graders.table import find_grader
from gatebot.model.case import Case
from gatebot.model.groups import collect_field, list_group_fields
from gatebot.model.metrics import MODEL_CALLS, MODEL_TOKENS, MODEL_USAGE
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
    grader = find_grader(arm_pass.suite)
    rows: list[Row] = []
    for batch in arm_pass.split_into_batches(cases):
        rows += grader.collect_answers(arm_pass, batch)
    if arm_pass.gateways:
        usage = arm_pass.gateways.replies.count_arm_usage()
        totals = {MODEL_CALLS: float(usage.calls), MODEL_TOKENS: float(usage.tokens)}
        for row in rows:
            row.measured = {**(row.measured or {}), **totals}
    return rows


def score_answers(arm_pass: ArmPass, cases: Sequence[Case], rows: list[Row]) -> Pass:
    """Grade an arm's answers. Raise `Failed` if they are of no use, or `Outage` if the grader itself fails."""
    suite = arm_pass.suite
    grader = find_grader(suite)
    answered = [row for row in rows if row.error is None]
    if answered:
        grader.grade(arm_pass, {case.id: case for case in cases}, answered)
    for row in rows:
        if row.error:
            row.error = arm_pass.masks.apply(row.error)

    source = "the service's replies" if suite.request else "the output of `run`"
    with blame_the_arm():
        _require_known_directions(rows, suite)
        result = collect_scores(rows, suite.metrics, grader.scores_source or source)
    exempt = {}
    for metric in suite.metrics:
        ids = [case.id for case in cases if not grader.applies(case, metric)]
        if ids:
            exempt[metric] = ids
    self_reported = [metric for metric in suite.scored_metrics() if grader.is_self_reported(metric, cases)]
    # A case's own field wins over what its row says.
    sources = [(case.id, case.fields) for case in cases] + [(row.id, row.metadata) for row in rows]
    fields = list_group_fields(suite.cluster, suite.metrics.values())
    groups = {field: collect_field(sources, field) for field in fields}
    totals = [metric for metric in MODEL_USAGE if suite.gateways and metric in suite.metrics]
    return result.replace(exempt=exempt, groups=groups, self_reported=self_reported, totals=totals)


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
