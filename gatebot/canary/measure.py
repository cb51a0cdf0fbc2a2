"""Runs the canary: a few passes of each suite, compared with its calibration."""

import contextlib
from datetime import UTC, datetime
from pathlib import Path

from scipy.special import fdtri

from gatebot.calibration.baseline import Baseline
from gatebot.canary import history_page
from gatebot.canary.views import format_bound_and_mean
from gatebot.codes import Code
from gatebot.errors import GateError
from gatebot.exam.citations import collect_citations, explain_outdated, find_outdated
from gatebot.files import remove_tree, write_atomically
from gatebot.git import Repository
from gatebot.git.refs import guess_default_branch
from gatebot.judge.pairing import RELATIVE_TOLERANCE
from gatebot.model.base import Reason, compute_status
from gatebot.model.calibration import Noise
from gatebot.model.canary import CanaryMetric, CanaryReport, CanarySuite
from gatebot.model.metrics import Metric
from gatebot.plan.bands import load_calibration
from gatebot.protect.policy import Policy
from gatebot.run.one_commit import load_policy_with_suites
from gatebot.text import Announce, first_few, printable, storable

PASSES = 3
UNSTABLE_ALPHA = 0.01  # how often a steady metric is called unstable
# The codes that a machine which lacks something gives. Wrong data and wrong scores are not among them.
CANNOT_RUN: set[Code] = {
    "crash",
    "download-failed",
    "export-failed",
    "missing-program",
    "missing-snapshot",
    "service-not-ready",
    "unreadable-file",
    "unset-variable",
}


def run_canary(repository: Repository, ref: str | None, out: Path, announce: Announce) -> CanaryReport:
    """Check `ref`, or else the default branch. Write a report and the page into `out`, whatever is wrong with it."""
    ref = ref or guess_default_branch(repository)
    now = datetime.now(UTC).replace(microsecond=0)
    folder = _create_run_folder(out, now)
    keep_logs = False
    try:
        report = _check_ref(repository, ref, now, folder, announce)
        write_atomically(out / report.file, report.to_json())
        keep_logs = any(suite.reasons for suite in report.suites) and any(folder.iterdir())
    finally:
        if not keep_logs:
            remove_tree(folder)
    if keep_logs:
        announce(f"the report is {out / report.file}, and the run folder is {folder}")
    else:
        announce(f"the report is {out / report.file}")
    if history_page.write_history_page(out, announce):
        announce(f"the history is plotted in {out / history_page.PAGE_NAME}")
    return report


def format_report_name(now: datetime) -> str:
    """Return the name of a report from this time, without its suffix."""
    return f"canary-{now:%Y-%m-%dT%H%M%SZ}"


def _create_run_folder(out: Path, now: datetime) -> Path:
    """Create a folder with a new name. That claims the name for the report too, against a canary of the same second."""
    out.mkdir(parents=True, exist_ok=True)
    folder = out / format_report_name(now)
    number = 1
    while True:
        with contextlib.suppress(FileExistsError):
            folder.mkdir()
            if not folder.with_suffix(".json").exists():
                return folder
            folder.rmdir()
        number += 1
        folder = out / f"{format_report_name(now)}_{number}"


def _check_ref(
    repository: Repository, ref: str, now: datetime, folder: Path, announce: Announce
) -> CanaryReport:
    """Check every suite, and return the report. An error becomes a reason in it."""
    commit = None
    suites = []
    try:
        commit = repository.resolve(ref)
        policy = load_policy_with_suites(repository, commit)
        suites = [
            _check_suite(repository, commit, policy, name, folder, announce) for name in policy.config.suites
        ]
        reasons = _collect_reasons(suites)
    except GateError as error:
        reasons = [Reason.of(error).replace(status="error")]
    return CanaryReport(
        status=compute_status(reasons),
        reasons=reasons,
        created_at=now,
        file=f"{folder.name}.json",
        ref=storable(ref),
        commit=commit,
        suites=suites,
    )


def _check_suite(
    repository: Repository, commit: str, policy: Policy, name: str, folder: Path, announce: Announce
) -> CanarySuite:
    suite = policy.config.suites[name]
    baseline = None
    outdated = None
    reasons = []
    try:
        baseline = Baseline(repository, commit, policy, name, folder)
        citations = collect_citations([*baseline.sides.visible, *baseline.sides.holdout])
        replica = policy.config.replicas.get(suite.replica or "")
        outdated = len(find_outdated(repository, commit, replica, citations, announce))
        if outdated:
            reasons.append(explain_outdated(outdated, f"The suite {name}"))
        # Fail before the passes, except that an optional suite which cannot run is absent whatever its calibration.
        if not suite.optional:
            load_calibration(repository, commit, policy.config, name, baseline.binding())
        baseline.run(PASSES, announce)
        # A suite without `cases` has a population only once it has run.
        calibration = load_calibration(repository, commit, policy.config, name, baseline.binding())
    except GateError as error:
        has_run = bool(baseline and baseline.trial.rounds)
        is_absent = suite.optional and error.code in CANNOT_RUN and not has_run and not outdated
        return CanarySuite(
            suite=name,
            status="absent" if is_absent else "error",
            reasons=[Reason.of(error).replace(status="error"), *reasons],
            binding=baseline.binding() if baseline else None,
            outdated=outdated,
        )
    settings = {metric.name: metric.settings for metric in baseline.trial.metrics}
    metrics = [
        compare_with_calibration(key, settings[key], noise, calibration.metrics[key])
        for key, noise in baseline.noise().items()
    ]
    reasons += [
        _explain_regression(name, each) for each in metrics if each.regressed and each.goal != "watch"
    ]
    return CanarySuite(
        suite=name,
        status=compute_status(reasons),
        reasons=reasons,
        binding=baseline.binding(),
        sandboxed=baseline.sandboxed,
        metrics=metrics,
        outdated=outdated,
    )


def compare_with_calibration(name: str, metric: Metric, measured: Noise, calibrated: Noise) -> CanaryMetric:
    """Compare a metric with its calibration: is its mean worse than the band, and has its noise grown?"""
    assert measured.mean is not None and measured.sd is not None
    assert calibrated.band_95 and calibrated.sd is not None
    low, high = calibrated.band_95
    tolerance = RELATIVE_TOLERANCE * abs(measured.mean)
    loss_beyond_band = low - measured.mean if metric.better == "higher" else measured.mean - high
    # A one-sided F test of the two variances.
    largest_variance_ratio = float(fdtri(measured.n - 1, calibrated.n - 1, 1 - UNSTABLE_ALPHA))
    largest_sd = calibrated.sd * largest_variance_ratio**0.5
    return CanaryMetric(
        metric=name,
        goal=metric.goal,
        better=metric.better,
        measured=measured,
        calibrated=calibrated,
        regressed=loss_beyond_band > tolerance,
        unstable=measured.sd > largest_sd + tolerance,
    )


def _explain_regression(suite: str, metric: CanaryMetric) -> Reason:
    bound, mean = format_bound_and_mean(metric)
    return Reason(
        code="regression",
        message=f"{suite}/{printable(metric.metric)} is {mean}, which is worse than its band's end at {bound}.",
        advice="Find what changed since the calibration's commit. If the loss is accepted, calibrate again.",
    )


def _collect_reasons(suites: list[CanarySuite]) -> list[Reason]:
    """Return the reasons of the suites that are not absent. If all are absent, that is an error."""
    present = [suite for suite in suites if suite.status != "absent"]
    if present:
        return [reason for suite in present for reason in suite.reasons]
    names = first_few([suite.suite for suite in suites])
    return [
        Reason(
            code="all-absent",
            message=f"No suite could run, so nothing was checked: {names}.",
            advice="Give at least one of them what it lacks.",
            status="error",
        )
    ]
