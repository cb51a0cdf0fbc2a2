"""The canary: does the default branch still score as it did when it was calibrated?"""

import contextlib
import itertools
from datetime import UTC, datetime
from pathlib import Path

from scipy.special import fdtri

from gatebot.calibration.baseline import Baseline
from gatebot.canary import history_page
from gatebot.errors import GateError
from gatebot.files import remove_tree, write_atomically
from gatebot.git import Repository
from gatebot.judge.metric import RELATIVE_TOLERANCE
from gatebot.model.base import Reason, status_of
from gatebot.model.calibration import Noise
from gatebot.model.canary import CanaryMetric, CanaryReport, CanarySuite
from gatebot.model.metrics import Metric
from gatebot.plan.bands import load_calibration
from gatebot.plan.solo import policy_with_suites
from gatebot.protect.policy import Policy
from gatebot.report.figures import pair
from gatebot.run.runner import Announce
from gatebot.text import first_few, printable, storable

PASSES = 3
UNSTABLE_ALPHA = 0.01  # how often a steady metric is called unstable
# What a machine that lacks something gives. Wrong data and wrong scores are not among them.
CANNOT_RUN = {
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
    """Write a report and the page into `out`, whatever goes wrong with the commit. No `ref`: the default branch."""
    ref = ref or next(filter(repository.has_commit, ("origin/HEAD", "main", "master")), "HEAD")
    now = datetime.now(UTC).replace(microsecond=0)
    folder = _new_run_folder(out, now)
    commit, suites, keep_logs = None, [], False
    try:
        try:
            commit = repository.resolve(ref)
            policy = policy_with_suites(repository, commit)
            suites = [
                _suite(repository, commit, policy, name, folder, announce) for name in policy.config.suites
            ]
            reasons = _reasons(suites)
        except GateError as error:
            reasons = [Reason.of(error).replace(status="error")]
        report = CanaryReport(
            status=status_of(reasons),
            reasons=reasons,
            created_at=now,
            file=f"{folder.name}.json",
            ref=storable(ref),
            commit=commit,
            suites=suites,
        )
        write_atomically(out / report.file, report.to_json())
        keep_logs = any(suite.reasons for suite in suites) and any(folder.iterdir())
    finally:
        if not keep_logs:
            remove_tree(folder)
    announce(
        f"the report is {out / report.file}" + (f", and the run folder is {folder}" if keep_logs else "")
    )
    if history_page.write(out, announce):
        announce(f"the history is plotted in {out / history_page.NAME}")
    return report


def report_name(now: datetime) -> str:
    return f"canary-{now:%Y-%m-%dT%H%M%SZ}"


def _new_run_folder(out: Path, now: datetime) -> Path:
    """Making it claims its name for the report too, against any canary that starts in the same second."""
    out.mkdir(parents=True, exist_ok=True)
    numbers = itertools.count(1)
    while True:
        number = next(numbers)
        folder = out / (report_name(now) + (f"_{number}" if number > 1 else ""))
        with contextlib.suppress(FileExistsError):
            folder.mkdir()
            if not folder.with_suffix(".json").exists():
                return folder
            folder.rmdir()


def _suite(
    repository: Repository, commit: str, policy: Policy, name: str, folder: Path, announce: Announce
) -> CanarySuite:
    suite, baseline = policy.config.suites[name], None
    try:
        baseline = Baseline(repository, commit, policy, name)
        if not suite.optional:  # one that cannot run is absent, whatever its calibration
            load_calibration(repository, commit, policy.config, name, baseline.binding())
        baseline.run(PASSES, folder, announce)
        # Only now does a suite without `cases` have a population.
        calibration = load_calibration(repository, commit, policy.config, name, baseline.binding())
    except GateError as error:
        absent = suite.optional and error.code in CANNOT_RUN and not (baseline and baseline.trial.rounds)
        return CanarySuite(
            suite=name,
            status="absent" if absent else "error",
            reasons=[Reason.of(error).replace(status="error")],
            binding=baseline.binding() if baseline else None,
        )
    metrics = [
        against(key, suite.metrics[key], noise, calibration.metrics[key])
        for key, noise in baseline.noise().items()
    ]
    reasons = [_regression(name, each) for each in metrics if each.regressed and each.goal != "watch"]
    return CanarySuite(
        suite=name,
        status=status_of(reasons),
        reasons=reasons,
        binding=baseline.binding(),
        sandboxed=baseline.sandboxed,
        metrics=metrics,
    )


def against(name: str, metric: Metric, measured: Noise, calibrated: Noise) -> CanaryMetric:
    assert measured.mean is not None and measured.sd is not None
    assert calibrated.band_95 and calibrated.sd is not None
    low, high = calibrated.band_95
    tolerance = RELATIVE_TOLERANCE * abs(measured.mean)
    beyond = low - measured.mean if metric.better == "higher" else measured.mean - high
    widest = calibrated.sd * float(fdtri(measured.n - 1, calibrated.n - 1, 1 - UNSTABLE_ALPHA)) ** 0.5
    return CanaryMetric(
        metric=name,
        goal=metric.goal,
        better=metric.better,
        measured=measured,
        calibrated=calibrated,
        regressed=beyond > tolerance,
        unstable=measured.sd > widest + tolerance,
    )


def _regression(suite: str, metric: CanaryMetric) -> Reason:
    assert metric.calibrated.band_95 and metric.measured.mean is not None
    end, mean = pair(metric.calibrated.band_95[metric.better == "lower"], metric.measured.mean)
    return Reason(
        code="regression",
        message=f"{suite}/{printable(metric.metric)} is {mean}, which is worse than its band's end at {end}.",
        advice="Find what changed since the calibration's commit. If the loss is accepted, calibrate again.",
    )


def _reasons(suites: list[CanarySuite]) -> list[Reason]:
    present = [suite for suite in suites if suite.status != "absent"]
    if present:
        return [reason for suite in present for reason in suite.reasons]
    return [
        Reason(
            code="all-absent",
            message=f"No suite could run, so nothing was checked: {first_few([suite.suite for suite in suites])}.",
            advice="Give at least one of them what it lacks.",
            status="error",
        )
    ]
