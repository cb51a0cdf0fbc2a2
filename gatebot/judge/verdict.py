"""Makes the verdict: replays the stored rounds in order, and writes down what they show."""

from collections.abc import Iterable, Mapping, Sequence

from gatebot.errors import GateError
from gatebot.judge.advice import is_promising
from gatebot.judge.confirmation import explain_confirmation, mark_confirmed_metrics
from gatebot.judge.reasons import MEASURED_BLOCKS
from gatebot.judge.replay import Replay, Stored
from gatebot.judge.step import advise_on_step, decide_step
from gatebot.judge.summary import TrialSummary, summarise_trial
from gatebot.model.base import Reason, compute_status, digest_json
from gatebot.model.config import Config
from gatebot.model.confirmation import Confirmation
from gatebot.model.gateway import Spend
from gatebot.model.plan import Plan, Population
from gatebot.model.protection import Waiver
from gatebot.model.suite import Suite
from gatebot.model.values import WEB_SCHEMES
from gatebot.model.verdict import Coverage, Digests, HoldoutKind, MetricVerdict, SuiteVerdict, Verdict
from gatebot.text import first_few

WAIVABLE = (*MEASURED_BLOCKS, "not-confirmed", "overfit", "budget-spent")
NOTHING_COMMITTED = "Commit your change: gatebot reads commits, and the head is still the base."
NOT_FRESH = Reason(
    code="missing-results",
    message="Some of this run's passes were remembered, and a pass rests on fresh runs of both arms.",
    advice="Start a new run with --no-cache.",
    status="error",
)


def compute_verdict(
    plan: Plan,
    plan_digest: str,
    stored: Stored,
    confirmation: Confirmation | None = None,
    run_problems: Sequence[Reason] = (),
    accounts: Iterable[Mapping[str, Spend]] = (),
) -> Verdict:
    """Return the verdict on a plan and its stored results.

    `run_problems` are reasons against the run as a whole, such as that it was cancelled. `accounts` say what
    each part of the run has spent, by gateway.
    """
    replay = Replay.of_plan(plan, stored)
    # No waiver lifts these.
    reasons = list(run_problems) or _replay_rounds(replay)
    reasons += plan.reasons

    if plan.recalled:
        screening = plan.recalled.screening
        found = TrialSummary(screening.metrics, screening.suites, screening.reasons)
        coverage = screening.coverage.replace(recalled=True)
        results_digest = screening.results
        confirmation = plan.recalled.confirmation or confirmation
    else:
        found, coverage = summarise_replay(plan, replay)
        results_digest = digest_json(replay.digests) if replay.digests else ""

    could_pass = not reasons and bool(plan.waiver or not found.reasons)
    if coverage.remembered and could_pass and not plan.parent:
        reasons.append(NOT_FRESH)

    blocks = [_advise_if_uncommitted(plan, reason) for reason in found.reasons]
    if plan.confirm() and not reasons and not blocks:
        blocks += explain_confirmation(plan, confirmation)
    else:
        confirmation = None

    if plan.parent:
        blocks = [advise_on_step(reason) for reason in blocks]

    waiver = _apply_waiver(plan, replay, blocks)
    waived = waiver.waived if waiver else []
    reasons += [reason for reason in blocks if reason not in waived]

    return Verdict(
        status=compute_status(reasons),
        reasons=reasons,
        promising=not plan.parent and is_promising(found.metrics, reasons),
        base=plan.base,
        head=plan.head,
        tree=plan.tree,
        protected=plan.protected,
        artifacts=plan.artifacts,
        waiver=waiver,
        metrics=mark_confirmed_metrics(plan, found.metrics, confirmation),
        suites=found.suites,
        confirmation=confirmation,
        step=decide_step(plan.parent, replay.trial, reasons) if plan.parent else None,
        spend=add_up_spend(plan, accounts),
        coverage=_add_plan_coverage(plan, coverage),
        digests=_collect_digests(plan, plan_digest, results_digest),
        created_at=plan.created_at,
        valid_until=None if plan.parent else plan.valid_until(),  # a step is no evidence
        command=_format_command(plan),
    )


def summarise_replay(plan: Plan, replay: Replay) -> tuple[TrialSummary, Coverage]:
    """Return what the replayed rounds show, and under what conditions they ran."""
    found = summarise_trial(replay.trial)
    suite_verdicts = []
    for suite_verdict, suite in zip(found.suites, replay.trial.suites, strict=True):
        population = plan.populations.get(suite_verdict.suite) or sorted(suite.ids)
        holdout = _classify_holdout(plan, suite_verdict.suite, replay.sandboxed)
        suite_verdicts.append(suite_verdict.replace(population=digest_json(population), holdout=holdout))

    coverage = compute_coverage(found)
    if replay.digests:
        suites = plan.suites().values()
        coverage = coverage.replace(
            sandboxed=replay.sandboxed,
            remembered=any(each.remembered for result in replay.rounds for each in result.passes.values()),
            network=not replay.sandboxed or any(suite.network for suite in suites),
            snapshot_pinned=all(suite.replica for suite in suites),
            holdout=_find_weakest_holdout(found.metrics, suite_verdicts),
        )
        coverage = _add_layers(plan, suite_verdicts, coverage)
    return found._replace(suites=suite_verdicts), coverage


def compute_coverage(found: TrialSummary) -> Coverage:
    """Return what the measurements themselves prove."""
    judged = [suite for suite in found.suites if suite.rounds]
    if not judged:
        return Coverage()
    return Coverage(
        measured=True,
        grading="base" if all(suite.grading == "base" for suite in judged) else "self-reported",
        run_noise_measured=all(suite.rounds > 1 for suite in judged),
    )


def compute_population_digest(populations: Mapping[str, Population], holdouts: Mapping[str, str]) -> str:
    """Return one digest of every suite's cases, holdouts included."""
    digests = {suite: digest_json(cases) for suite, cases in populations.items()}
    return digest_json([digests, dict(holdouts)])


def combine_snapshot_digests(snapshots: dict[str, str]) -> str | None:
    """Return the only snapshot's own digest, a digest of several by name, or None if there is none."""
    if len(snapshots) > 1:
        return digest_json(snapshots)
    return next(iter(snapshots.values()), None)


def _replay_rounds(replay: Replay) -> list[Reason]:
    """Replay as far as the results go, and return the reason if that is not to the end."""
    try:
        missing = replay.advance()
    except GateError as error:
        return [Reason.of(error)]
    if not missing:
        return []
    first = missing[0]
    where = ""
    if len(replay.shards[first.suite]) > 1:
        where = f" from shard {first_few([str(slot.shard) for slot in missing])}"
    reason = Reason(
        code="missing-results",
        message=f"Round {first.round} of {first.suite} has no result{where}, so the run is not finished.",
        advice="Run it again: `gatebot run` goes on from where it stopped.",
        status="error",
    )
    return [reason]


def _advise_if_uncommitted(plan: Plan, reason: Reason) -> Reason:
    """Return the reason, with the advice to commit if the base was compared with itself."""
    if reason.code == "no-improvement" and plan.base == plan.head:
        return reason.replace(advice=NOTHING_COMMITTED)
    return reason


def _apply_waiver(plan: Plan, replay: Replay, blocks: Sequence[Reason]) -> Waiver | None:
    """Return the plan's waiver with the blocks that it lifts, or None if it lifts none."""
    if not plan.waiver:
        return None
    # A base that cannot be measured would otherwise stop the pull request that repairs it.
    excused = [suite.failure for suite in replay.trial.suites if suite.failed == "base"]
    waived = [reason for reason in blocks if reason.code in WAIVABLE or reason in excused]
    if not waived:
        return None
    return plan.waiver.replace(waived=waived)


def _classify_holdout(plan: Plan, name: str, sandboxed: bool) -> HoldoutKind | None:
    """Return whether the candidate was kept from a suite's holdout, or None if it has none."""
    suite = plan.suites()[name]
    if not suite.has_holdout():
        return None
    if name in plan.sealed and plan.sealed[name].in_history:
        return "procedural"
    return "sealed" if sandboxed and is_out_of_reach(plan.config, suite) else "procedural"


def _find_weakest_holdout(metrics: list[MetricVerdict], suites: list[SuiteVerdict]) -> HoldoutKind | None:
    """Return the kind of holdout that is true of every metric that a pass would name."""
    gated = [row for row in metrics if row.goal != "watch"]
    gains = [row for row in gated if row.goal == "improve" and row.passed]
    named = {row.suite for row in gains or gated}
    kinds = {suite.holdout for suite in suites if suite.suite in named or not named}
    if None in kinds:
        return None
    return "sealed" if kinds == {"sealed"} else "procedural"


def is_out_of_reach(config: Config | None, suite: Suite) -> bool:
    """Return whether sandboxed candidate code can neither fetch a suite's holdout nor pass it on.

    A pass with the network can send the inputs home. `setup` and `dependencies` can fetch a URL without a token.
    """
    if not suite.holdout or suite.network:
        return False
    is_public = suite.holdout.source.startswith(WEB_SCHEMES) and not suite.holdout.token_env
    has_setup = bool(config and (config.setup or config.dependencies))
    return not (is_public and has_setup)


def _add_layers(plan: Plan, suites: Sequence[SuiteVerdict], coverage: Coverage) -> Coverage:
    """Return the coverage with the layers that are declared by the suites in which both arms were scored."""
    ran = [plan.suites()[suite.suite] for suite in suites if _has_scored_both_arms(suite)]
    covers = {layer for suite in ran for layer in suite.covers}
    left_out = {layer for suite in ran for layer in suite.not_covered}
    return coverage.replace(covers=sorted(covers), not_covered=sorted(left_out - covers))


def _has_scored_both_arms(suite: SuiteVerdict) -> bool:
    """Say whether each arm answered some case in every round. One that only watches can pass on errors alone."""
    has_answers = all(errored < suite.cases for errored in suite.errored.values())
    return bool(suite.rounds) and not suite.failed and has_answers


def _add_plan_coverage(plan: Plan, coverage: Coverage) -> Coverage:
    approval = plan.protected.approval if plan.protected else None
    return coverage.replace(
        skipped=plan.skipped,
        approval=approval.strength() if approval else None,
        exam_restored=plan.exam_restored,
        tests_not_run=plan.tests.reconfigured if plan.tests else [],
        tool_changes=plan.tool_changes,
    )


def add_up_spend(plan: Plan, accounts: Iterable[Mapping[str, Spend]]) -> dict[str, Spend]:
    """Return the total of these accounts, for each of the plan's gateways."""
    total = {name: Spend() for suite in plan.suites().values() for name in suite.gateways}
    for account in accounts:
        for name, spend in account.items():
            total[name] = total.get(name, Spend()) + spend
    return total


def _collect_digests(plan: Plan, plan_digest: str, results_digest: str) -> Digests:
    return Digests(
        plan=plan_digest,
        exam=plan.exam,
        population=None if plan.skipped else compute_population_digest(plan.populations, plan.holdouts),
        snapshot=combine_snapshot_digests(plan.snapshots),
        results=results_digest or None,
    )


def _format_command(plan: Plan) -> str:
    """Return the command that reproduces the run."""
    commits = f"{plan.base[:12]} {plan.head[:12]}"
    if plan.parent:
        return f"gatebot try {commits}"
    if plan.demand == "protect":
        return f"gatebot protect {commits}"
    command = f"gatebot gate {commits} --seed {plan.seed}"
    if plan.demand == "improve":
        return command
    return f"{command} --{plan.demand}"
