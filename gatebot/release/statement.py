"""Making a release artifact from a run's plan and stored results. verdict.json is never read."""

import hashlib
from collections.abc import Sequence
from datetime import datetime
from pathlib import Path

from gatebot import __version__
from gatebot.confirmation.ledger_branch import LEDGER_KEY_VARIABLE, Ledger, open_ledger
from gatebot.confirmation.ledger_queries import recall_screening
from gatebot.errors import Blocked, GateError
from gatebot.freshness.lifetime import require_in_time
from gatebot.git import Repository
from gatebot.judge.confirmation import mark_confirmed_metrics
from gatebot.model.base import digest_json
from gatebot.model.confirmation import Confirmation
from gatebot.model.plan import Plan
from gatebot.model.release import PREDICATE_TYPE, STATEMENT_TYPE, ReleasedMetric, Statement, Subject
from gatebot.model.suite import Suite
from gatebot.model.verdict import MetricVerdict, SuiteVerdict, Verdict
from gatebot.run_folder import RunFolder
from gatebot.snapshot.mounts import require_same_mounts
from gatebot.text import printable, storable

NO_ARTIFACT = "This run gives no release artifact"
GATE_THE_TAG_ADVICE = "After the merge, run `gatebot gate PREVIOUS_TAG TAG --release`, and release that run."


def create_release(
    folder: RunFolder, at: datetime, subjects: Sequence[Path] = (), ledger: Ledger | None = None
) -> Statement:
    """Judge a run again, and return the unsigned statement about its tree and the built files in `subjects`.

    A run under [confirm] needs the ledger, since anyone who has the folder could write its confirmation.json.
    """
    plan = folder.read_plan()
    verdict = folder.compute_verdict()
    if plan.confirm() and verdict.status == "pass" and not verdict.waiver:
        confirmation = _require_confirmation(plan, ledger)
        metrics = mark_confirmed_metrics(plan, verdict.metrics, confirmation)
        verdict = verdict.replace(confirmation=confirmation, metrics=metrics)
    _require_releasable(verdict)
    if plan.config:
        require_same_mounts(plan.config.sandbox.mounts, plan.mounts)
    require_in_time(plan.created_at, plan.valid_until(), at)
    tree = {"name": "tree", "digest": {"gitTree": plan.tree}}
    built_files = [_describe_built_file(path) for path in dict.fromkeys(subjects)]
    return Statement.model_validate(
        {
            "_type": STATEMENT_TYPE,
            "subject": [tree, *built_files],
            "predicateType": PREDICATE_TYPE,
            "predicate": _build_predicate(plan, verdict),
        }
    )


def open_release_ledger(folder: Path, branch: str) -> Ledger:
    """Read the ledger through the clone that has `folder`. If there is none, say why one is needed."""
    try:
        repository = Repository.open(folder)
    except GateError as error:
        if error.code != "not-a-repository":
            raise
        raise GateError(
            error.code,
            f"This run is under [confirm], so its artifact needs the ledger on {branch}, "
            f"and git finds no clone at {printable(str(folder))}.",
            f"Run this in a clone of the gated repository, with {LEDGER_KEY_VARIABLE} set.",
        ) from error
    return open_ledger(repository, branch)


def hash_built_file(path: Path) -> str:
    """Return the SHA-256 of a built file. It is read in pieces, since it may be far larger than `read_bytes` allows."""
    try:
        with path.open("rb") as file:
            return hashlib.file_digest(file, "sha256").hexdigest()
    except OSError as error:
        raise GateError("unreadable-file", f"Cannot read the built file {path}: {error.strerror}.") from error


def _require_confirmation(plan: Plan, ledger: Ledger | None) -> Confirmation:
    """Return the plan's passed confirmation from an authenticated ledger, or raise."""
    if ledger is None or not ledger.key:
        raise GateError(
            "no-ledger-key",
            f"{NO_ARTIFACT} without {LEDGER_KEY_VARIABLE}: its confirmation must be authenticated in the ledger.",
            "Set it.",
        )
    recalled = recall_screening(ledger.entries, plan, plan.created_at, authenticated=True)
    if recalled and recalled.confirmation and recalled.confirmation.outcome == "pass":
        # A plan that recalls a screening is judged on its own copy of it, which must be the ledger's.
        screening_is_genuine = plan.recalled is None or plan.recalled.screening == recalled.screening
        if screening_is_genuine:
            return recalled.confirmation
    if not any(entry.tree == plan.tree for entry in ledger.entries):
        found = "has no entry about this run" if ledger.entries else "does not exist"
        raise Blocked(
            "not-releasable",
            f"{NO_ARTIFACT}: it needs its confirmation from the ledger, and that {found}. "
            f"gatebot looked for {ledger.describe_place()}.",
            "If the run was gated in another repository or clone, run this there. Otherwise gate it again.",
        )
    raise Blocked(
        "not-releasable", f"{NO_ARTIFACT}: the ledger has no passed confirmation of it.", "Gate it again."
    )


def _require_releasable(verdict: Verdict) -> None:
    """Raise unless the verdict is a pass, without a waiver, that measured the merged tree itself."""
    if verdict.step:
        raise Blocked("not-releasable", f"{NO_ARTIFACT}: `gatebot try` claims nothing.", "Gate the branch.")
    if verdict.waiver:
        raise Blocked("not-releasable", f"{NO_ARTIFACT}: its verdict was waived.", GATE_THE_TAG_ADVICE)
    if verdict.status != "pass":
        reason = next(reason for reason in verdict.reasons if reason.status == verdict.status)
        error_type = Blocked if reason.status == "blocked" else GateError
        raise error_type(reason.code, f"{NO_ARTIFACT}. {reason.message}", reason.advice)
    if not verdict.coverage.measured:
        raise Blocked("not-releasable", f"{NO_ARTIFACT}: it measured nothing.", GATE_THE_TAG_ADVICE)
    if verdict.coverage.exam_restored:
        raise Blocked(
            "not-releasable",
            f"{NO_ARTIFACT}: the tree that it measured had the base's exam, and so is not the merge.",
            GATE_THE_TAG_ADVICE,
        )


def _describe_built_file(path: Path) -> Subject:
    # An absolute path would only tell of the machine that built it.
    name = path.name if path.is_absolute() else path.as_posix()
    return Subject(name=storable(name), digest={"sha256": hash_built_file(path)})


def _build_predicate(plan: Plan, verdict: Verdict) -> dict[str, object]:
    """Return what the artifact says of the run.

    Fields are copied by name, so that what is added to a verdict or a configuration never leaks in.
    """
    assert plan.config  # a plan that measured something has one
    digests = verdict.digests.model_dump(include={"plan", "exam", "population", "snapshot", "results"})
    digests["mounts"] = plan.mounts
    # As the plan stored it, without the keys that a later version has added.
    digests["config"] = digest_json(plan.config.model_dump(mode="json", exclude_unset=True))
    suites = {
        result.suite: _describe_suite(result, plan.config.suites[result.suite], verdict.metrics)
        for result in verdict.suites
    }
    confirmation = None
    if verdict.confirmation:
        confirmation = verdict.confirmation.model_dump(include={"attempt", "digest"})
    return {
        "gatebot": __version__,
        "base": plan.base,
        "head": plan.head,
        "tree": plan.tree,
        "demand": plan.demand,
        "digests": digests,
        "suites": suites,
        "protected": _describe_approval(verdict),
        "confirmation": confirmation,
        "coverage": verdict.coverage,
        "created_at": plan.created_at,
        "valid_until": plan.valid_until(),
    }


def _describe_approval(verdict: Verdict) -> dict[str, object] | None:
    protected = verdict.protected
    if protected is None or protected.approval is None:
        return None
    return {"approval": protected.approval, "digest": protected.digest, "changes": len(protected.changes)}


def _describe_suite(result: SuiteVerdict, suite: Suite, metrics: list[MetricVerdict]) -> dict[str, object]:
    own_metrics = [metric for metric in metrics if metric.suite == result.suite]
    return {
        **result.model_dump(include={"cases", "rounds", "errored", "grading", "population", "holdout"}),
        **suite.model_dump(include={"alpha", "max_errors"}),
        "metrics": {metric.metric: _describe_metric(metric, suite) for metric in own_metrics},
    }


def _describe_metric(metric: MetricVerdict, suite: Suite) -> dict[str, object]:
    thresholds = suite.metrics[metric.metric].replace(
        goal=metric.goal, claim=metric.claim, better=metric.better
    )
    return {"thresholds": thresholds, **metric.model_dump(include=set(ReleasedMetric.model_fields))}
