"""Making a release artifact from a run's plan and stored results. verdict.json is never read."""

import hashlib
from collections.abc import Sequence
from datetime import datetime
from pathlib import Path

from gatebot import __version__
from gatebot.confirmation.ledger_branch import KEY_VARIABLE, Ledger
from gatebot.confirmation.ledger_queries import recall
from gatebot.errors import Blocked, GateError
from gatebot.freshness.lifetime import require_in_time
from gatebot.model.base import digest_json
from gatebot.model.confirmation import Confirmation
from gatebot.model.plan import Plan
from gatebot.model.release import PREDICATE_TYPE, STATEMENT_TYPE, ReleasedMetric, Statement, Subject
from gatebot.model.suite import Suite
from gatebot.model.verdict import MetricVerdict, SuiteVerdict, Verdict
from gatebot.run_folder import RunFolder
from gatebot.text import storable

REFUSAL = "This run gives no release artifact"
ON_THE_TAG = "After the merge, run `gatebot gate PREVIOUS_TAG TAG --release`, and release that run."


def create_release(
    folder: RunFolder, at: datetime, subjects: Sequence[Path] = (), ledger: Ledger | None = None
) -> Statement:
    """A run under [confirm] needs the ledger: the folder's own word on its confirmation counts for nothing."""
    plan, verdict = folder.read_plan(), folder.judged()
    if plan.confirm() and verdict.status == "pass" and not verdict.waiver:
        verdict = verdict.replace(confirmation=_confirmed(plan, ledger))
    _require_releasable(verdict)
    require_in_time(plan.created_at, plan.valid_until(), at)
    tree = {"name": "tree", "digest": {"gitTree": plan.tree}}
    return Statement.model_validate(
        {
            "_type": STATEMENT_TYPE,
            "subject": [tree, *map(_built_file, dict.fromkeys(subjects))],
            "predicateType": PREDICATE_TYPE,
            "predicate": _predicate(plan, verdict),
        }
    )


def _confirmed(plan: Plan, ledger: Ledger | None) -> Confirmation:
    if not (ledger and ledger.key):
        raise GateError(
            "no-ledger-key",
            f"{REFUSAL} without {KEY_VARIABLE}: its confirmation must be authenticated.",
            "Set it.",
        )
    recorded = recall(ledger.entries, plan, plan.created_at, authenticated=True)
    confirmation = recorded.confirmation if recorded else None
    genuine = recorded and (not plan.recalled or plan.recalled.screening == recorded.screening)
    if not (genuine and confirmation and confirmation.outcome == "pass"):
        raise Blocked(
            "not-releasable", f"{REFUSAL}: the ledger has no passed confirmation of it.", "Gate it again."
        )
    return confirmation


def file_sha256(path: Path) -> str:
    """A built file may be far larger than `read_bytes` allows."""
    try:
        with path.open("rb") as file:
            return hashlib.file_digest(file, "sha256").hexdigest()
    except OSError as error:
        raise GateError("unreadable-file", f"Cannot read the built file {path}: {error.strerror}.") from error


def _built_file(path: Path) -> Subject:
    # An absolute path would only tell of the machine that built it.
    name = path.name if path.is_absolute() else path.as_posix()
    return Subject(name=storable(name), digest={"sha256": file_sha256(path)})


def _require_releasable(verdict: Verdict) -> None:
    if verdict.waiver:
        raise Blocked("not-releasable", f"{REFUSAL}: its verdict was waived.", ON_THE_TAG)
    if verdict.status != "pass":
        reason = next(reason for reason in verdict.reasons if reason.status == verdict.status)
        failure = Blocked if reason.status == "blocked" else GateError
        raise failure(reason.code, f"{REFUSAL}. {reason.message}", reason.advice)
    if not verdict.coverage.measured:
        raise Blocked("not-releasable", f"{REFUSAL}: it measured nothing.", ON_THE_TAG)
    if verdict.coverage.exam_restored:
        raise Blocked(
            "not-releasable",
            f"{REFUSAL}: the tree that it measured had the base's exam, and so is not the merge.",
            ON_THE_TAG,
        )


def _predicate(plan: Plan, verdict: Verdict) -> dict[str, object]:
    """Field by field, so that what is added to a verdict or a configuration never leaks in."""
    assert plan.config  # a plan that measured something has one
    protected, confirmation = verdict.protected, verdict.confirmation
    return {
        "gatebot": __version__,
        "base": plan.base,
        "head": plan.head,
        "tree": plan.tree,
        "demand": plan.demand,
        "digests": {
            **verdict.digests.model_dump(include={"plan", "exam", "population", "snapshot", "results"}),
            "config": digest_json(plan.config.model_dump(mode="json")),
        },
        "suites": {
            row.suite: _suite(row, plan.config.suites[row.suite], verdict.metrics) for row in verdict.suites
        },
        "protected": (
            {"approval": protected.approval, "digest": protected.digest, "changes": len(protected.changes)}
            if protected and protected.approval
            else None
        ),
        "confirmation": confirmation and confirmation.model_dump(include={"attempt", "digest"}),
        "coverage": verdict.coverage,
        "created_at": plan.created_at,
        "valid_until": plan.valid_until(),
    }


def _suite(row: SuiteVerdict, suite: Suite, metrics: list[MetricVerdict]) -> dict[str, object]:
    return {
        **row.model_dump(include={"cases", "rounds", "errored", "grading", "population"}),
        **suite.model_dump(include={"alpha", "max_errors"}),
        "metrics": {
            metric.metric: {
                "thresholds": suite.metrics[metric.metric].replace(goal=metric.goal, claim=metric.claim),
                **metric.model_dump(include=set(ReleasedMetric.model_fields)),
            }
            for metric in metrics
            if metric.suite == row.suite
        },
    }
