"""Calibrates a commit's suites, and writes each calibration into the checkout."""

import posixpath
from dataclasses import asdict, dataclass, field
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

from gatebot.calibration.advice import MetricAdvice, advise
from gatebot.calibration.baseline import Baseline
from gatebot.calibration.cost import describe_cost
from gatebot.calibration.noise_forecast import Measurements
from gatebot.calibration.past_change import PastChange, find_earlier_commits
from gatebot.calibration.variants import Variants
from gatebot.errors import GateError
from gatebot.exam.loader import load_holdout
from gatebot.files import write_atomically
from gatebot.git import Repository
from gatebot.judge.interval import Scores
from gatebot.model.base import Reason
from gatebot.model.calibration import Calibration
from gatebot.model.config import Config
from gatebot.run.one_commit import load_policy_with_suites
from gatebot.run.round_loop import RoundLoop
from gatebot.text import Announce, first_few, printable, suggest_name


@dataclass
class CalibrationResult:
    """What came of calibrating one suite. It is filled in as the work goes on, so a failure keeps what was done."""

    suite: str
    file: str
    calibration: Calibration | None = None  # what was written
    failure: Reason | None = None
    advice: dict[str, MetricAdvice] = field(default_factory=dict)
    notes: list[str] = field(default_factory=list)
    cases: int = 0
    uses_seed: bool | None = None  # None if that was not tested
    against: str | None = None  # the commit since which a real change was measured

    def to_fields(self) -> dict[str, Any]:
        """Return the result as `--json` gives it."""
        return {
            "suite": self.suite,
            "file": self.file,
            "calibration": self.calibration.model_dump(mode="json") if self.calibration else None,
            "advice": {metric: asdict(advice) for metric, advice in self.advice.items()},
            "notes": self.notes,
            "uses_seed": self.uses_seed,
            "against": self.against,
        }


def calibrate_suites(
    repository: Repository,
    ref: str,
    names: list[str],
    passes: int,
    folder: Path,
    announce: Announce,
    against: str | None = None,
) -> tuple[Config, list[CalibrationResult]]:
    """Calibrate the named suites, or all if none is named. Logs go into `folder`.

    `against` is a commit that differs by a real change, in place of one from the history. A suite that fails does not
    stop the others.
    """
    commit = repository.resolve(ref)
    policy = load_policy_with_suites(repository, commit)
    # Everything is checked before hours are spent on passes.
    _require_suites(policy.config, names)
    if repository.root == repository.git_dir:
        raise GateError("usage", "A bare repository has no checkout to write to.", "Run it in a clone.")
    files = _choose_files(policy.config)
    others = (
        [repository.resolve(against)] if against else list(find_earlier_commits(repository, commit, policy))
    )

    results = [CalibrationResult(name, file) for name, file in files.items() if not names or name in names]
    for result in results:
        try:
            baseline = Baseline(repository, commit, policy, result.suite, folder)
            with baseline.open_loop() as loop:
                _measure(repository, commit, baseline, loop, result, passes, announce)
                variants = Variants(baseline, loop, announce, result.notes)
                fixed_seed = variants.run_with_one_seed(commit)
                change = variants.measure_past_change(others)
            _add_advice(policy.config, baseline, fixed_seed, change, result)
        except GateError as error:
            result.failure = Reason.of(error).replace(status="error")
    return policy.config, results


def _require_suites(config: Config, names: list[str]) -> None:
    for name in names:
        if name not in config.suites:
            advice = (
                suggest_name(name, config.suites).strip() or f"Name one of {first_few(config.suites, 10)}."
            )
            raise GateError("usage", f"There is no suite {printable(name, 80)}.", advice)


def _choose_files(config: Config) -> dict[str, str]:
    """Return where each suite's calibration goes. Raise if one would overwrite another, or some cases."""
    files: dict[str, str] = {}
    for name, suite in config.suites.items():
        folder = posixpath.dirname(suite.cases) if isinstance(suite.cases, str) else "evals"
        file = suite.calibration or posixpath.join(folder, f"{name}.calibration.json")
        if file in files.values() or file in config.case_files():
            raise GateError(
                "invalid-config",
                f"The calibration of {name} would overwrite {printable(file)}, which has another use.",
                "Give each suite a `calibration` of its own.",
            )
        files[name] = file
    return files


def _measure(
    repository: Repository,
    commit: str,
    baseline: Baseline,
    loop: RoundLoop,
    result: CalibrationResult,
    passes: int,
    announce: Announce,
) -> None:
    """Run the passes, and write the calibration. If they fail, write one that says so, and raise."""
    path = repository.root / result.file

    def write_calibration(errors: list[str]) -> None:
        result.calibration = Calibration(
            created_at=datetime.now(UTC).replace(microsecond=0),
            commit=commit,
            suite=result.suite,
            binding=baseline.binding(),
            acceptance_ready=not errors,
            errors=errors,
            metrics=baseline.noise(),
        )
        write_atomically(path.resolve(), result.calibration.to_json())

    try:
        baseline.run_in(loop, passes, announce)
    except GateError as error:
        if not path.exists():  # a failure must not cost the calibration that is there
            write_calibration([Reason.of(error).message])
        raise
    write_calibration([])


def _add_advice(
    config: Config,
    baseline: Baseline,
    fixed_seed: dict[str, Scores],
    change: PastChange | None,
    result: CalibrationResult,
) -> None:
    """Put each metric's advice, and any notes, into `result`."""
    suite = baseline.suite
    visible = len(baseline.trial.ids)
    confirming = visible if config.confirm else None  # the number of cases that would confirm a gain
    if baseline.sides.sealed:  # counted without its key
        confirming = len(baseline.sides.sealed.marks)
    elif suite.has_holdout():
        try:
            confirming = len(load_holdout(suite, baseline.sides).cases)
        except GateError as error:
            confirming = None
            result.notes.append(f"The holdout could not be counted. {error.message}")

    scores = baseline.scores()
    for metric in baseline.trial.metrics:
        # A metric that applies to some of the visible cases is taken to apply to that share of any others.
        cases = max(1, round(confirming * len(metric.ids) / visible)) if confirming else None
        differences = change.differences.get(metric.name) if change else None
        measured = Measurements(
            metric.ids, scores[metric.name], metric.clusters, fixed_seed.get(metric.name), differences
        )
        result.advice[metric.name] = advise(config, suite, metric.settings, measured, cases)
    result.cases = visible
    result.against = change.since if change else None
    if fixed_seed:
        result.uses_seed = any(advice.min_gain for advice in result.advice.values())

    for name, spend in baseline.spend_per_pass.items():
        result.notes += describe_cost(name, config.gateways[name], suite.rounds, spend)
    errored = sorted({case for _, case in baseline.trial.error_rounds})
    if errored:
        result.notes.append(f"Errored in some passes, and scored as the gate would: {first_few(errored)}.")
