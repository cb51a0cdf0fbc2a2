"""Stage 3: replay the stored rounds in order, and write down what they show."""

from collections.abc import Mapping, Sequence

from gatebot.errors import GateError
from gatebot.judge.confirmation import confirmation_reasons
from gatebot.judge.findings import Findings, findings
from gatebot.judge.replay import Replay, Slot, Stored
from gatebot.model.base import Reason, digest_json, status_of
from gatebot.model.confirmation import Confirmation
from gatebot.model.plan import Plan, Population
from gatebot.model.suite import Suite
from gatebot.model.values import WEB
from gatebot.model.verdict import Coverage, Digests, Verdict
from gatebot.text import first_few

MEASURED_BLOCKS = ("no-improvement", "regression", "inconclusive", "out-of-bounds", "too-many-regressed")
WAIVABLE = (*MEASURED_BLOCKS, "not-confirmed", "budget-spent")
NOTHING_COMMITTED = "Commit your change: gatebot reads commits, and the head is still the base."


def judge(
    plan: Plan,
    plan_digest: str,
    stored: Stored,
    confirmation: Confirmation | None = None,
    objections: Sequence[Reason] = (),
) -> Verdict:
    """`objections` are what is wrong with the run as a whole, such as that it was cancelled."""
    replay = Replay(plan, stored)
    reasons = [*(objections or _gaps(replay)), *plan.reasons]
    if plan.recalled:
        screening = plan.recalled.screening
        found = Findings(screening.metrics, screening.suites, screening.reasons)
        coverage, results = screening.coverage.replace(recalled=True), screening.results
        confirmation = plan.recalled.confirmation or confirmation
    else:
        found, coverage = measured(plan, replay)
        results = digest_json(replay.digests) if replay.digests else ""

    blocks = [
        reason.replace(advice=NOTHING_COMMITTED)
        if reason.code == "no-improvement" and plan.base == plan.head
        else reason
        for reason in found.reasons
    ]
    confirming = plan.confirm() and not reasons and not blocks
    if confirming:
        blocks += confirmation_reasons(confirmation)
    base_failed = any(suite.failed == "base" for suite in found.suites)
    waived = [
        r for r in blocks if plan.waiver and (r.code in WAIVABLE or (base_failed and r in found.reasons))
    ]
    reasons += [reason for reason in blocks if reason not in waived]
    approval = plan.protected and plan.protected.approval
    return Verdict(
        status=status_of(reasons),
        reasons=reasons,
        base=plan.base,
        head=plan.head,
        tree=plan.tree,
        protected=plan.protected,
        artifacts=plan.artifacts,
        waiver=plan.waiver.replace(waived=waived) if plan.waiver and waived else None,
        metrics=found.metrics,
        suites=found.suites,
        confirmation=confirmation if confirming else None,
        coverage=coverage.replace(
            skipped=plan.skipped,
            approval=approval.strength() if approval else None,
            exam_restored=plan.exam_restored,
        ),
        digests=Digests(
            plan=plan_digest,
            exam=plan.exam,
            population=None if plan.skipped else population_digest(plan.populations, plan.holdouts),
            snapshot=snapshot_digest(plan.snapshots),
            results=results or None,
        ),
        created_at=plan.created_at,
        valid_until=plan.valid_until(),
        command=_command(plan),
    )


def _gaps(replay: Replay) -> list[Reason]:
    try:
        lacking = replay.advance()
    except GateError as error:
        return [Reason.of(error)]
    return [_unfinished(lacking, sharded=len(replay.shards[lacking[0].suite]) > 1)] if lacking else []


def _unfinished(lacking: list[Slot], sharded: bool) -> Reason:
    where = f" from shard {first_few([str(slot.shard) for slot in lacking])}" if sharded else ""
    return Reason(
        code="missing-results",
        message=f"Round {lacking[0].round} of {lacking[0].suite} has no result{where}, so the run is not finished.",
        advice="Run it again: `gatebot run` goes on from where it stopped.",
        status="error",
    )


def measured(plan: Plan, replay: Replay) -> tuple[Findings, Coverage]:
    """What the rounds that were replayed show, and under what conditions."""
    found = findings(replay.trial)
    rows = [
        row.replace(population=digest_json(plan.populations.get(row.suite) or sorted(suite.ids)))
        for row, suite in zip(found.suites, replay.trial.suites, strict=True)
    ]
    coverage, suites = coverage_of(found), plan.suites().values()
    if replay.digests:
        held_out = [suite for suite in suites if suite.split or suite.holdout]
        sealed = replay.sandboxed and all(_is_out_of_reach(plan, suite) for suite in held_out)
        coverage = coverage.replace(
            sandboxed=replay.sandboxed,
            network=not replay.sandboxed or any(suite.network for suite in suites),
            snapshot_pinned=all(suite.replica for suite in suites),
            holdout=("sealed" if sealed else "procedural") if held_out else None,
        )
    return found._replace(suites=rows), coverage


def _is_out_of_reach(plan: Plan, suite: Suite) -> bool:
    """A pass with the network can send the inputs home, and `setup` can fetch a URL that needs no token."""
    if not suite.holdout or suite.network:
        return False
    public = suite.holdout.source.startswith(WEB) and not suite.holdout.token_env
    return not (public and plan.config and plan.config.setup)


def coverage_of(found: Findings) -> Coverage:
    """What the measurements themselves prove."""
    judged = [suite for suite in found.suites if suite.rounds]
    if not judged:
        return Coverage()
    return Coverage(
        measured=True,
        grading="base" if all(suite.grading == "base" for suite in judged) else "self-reported",
        run_noise_measured=all(suite.rounds > 1 for suite in judged),
    )


def population_digest(populations: Mapping[str, Population], holdouts: Mapping[str, str]) -> str:
    return digest_json([{suite: digest_json(cases) for suite, cases in populations.items()}, dict(holdouts)])


def snapshot_digest(snapshots: dict[str, str]) -> str | None:
    return digest_json(snapshots) if len(snapshots) > 1 else next(iter(snapshots.values()), None)


def _command(plan: Plan) -> str:
    commits = f"{plan.base[:12]} {plan.head[:12]}"
    if plan.demand == "protect":
        return f"gatebot protect {commits}"
    return f"gatebot gate {commits} --seed {plan.seed}" + (
        "" if plan.demand == "improve" else f" --{plan.demand}"
    )
